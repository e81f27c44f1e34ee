"""Held-out errors of regressors, by cross-validation."""

import time
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import GroupKFold

from kerode._base.checks import Array
from kerode._base.progress import progress_bar
from kerode.data.known import NOTHING_MORE, Known
from kerode.estimators.regressor import KerODERegressor
from kerode.execution.tasks import run_tasks
from kerode.model.encoding import Encoding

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
        """Over the rows where ``y`` and its prediction are not NaN."""
        mean, low, high, seconds, y = np.array([*self, y])[:, ~np.isnan(y + self.mean)]
        errors, is_inside = np.abs(mean - y), (low <= y) & (y <= high)
        return {
            "RMSE": np.sqrt(np.mean(errors**2)),
            "MAE": errors.mean(),
            "max error": errors.max(),
            "R²": 1 - np.mean(errors**2) / y.var() if np.ptp(y) else np.nan,
            "95% coverage": np.nan if np.isnan(low).any() else is_inside.mean(),
            "seconds a fit": seconds.mean(),
        }


class Fold(NamedTuple):
    regressor: Any
    x: Array
    y: Array
    train: np.ndarray
    test: np.ndarray
    known: Known = NOTHING_MORE


def predicted(regressor: Any, x: Any) -> tuple[Array, Array, Array]:
    """The mean, and the ends of the interval at ``LEVEL``."""
    if hasattr(regressor, "predict_interval"):
        return regressor.predict(x), *regressor.predict_interval(x, LEVEL)
    mean, std = regressor.predict(x, return_std=True)
    return mean, mean - _Z_95 * std, mean + _Z_95 * std


def split_into_folds(
    x: Array, n_folds: int, seed: int, known: Known = NOTHING_MORE
) -> list[tuple[Any, Any]]:
    """Rows with the same inputs share a fold, or each would give the other away.

    Only the highest fidelity is tested, and no level that the training rows lack.
    """
    groups = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    fine = np.flatnonzero(known.ranks(len(x)) == 0)
    if (n_distinct := len(np.unique(groups[fine]))) < max(n_folds, 4):
        raise TooFewRows(
            f"{n_folds} folds need {max(n_folds, 4)} rows with distinct inputs"
            f"{' at the highest fidelity' * (len(fine) < len(x))}, and "
            f"there are {n_distinct}. Use fewer folds, or more rows."
        )
    splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
    folds = []
    for _, held in splitter.split(fine, groups=groups[fine]):
        test = fine[held]
        train = np.flatnonzero(~np.isin(groups, groups[test]))
        for column in known.categories:
            test = test[np.isin(x[test, column], x[train, column])]
        folds += [(train, test)] if test.size else []
    if not folds:
        raise TooFewRows("No held-out row has levels that the other rows have too.")
    return folds


def cross_validate(
    regressors: Mapping[str, Any],
    x: Array,
    y: Array,
    *,
    n_folds: int,
    seed: int,
    n_jobs: int | None,
    progress: bool,
    known: Known = NOTHING_MORE,
) -> dict[tuple[int, str], HeldOut]:
    """Held-out predictions for each column of ``y`` and each regressor.

    A row whose target is NaN is left out for that column, and its prediction is NaN.
    So is that of a row that ``split_into_folds`` does not test.
    """
    held_out, places = {}, []
    for output in range(y.shape[1]):
        rows = np.flatnonzero(~np.isnan(y[:, output]))
        folds = split_into_folds(x[rows], n_folds, seed, known.take(rows))
        for name in regressors:
            held_out[output, name] = HeldOut(*np.full((4, len(x)), np.nan))
            places += [((output, name), rows[a], rows[b]) for a, b in folds]
    own = [known.take(np.arange(len(x)), slice(k, k + 1)) for k in range(y.shape[1])]
    tasks = [
        Fold(regressors[name], x, y[:, output], train, test, own[output])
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
    regressor, x, y, train, test, known = Fold(*task)
    if not isinstance(regressor, KerODERegressor):  # A peer takes only numbers.
        train = train[known.ranks(len(x))[train] == 0]
        x, known = _one_hot(x, known), NOTHING_MORE
    with warnings.catch_warnings(record=True) as caught:
        start = time.perf_counter()
        fitted = known.take(train).fit(clone(regressor), x[train], y[train])
        seconds = time.perf_counter() - start
        parts = predicted(fitted, known.queries(x[test]))
    return (*parts, seconds), [str(warning.message) for warning in caught]


def _one_hot(x: Array, known: Known) -> Array:
    counts = (len(known.categories.get(j, ())) for j in range(x.shape[1]))
    return Encoding(tuple(counts))(x) if known.categories else x
