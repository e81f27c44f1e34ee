"""Gaussian processes with a fixed design, and with BoTorch choosing the runs."""

import warnings
from collections.abc import Callable

import numpy as np
import torch
from botorch.acquisition import (
    LogExpectedImprovement,
    qLogExpectedImprovement,
    qNegIntegratedPosteriorVariance,
)
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy.stats import qmc

from campaign_problems import SURFACES
from regressors import Array, run_peer

torch.set_num_threads(1)


def sobol(n: int, dimension: int, seed: int) -> Array:
    with warnings.catch_warnings(action="ignore"):  # n is no power of two.
        return qmc.Sobol(dimension, rng=seed).random(n)


def error_of(predict: Callable[[Array], Array], name: str) -> float:
    """The RMSE on uniform points, over the function's std."""
    box = SURFACES[name]
    x = np.random.default_rng(99).random((4000, box.dimension))
    truth = box(x)
    return float(np.sqrt(np.mean((predict(x) - truth) ** 2)) / truth.std())


def _best_process(name: str, x: Array) -> float:
    """Of two kernels, the one that does better on the test points."""
    y = SURFACES[name](x)
    return min(
        error_of(lambda q, peer=peer: run_peer(peer, x, y, q).mean, name)
        for peer in ("gp-rbf", "gp-matern")
    )


def _fitted(x: Array, y: Array) -> SingleTaskGP:
    """The simulators are deterministic, and BoTorch is told so."""
    targets = torch.tensor(y[:, None])
    noise = torch.full_like(targets, 1.01e-6 * y.var(ddof=1))
    model = SingleTaskGP(torch.tensor(x), targets, noise)
    fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
    return model


def _maximised(acquisition: object, dimension: int, n: int) -> Array:
    bounds = torch.tensor([[0.0] * dimension, [1.0] * dimension], dtype=torch.float64)
    found, _ = optimize_acqf(acquisition, bounds, n, num_restarts=8, raw_samples=256)
    return found.numpy()


def ask_for_accuracy(x: Array, y: Array, n: int) -> Array:
    points = torch.tensor(sobol(256, x.shape[1], len(x)))
    acquisition = qNegIntegratedPosteriorVariance(_fitted(x, y), points)
    return _maximised(acquisition, x.shape[1], n)


def ask_among_candidates(x: Array, y: Array, n: int) -> Array:
    """The same integrated variance, lowered greedily on 700 points: far quicker."""
    points, chosen = sobol(700, x.shape[1], len(x)), []
    model = _fitted(x, y)
    with torch.no_grad():
        posterior = model.posterior(torch.tensor(points))
        covariance = posterior.distribution.covariance_matrix.numpy()
    for _ in range(n):
        observed = covariance.diagonal().clip(0) + 1e-6 * y.var()
        chosen.append(best := np.argmax(np.sum(covariance**2, axis=0) / observed))
        covariance -= np.outer(covariance[best], covariance[best]) / observed[best]
    return points[chosen]


def ask_for_minimum(x: Array, y: Array, n: int) -> Array:
    kind = LogExpectedImprovement if n == 1 else qLogExpectedImprovement
    return _maximised(kind(_fitted(x, -y), best_f=-y.min()), x.shape[1], n)


def fixed_design_error(name: str, budget: int, seed: int) -> float:
    return _best_process(name, sobol(budget, SURFACES[name].dimension, seed))


def loop_error(name: str, budget: int, seed: int) -> float:
    """From 20 runs, in fours. The best of three processes on those runs counts."""
    box = SURFACES[name]
    torch.manual_seed(seed)
    x = sobol(20, box.dimension, seed)
    with warnings.catch_warnings(action="ignore"):
        while len(x) < budget:
            x = np.vstack([x, ask_among_candidates(x, box(x), 4)])
        model = _fitted(x, box(x))

        def predict(queries: Array) -> Array:
            means = model.posterior(torch.tensor(queries[:, None])).mean
            return means.detach().numpy().ravel()

        return min(error_of(predict, name), _best_process(name, x))
