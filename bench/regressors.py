"""The regressors that kerode is compared with, each set up as its own expert would."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.neural_network import MLPRegressor

Array = NDArray[np.float64]
Moments = tuple[Array, Array | None]


class Prediction(NamedTuple):
    mean: Array
    std: Array | None
    seconds: float


def gaussian_process(
    family: Callable[..., Any], d: int, restarts: int = 2
) -> GaussianProcessRegressor:
    signal = ConstantKernel(1.0, (1e-3, 1e5)) * family(np.ones(d), (1e-2, 1e4))
    kernel = signal + WhiteKernel(1e-2, (1e-12, 1e1))
    return GaussianProcessRegressor(
        kernel, n_restarts_optimizer=restarts, random_state=0
    )


def _gp(family: Callable[..., Any], x: Array, y: Array, queries: Array) -> Moments:
    model = gaussian_process(family, x.shape[1])
    if (
        len(x) > 2000
    ):  # Tuning on every row would take hours; the final fit has them all.
        rows = np.random.default_rng(0).choice(len(x), 1000, replace=False)
        model = GaussianProcessRegressor(
            model.fit(x[rows], y[rows]).kernel_, optimizer=None
        )
    model.fit(x, y)
    return model.predict(queries, return_std=True)


def _kriging(noisy: bool, x: Array, y: Array, queries: Array) -> Moments:
    from smt.surrogate_models import KRG

    model = KRG(print_global=False, eval_noise=noisy)
    model.set_training_values(x, y)
    model.train()
    return model.predict_values(queries).ravel(), None


def _tuned(
    model: Any, grid: dict[str, list[Any]], x: Array, y: Array, queries: Array
) -> Moments:
    holdout = ShuffleSplit(1, test_size=0.2, random_state=0)
    search = GridSearchCV(model, grid, cv=holdout, scoring="neg_mean_squared_error")
    return search.fit(x, y).predict(queries), None


def _mlp(x: Array, y: Array, queries: Array) -> Moments:
    model = MLPRegressor(
        hidden_layer_sizes=(32, 32),
        solver="lbfgs",
        max_iter=1000,
        tol=1e-9,
        random_state=0,
    )
    if len(x) > 2000:  # Here mini-batches get further in the same time.
        model.set_params(solver="adam", learning_rate_init=3e-3, max_iter=150, tol=1e-5)
    grid = {"activation": ["tanh", "relu"], "alpha": [1e-4, 1e-2, 1.0]}
    return _tuned(model, grid, x, y, queries)


PEERS: dict[str, Callable[[Array, Array, Array], Moments]] = {
    "gp-rbf": partial(_gp, RBF),
    "gp-matern": partial(_gp, partial(Matern, nu=2.5)),
    "kriging": partial(_kriging, False),
    "kriging-noisy": partial(_kriging, True),
    "mlp": _mlp,
    "boosting": partial(
        _tuned,
        HistGradientBoostingRegressor(
            max_iter=400, early_stopping=False, random_state=0
        ),
        {"max_leaf_nodes": [8, 31], "min_samples_leaf": [2, 10]},
    ),
}


def run_peer(name: str, x: Array, y: Array, queries: Array) -> Prediction:
    """Fit a peer on standardised data and predict in the original units."""
    shift, scale = x.mean(axis=0), x.std(axis=0)
    start = time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        mean, std = PEERS[name](
            (x - shift) / scale, (y - y.mean()) / y.std(), (queries - shift) / scale
        )
    return Prediction(
        y.mean() + y.std() * mean,
        None if std is None else y.std() * std,
        time.perf_counter() - start,
    )
