"""Held-out errors of a model beside its peers, with the folds fitted side by side."""

import time
import warnings
from collections.abc import Callable, Mapping
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import clone

from kerode._base.checks import Array, listed_rows, require_memory
from kerode._base.progress import progress_bar
from kerode.data.fields import FieldRuns
from kerode.data.runs import Runs
from kerode.estimators.assessment import LEVEL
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
    X: ArrayLike | FieldRuns,
    snapshots: Any = None,
    *,
    coordinates: Any = None,
    n_folds: int = 5,
    compare: bool = False,
    random_state: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """The same over all cells. ``compare`` adds POD with Gaussian processes."""
    if not isinstance(X, FieldRuns):
        given = field.coordinates if coordinates is None else coordinates
        X = field_runs_of(X, snapshots, given)
    runs = screened(X, field.failure_codes)
    runs = runs.take(~runs.inputs.has_failed)
    models: dict[str, Any] = {"kerode": field}
    if compare:
        models["POD with Gaussian processes"] = peers.ModalProcess()
    folds = split_into_folds(runs.inputs, n_folds, random_state)
    tasks = [(model, runs, *fold) for model in models.values() for fold in folds]
    found = _all_of(_fit_field_fold, tasks, n_jobs, progress)
    tested = runs.take(np.concatenate([test for _, test in folds]))
    rows, truth = [], np.concatenate([*tested.y])
    # On one mesh, R² is about each cell's own mean.
    values = np.ma.masked_invalid(truth if isinstance(tested.y, list) else tested.y)
    variance = np.mean((values - values.mean(axis=0)) ** 2)
    for place, name in enumerate(models):
        parts = np.hstack(found[place * len(folds) : (place + 1) * len(folds)])
        scores = HeldOut(*parts).scores(truth)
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
    answers = _all_of(_fit_fold, tasks, n_jobs, progress)
    for (key, test), parts in zip(places, answers, strict=True):
        found[key][:, test] = parts.reshape(4, len(test), -1)
    return found


def _all_of(
    fit: Callable[[Any], tuple[Array, list[str]]],
    tasks: list[Any],
    n_jobs: int | None,
    progress: bool,
) -> list[Array]:
    """Their answers in order. Their warnings are given again here."""
    found = {}
    with (
        progress_bar("cross-validating", len(tasks), shown=progress) as advance,
        closing(run_tasks(fit, tasks, n_jobs=n_jobs)) as finished,
    ):
        for index, (parts, messages) in finished:
            found[index] = parts
            for message in messages:
                warnings.warn(message, stacklevel=4)
            advance("")
    return [found[index] for index in range(len(tasks))]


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


def _fit_field_fold(task: tuple[Any, FieldRuns, Any, Any]) -> tuple[Array, list[str]]:
    """The parts of ``HeldOut`` for the test runs' values, one run after another."""
    model, runs, train, test = task
    seen, start = runs.take(train), time.perf_counter()
    schema, x = runs.inputs.schema, runs.inputs.x
    own = runs.coordinates if isinstance(runs.coordinates, list) else None
    with warnings.catch_warnings(record=True) as caught:
        if isinstance(model, FieldRegressor):
            fitted, queries = clone(model).fit(seen), schema.queries
        else:
            queries = encoding_of(schema)
            points = seen.coordinates if own else None
            fitted = clone(model).fit(queries(x[train]), seen.y, points)
        seconds = time.perf_counter() - start
        mean, std = np.hstack(
            [
                np.vstack(
                    fitted.predict(queries(x[[i]]), True, coordinates=own and own[i])
                )
                for i in test
            ]
        )
    reach = ndtri((1 + LEVEL) / 2) * std
    parts = np.broadcast_arrays(mean, mean - reach, mean + reach, seconds)
    return np.array(parts), [str(warning.message) for warning in caught]
