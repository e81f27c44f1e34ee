"""scikit-learn's regressors, set up as kerode's peers for commands and benchmarks."""

import warnings
from functools import partial
from typing import Any, Self

import numpy as np
from scipy.interpolate import griddata
from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.preprocessing import StandardScaler

from kerode._base.checks import Array

GP_TUNING_ROWS = 1000
_SHAPES = {"rbf": RBF, "matern": partial(Matern, nu=2.5)}


class GaussianProcess(BaseEstimator):
    """The best of ``shapes`` by evidence, with a length scale per input.

    Above ``subsample_above`` rows its hyperparameters are fitted on ``GP_TUNING_ROWS``
    of them, since all would take hours. The final fit has every row.
    """

    def __init__(
        self,
        shapes: tuple[str, ...] = ("rbf", "matern"),
        restarts: int = 2,
        subsample_above: int = GP_TUNING_ROWS,
    ) -> None:
        self.shapes = shapes
        self.restarts = restarts
        self.subsample_above = subsample_above

    def fit(self, x: Array, y: Array) -> Self:
        self.scaler_ = StandardScaler().fit(x)
        z, rows = self.scaler_.transform(x), np.arange(len(x))
        if len(x) > self.subsample_above:
            rows = np.sort(np.random.default_rng(0).permutation(rows)[:GP_TUNING_ROWS])
        candidates = [self._untuned(shape, x.shape[1]) for shape in self.shapes]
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

    def _untuned(self, shape: str, n_inputs: int) -> GaussianProcessRegressor:
        correlation = _SHAPES[shape](np.ones(n_inputs), (1e-2, 1e4))
        return GaussianProcessRegressor(
            ConstantKernel(1.0, (1e-3, 1e5)) * correlation
            + WhiteKernel(1e-2, (1e-12, 10)),
            n_restarts_optimizer=self.restarts,
            normalize_y=True,
            random_state=0,
        )


class ModalProcess(BaseEstimator):
    """POD of snapshots, with a ``GaussianProcess`` for each of up to 20 modes.

    A missing cell takes the mean of the other runs. Runs on their own points are first
    interpolated onto those of the run that has most.
    """

    def fit(self, x: Array, y: Any, coordinates: list[Array] | None = None) -> Self:
        if coordinates is not None:
            self.mesh_ = mesh = max(coordinates, key=len)
            pairs = zip(coordinates, y, strict=True)
            y = np.array([_interpolated(own, values, mesh) for own, values in pairs])
        self.center_ = np.ma.masked_invalid(y).mean(axis=0).filled(np.nan)
        centered = np.nan_to_num(y - self.center_)
        u, sizes, modes = np.linalg.svd(centered, full_matrices=False)
        count = int(np.clip(np.count_nonzero(sizes > 1e-10 * sizes[0]), 1, 20))
        self.modes_ = modes[:count]
        self.processes_ = [
            GaussianProcess(restarts=1).fit(x, each) for each in (u * sizes).T[:count]
        ]
        return self

    def predict(
        self, x: Array, return_std: bool = False, coordinates: Array | None = None
    ) -> Any:
        means, stds = np.stack([p.predict(x, True) for p in self.processes_], axis=2)
        rows = np.vstack([self.center_, self.modes_])
        if coordinates is not None:
            rows = _interpolated(self.mesh_, rows.T, coordinates).T
        mean = rows[0] + means @ rows[1:]
        return (mean, np.sqrt(stds**2 @ rows[1:] ** 2)) if return_std else mean


def _interpolated(own: Array, values: Array, points: Array) -> Array:
    """Linear, and the nearest value outside."""
    has_value = ~np.isnan(values.reshape(len(own), -1)[:, 0])
    own, values = own.reshape(len(own), -1)[has_value], values[has_value]
    points = points.reshape(len(points), -1)
    if own.shape[1] == 1:
        order = own[:, 0].argsort()
        columns = values[order].reshape(len(own), -1).T
        found = [np.interp(points[:, 0], own[order, 0], each) for each in columns]
        return np.transpose(found).reshape(len(points), *values.shape[1:])
    nearest = griddata(own, values, points, "nearest", rescale=True)
    linear = griddata(own, values, points, rescale=True)
    return np.where(np.isnan(linear), nearest, linear)


class Boosting(BaseEstimator):
    """Gradient-boosted trees, their size tuned on a fifth of the rows. No intervals."""

    def fit(self, x: Array, y: Array) -> Self:
        self.search_ = holdout_search(
            HistGradientBoostingRegressor(
                max_iter=400, early_stopping=False, random_state=0
            ),
            {"max_leaf_nodes": [8, 31], "min_samples_leaf": [2, 10]},
        ).fit(x, y)
        return self

    def predict(self, x: Array, return_std: bool = False) -> Any:
        mean = self.search_.predict(x)
        return (mean, np.full(len(x), np.nan)) if return_std else mean


def holdout_search(model: Any, grid: dict[str, list[Any]]) -> GridSearchCV:
    """Choose from ``grid`` on a fifth of the rows, and then refit on all."""
    holdout = ShuffleSplit(1, test_size=0.2, random_state=0)
    return GridSearchCV(model, grid, cv=holdout, scoring="neg_mean_squared_error")
