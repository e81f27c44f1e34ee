"""Cutting runs into folds, and scoring what a fit predicts of the ones it lacked."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.model_selection import GroupKFold

from kerode._base.checks import Array
from kerode.data.runs import Runs
from kerode.estimators.assessment import LEVEL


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


def predicted(regressor: Any, x: Any) -> tuple[Array, Array, Array]:
    """The mean, and the ends of the interval at ``LEVEL``."""
    if hasattr(regressor, "predict_interval"):
        return regressor.predict(x), *regressor.predict_interval(x, LEVEL)
    mean, std = regressor.predict(x, return_std=True)
    reach = ndtri((1 + LEVEL) / 2) * std
    return mean, mean - reach, mean + reach


def split_into_folds(runs: Runs, n_folds: int, seed: int) -> list[tuple[Any, Any]]:
    """Rows with the same inputs share a fold, or each would give the other away.

    Only results at the highest fidelity are tested, and at no level that the fold's
    training rows lack.
    """
    x, works = runs.x, ~runs.has_failed
    groups = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    fine = np.flatnonzero(runs.is_fine & works)
    if (n_distinct := len(np.unique(groups[fine]))) < max(n_folds, 4):
        raise TooFewRows(
            f"{n_folds} folds need {max(n_folds, 4)} rows with distinct inputs"
            f"{' at the highest fidelity' * (not runs.is_fine.all())}, and "
            f"there are {n_distinct}. Use fewer folds, or more rows."
        )
    splitter = GroupKFold(n_folds, shuffle=True, random_state=seed)
    folds = []
    for _, held in splitter.split(fine, groups=groups[fine]):
        test = fine[held]
        train = np.flatnonzero(~np.isin(groups, groups[test]) & works)
        for column in runs.schema.categories:
            test = test[np.isin(x[test, column], x[train, column])]
        folds += [(train, test)] if test.size else []
    if not folds:
        raise TooFewRows("No held-out row has levels that the other rows have too.")
    return folds
