"""Held-out errors of a model beside its peers, with the folds fitted side by side."""

import time
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from kerode._base.checks import Array, listed_rows, require_memory
from kerode._base.progress import progress_bar
from kerode.data.arrays import runs_of
from kerode.data.runs import Runs
from kerode.estimators.field import FieldRegressor
from kerode.estimators.field.intake import field_runs_of, screened
from kerode.estimators.intake import encoding_of, trainable
from kerode.estimators.regressor import KerODERegressor
from kerode.execution.tasks import run_tasks
from kerode.validation import peers
from kerode.validation.folds import HeldOut, predicted, split_into_folds


def cross_validate(
    estimator: KerODERegressor,
    runs: Runs,
    *,
    n_folds: int = 5,
    compare: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """A row of errors for each target and model, as ``kerode cv`` prints them.

    ``compare`` adds scikit-learn's Gaussian process and boosting. They get only the
    values of the highest fidelity.
    """
    runs = trainable(runs, needs_positive=estimator.target_transform == "log")
    regressors: dict[str, Any] = {"kerode": estimator}
    if compare:
        job = f"A Gaussian process on {len(runs):,} rows"
        require_memory(8 * len(runs) ** 2, job, "Do not compare, or use fewer rows.")
        regressors["Gaussian process"] = peers.GaussianProcess()
        regressors["boosting"] = peers.Boosting()
    parts = {name: runs.of_outputs([name]) for name in runs.schema.outputs}
    cases = {
        (target, name): (regressor, part)
        for target, part in parts.items()
        for name, regressor in regressors.items()
    }
    rows, untested = [], np.zeros(len(runs), bool)
    found = _held_out(cases, n_folds, random_state, n_jobs, progress)
    for (target, name), answers in found.items():
        y, held_out = parts[target].values[:, 0], HeldOut(*answers[..., 0])
        untested |= runs.is_fine & ~np.isnan(y) & np.isnan(held_out.mean)
        rows.append({"target": target, "model": name} | held_out.scores(y))
    if untested.any():
        warnings.warn(
            "Not tested, since no other fold has their level: "
            f"{listed_rows(runs.rows[untested])}.",
            stacklevel=2,
        )
    return pd.DataFrame(rows)


def cross_validate_field(
    field: FieldRegressor,
    X: ArrayLike,
    snapshots: ArrayLike,
    *,
    n_folds: int = 5,
    compare: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """The same over all cells. ``compare`` adds POD with Gaussian processes."""
    runs = runs_of(
        X, screened(field_runs_of(X, snapshots, None), field.failure_codes).y
    )
    cases: dict[Any, tuple[Any, Runs]] = {"kerode": (field, runs)}
    if compare:
        cases["POD with Gaussian processes"] = peers.ModalProcess(), runs
    rows = []
    found = _held_out(cases, n_folds, random_state, n_jobs, progress)
    for name, answers in found.items():
        # A cell that no run of the other folds has is not predicted.
        truth = np.ma.masked_where(np.isnan(runs.values + answers[0]), runs.values)
        scores = HeldOut(*answers.reshape(4, -1)).scores(truth.filled(np.nan).ravel())
        variance = np.mean((truth - truth.mean(axis=0)) ** 2)
        scores["R²"] = 1 - scores["RMSE"] ** 2 / variance if variance else np.nan
        rows.append({"model": name} | scores)
    return pd.DataFrame(rows)


def _held_out(
    cases: Mapping[Any, tuple[Any, Runs]],
    n_folds: int,
    seed: int,
    n_jobs: int | None,
    progress: bool,
) -> dict[Any, Array]:
    """For each case, the parts of ``HeldOut`` for each value, (4, n, q)."""
    found, places, tasks = {}, [], []
    for key, (regressor, runs) in cases.items():
        found[key] = np.full((4, *runs.values.shape), np.nan)
        for train, test in split_into_folds(runs, n_folds, seed):
            places.append((key, test))
            tasks.append((regressor, runs, train, test))
    with (
        progress_bar("cross-validating", len(tasks), shown=progress) as advance,
        closing(run_tasks(_fit_fold, tasks, n_jobs=n_jobs)) as finished,
    ):
        for index, (parts, messages) in finished:
            key, test = places[index]
            found[key][:, test] = parts.reshape(4, len(test), -1)
            for message in messages:
                warnings.warn(message, stacklevel=3)
            advance("")
    return found


def _fit_fold(task: tuple[Any, Runs, Any, Any]) -> tuple[Array, list[str]]:
    regressor, runs, train, test = task
    seen, start = runs.take(train), time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        if isinstance(regressor, KerODERegressor):
            fitted, queries = (
                clone(regressor).fit(seen),
                runs.schema.queries(runs.x[test]),
            )
        else:  # A peer takes only numbers.
            seen, encoded = seen.take(seen.is_fine), encoding_of(runs.schema)
            y = seen.values[:, 0] if seen.values.shape[1] == 1 else seen.values
            fitted = clone(regressor).fit(encoded(seen.x), y)
            queries = encoded(runs.x[test])
        seconds = time.perf_counter() - start
        parts = np.broadcast_arrays(*predicted(fitted, queries), seconds)
    return np.array(parts), [str(warning.message) for warning in caught]
