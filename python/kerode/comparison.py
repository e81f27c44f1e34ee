"""Held-out errors of regressors, by cross-validation."""

import time
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from kerode._checks import Array
from kerode._progress import progress_bar
from kerode.sweeps.executors import run_tasks

LEVEL = 0.95
_Z_95 = 1.959964


class TooFewRows(ValueError):
    """There are fewer distinct rows than folds."""


class HeldOut(NamedTuple):
    """Each row's prediction by a fit that did not see it. NaN is no interval."""

    mean: Array
    low: Array
    high: Array
    seconds: Array  # Of the fit that predicted this row.

    def scores(self, y: Array) -> dict[str, float]:
        """Over the rows where ``y`` is not NaN."""
        mean, low, high, seconds, y = np.array([*self, y])[:, ~np.isnan(y)]
        errors, is_inside = np.abs(mean - y), (low <= y) & (y <= high)
        return {
            "RMSE": np.sqrt(np.mean(errors**2)),
            "MAE": errors.mean(),
            "max error": errors.max(),
            "R²": 1 - np.mean(errors**2) / y.var() if np.ptp(y) else np.nan,
            "95% coverage": np.nan if np.isnan(low).any() else is_inside.mean(),
            "seconds a fit": seconds.mean(),
        }


def predicted(regressor: Any, x: Array) -> tuple[Array, Array, Array]:
    """The mean, and the ends of the interval at ``LEVEL``."""
    if hasattr(regressor, "predict_interval"):
        return regressor.predict(x), *regressor.predict_interval(x, LEVEL)
    mean, std = regressor.predict(x, return_std=True)
    return mean, mean - _Z_95 * std, mean + _Z_95 * std


def split_into_folds(x: Array, n_folds: int, seed: int) -> list[tuple[Any, Any]]:
    """Rows with the same inputs share a fold, or each would give the other away."""
    distinct, groups = np.unique(x, axis=0, return_inverse=True)
    if len(distinct) < max(n_folds, 4):
        raise TooFewRows(
            f"{n_folds} folds need {max(n_folds, 4)} rows with distinct inputs, and "
            f"there are {len(distinct)}. Use fewer folds, or more rows."
        )
    splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
    return list(splitter.split(x, groups=groups.ravel()))


def cross_validate(
    regressors: Mapping[str, Any],
    x: Array,
    y: Array,
    *,
    n_folds: int,
    seed: int,
    n_jobs: int | None,
    progress: bool,
) -> dict[tuple[int, str], HeldOut]:
    """Held-out predictions for each column of ``y`` and each regressor.

    A row whose target is NaN is left out for that column, and its prediction is NaN.
    """
    held_out, places = {}, []
    for output in range(y.shape[1]):
        known = np.flatnonzero(~np.isnan(y[:, output]))
        folds = split_into_folds(x[known], n_folds, seed)
        for name in regressors:
            held_out[output, name] = HeldOut(*np.full((4, len(x)), np.nan))
            places += [((output, name), known[a], known[b]) for a, b in folds]
    tasks = [
        (regressors[name], x, y[:, output], train, test)
        for (output, name), train, test in places
    ]
    with (
        progress_bar("cross-validating", len(tasks), shown=progress) as advance,
        closing(run_tasks(fit_fold, tasks, n_jobs=n_jobs)) as finished,
    ):
        for index, (parts, messages) in finished:
            key, _, test = places[index]
            for column, part in zip(held_out[key], parts, strict=True):
                column[test] = part
            for message in messages:
                warnings.warn(message, stacklevel=2)
            advance(key[1])
    return held_out


def fit_fold(task: tuple[Any, ...]) -> tuple[tuple[Any, ...], list[str]]:
    regressor, x, y, train, test = task
    with warnings.catch_warnings(record=True) as caught:
        start = time.perf_counter()
        fitted = clone(regressor).fit(x[train], y[train])
        seconds = time.perf_counter() - start
        parts = predicted(fitted, x[test])
    return (*parts, seconds), [str(warning.message) for warning in caught]
