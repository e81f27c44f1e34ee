"""The regressors that kerode is compared with, each set up as its own expert would."""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.neural_network import MLPRegressor

from kerode.validation.peers import Boosting, GaussianProcess, holdout_search

Array = NDArray[np.float64]
Moments = tuple[Array, Array | None]


class Prediction(NamedTuple):
    mean: Array
    std: Array | None
    seconds: float


def _gp(shape: str, x: Array, y: Array, queries: Array) -> Moments:
    model = GaussianProcess((shape,), subsample_above=2000)
    return model.fit(x, y).predict(queries, return_std=True)


def _kriging(noisy: bool, x: Array, y: Array, queries: Array) -> Moments:
    from smt.surrogate_models import KRG

    model = KRG(print_global=False, eval_noise=noisy)
    model.set_training_values(x, y)
    model.train()
    return model.predict_values(queries).ravel(), None


def _boosting(x: Array, y: Array, queries: Array) -> Moments:
    return Boosting().fit(x, y).predict(queries), None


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
    return holdout_search(model, grid).fit(x, y).predict(queries), None


PEERS: dict[str, Callable[[Array, Array, Array], Moments]] = {
    "gp-rbf": partial(_gp, "rbf"),
    "gp-matern": partial(_gp, "matern"),
    "kriging": partial(_kriging, False),
    "kriging-noisy": partial(_kriging, True),
    "mlp": _mlp,
    "boosting": _boosting,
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
