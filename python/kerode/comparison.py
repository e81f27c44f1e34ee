"""Held-out errors of a regressor, and the two peers that the command line offers."""

import time
import warnings
from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.preprocessing import StandardScaler

from kerode._checks import Array
from kerode._progress import progress_bar
from kerode.sweeps.executors import run_tasks

GP_MAX_ROWS = 1000
_Z_95 = 1.959964


class GaussianProcess(BaseEstimator):
    """scikit-learn's, RBF or Matérn 5/2 by evidence, with a length scale per input.

    Its hyperparameters are fitted on at most ``GP_MAX_ROWS`` rows.
    """

    def fit(self, x: Array, y: Array) -> Self:
        self.scaler_ = StandardScaler().fit(x)
        z, scales = self.scaler_.transform(x), (np.ones(x.shape[1]), (1e-2, 1e4))
        rows = np.sort(np.random.default_rng(0).permutation(len(x))[:GP_MAX_ROWS])
        candidates = [
            GaussianProcessRegressor(
                ConstantKernel(1.0, (1e-3, 1e5)) * shape
                + WhiteKernel(1e-2, (1e-12, 10)),
                n_restarts_optimizer=2,
                normalize_y=True,
                random_state=0,
            )
            for shape in (RBF(*scales), Matern(*scales, nu=2.5))
        ]
        with warnings.catch_warnings(action="ignore"):  # Scales that reach a bound.
            self.best_ = max(
                (candidate.fit(z[rows], y[rows]) for candidate in candidates),
                key=lambda fitted: fitted.log_marginal_likelihood_value_,
            )
        if len(rows) < len(x):
            self.best_.set_params(kernel=self.best_.kernel_, optimizer=None).fit(z, y)
        return self

    def predict(self, x: Array, return_std: bool = False) -> Any:
        return self.best_.predict(self.scaler_.transform(x), return_std=return_std)


class Boosting(BaseEstimator):
    """Gradient-boosted trees, their size tuned on a fifth of the rows. No intervals."""

    def fit(self, x: Array, y: Array) -> Self:
        self.search_ = GridSearchCV(
            HistGradientBoostingRegressor(max_iter=400, early_stopping=False),
            {"max_leaf_nodes": [8, 31], "min_samples_leaf": [2, 10]},
            cv=ShuffleSplit(1, test_size=0.2, random_state=0),
            scoring="neg_mean_squared_error",
        ).fit(x, y)
        return self

    def predict(self, x: Array, return_std: bool = False) -> Any:
        mean = self.search_.predict(x)
        return (mean, np.full(len(x), np.nan)) if return_std else mean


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
