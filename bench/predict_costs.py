"""What a fitted estimator's predictions cost, and the least that they could."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kerode import Gaussian, KerODERegressor
from kerode._base.native import core
from kerode.datasets import Dataset
from kerode.validation.peers import GaussianProcess
from measure import race
from regressors import Array


def one_row(fitted: KerODERegressor, case: Dataset) -> tuple[float, float]:
    """The seconds for one row: of scikit-learn's Gaussian process, and ours."""
    peer = GaussianProcess(("rbf",), restarts=0).fit(case.x, case.y).best_

    def repeat(model: KerODERegressor) -> None:
        for _ in range(1000):
            model.predict(case.x[:1])

    times = race({"theirs": partial(repeat, peer), "ours": partial(repeat, fitted)}, 3)
    return times["theirs"] / 1000, times["ours"] / 1000


def std(fitted: KerODERegressor, case: Dataset, n_points: int) -> tuple[float, float]:
    """The seconds for the std of ``n_points``: of the core's calls alone, and ours."""
    points = np.random.default_rng(0).uniform(-1, 1, (n_points, case.x.shape[1]))
    centers, queries = (
        fitted.models_[0].warp(case.x, 0),
        fitted.models_[0].warp(points, 0),
    )
    bare = _core_calls(centers, fitted.tuning_[0]["n_layers"])
    times = race(
        {
            "whole": partial(bare, queries),
            "in cache": lambda: [bare(part) for part in np.array_split(queries, 20)],
            "ours": partial(fitted.predict, points, return_std=True),
        },
        5,
    )
    return min(times["whole"], times["in cache"]), times["ours"]


def _core_calls(centers: Array, n_layers: int) -> Callable[[Array], Array]:
    """Carry points through a flow and back, form Θ(X, x), and solve with Θ's factor.

    The cost depends only on the sizes, so the weights are made up.
    """
    n, d = centers.shape
    kernel, steps = Gaussian(0.5).native(d), np.full(n_layers, 1 / n_layers)
    weights = np.random.default_rng(0).normal(size=(n_layers, n, d)) / n
    flow = kernel, steps, np.tile(centers, (n_layers, 1, 1)), weights

    def tangents(z: Array) -> tuple[Array, Array]:
        states = core.transport(*flow, z)
        return states, core.pull_back(*flow, states, np.ones((1, *z.shape)))

    rows = tangents(centers)
    factor = core.Cholesky(
        core.tangent_gram(kernel, steps, *rows, *rows, True), np.ones(n)
    )
    return lambda z: factor.whiten(
        core.tangent_gram(kernel, steps, *rows, *tangents(z), False)
    )
