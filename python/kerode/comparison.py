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

_Z_95 = 1.959964


class HeldOut(NamedTuple):
    """Each row's prediction by a fit that did not see it. NaN is no interval."""

    mean: Array
    std: Array
    seconds: Array  # Of the fit that predicted this row.

    def scores(self, y: Array) -> dict[str, float]:
        errors = np.abs(self.mean - y)
        has_std = not np.isnan(self.std).any()
        return {
            "RMSE": np.sqrt(np.mean(errors**2)),
            "MAE": errors.mean(),
            "max error": errors.max(),
            "R²": 1 - np.mean(errors**2) / y.var() if np.ptp(y) else np.nan,
            "95% coverage": np.mean(errors <= _Z_95 * self.std) if has_std else np.nan,
            "seconds a fit": self.seconds.mean(),
        }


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

    Rows with the same inputs share a fold, or each would give the other away.
    """
    distinct, groups = np.unique(x, axis=0, return_inverse=True)
    if len(distinct) < max(n_folds, 4):
        raise ValueError(
            f"{n_folds} folds need {max(n_folds, 4)} rows with distinct inputs, and "
            f"there are {len(distinct)}. Use fewer folds, or more rows."
        )
    splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
    folds = list(splitter.split(x, groups=groups.ravel()))
    held_out = {
        (output, name): HeldOut(*np.empty((3, len(x))))
        for output in range(y.shape[1])
        for name in regressors
    }
    places = [(key, train, test) for key in held_out for train, test in folds]
    tasks = [
        (regressors[name], x, y[:, output], train, test)
        for (output, name), train, test in places
    ]
    with (
        progress_bar("cross-validating", len(tasks), shown=progress) as advance,
        closing(run_tasks(_fit_fold, tasks, n_jobs=n_jobs)) as finished,
    ):
        for index, (parts, messages) in finished:
            key, _, test = places[index]
            whole = held_out[key]
            whole.mean[test], whole.std[test], whole.seconds[test] = parts
            for message in messages:
                warnings.warn(message, stacklevel=2)
            advance(key[1])
    return held_out


def _fit_fold(task: tuple[Any, ...]) -> tuple[tuple[Array, Array, float], list[str]]:
    regressor, x, y, train, test = task
    with warnings.catch_warnings(record=True) as caught:
        start = time.perf_counter()
        fitted = clone(regressor).fit(x[train], y[train])
        seconds = time.perf_counter() - start
        mean, std = fitted.predict(x[test], return_std=True)
    return (mean, std, seconds), [str(warning.message) for warning in caught]
