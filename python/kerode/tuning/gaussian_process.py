"""Gaussian processes fitted by evidence. They set the scales for every warp."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import Bounds, minimize

from kerode._checks import Array
from kerode._deadline import Deadline
from kerode._native import core
from kerode.errors import NotPositiveDefinite
from kerode.kernels import Kernel
from kerode.tuning.data import Data
from kerode.tuning.metric import FixedMetric, Metric

LARGEST_RIDGE = 1e3


@dataclass(frozen=True, eq=False)
class Process:
    kernel: Kernel
    metric: Metric | FixedMetric
    ridge: float  # The noise's variance over the signal's.
    surprise: float = np.inf  # Minus the log evidence.
    signal_std: float = 1.0
    z_gradient: Array | None = None

    @property
    def n_refinements(self) -> int:
        return self.metric.n_refinements


def least_ridge(n_rows: int) -> float:
    """A few times the rounding error in the eigenvalues of a unit kernel matrix."""
    return 3e-16 * n_rows


def evaluate(process: Process, data: Data, t: Array) -> tuple[Process, Array]:
    """The process with its evidence, and the gradient in (log ridge, *parameters)."""
    z, ridge, count = process.metric.apply(t), process.ridge, data.n_observations
    noise, extra, replicates = (
        ridge / data.weights,
        data.scatter.sum() / ridge,
        count - len(data),
    )
    value, misfit, by_z, by_noise = core.gp_evidence(
        process.kernel.native(z.shape[1]), z, data.y, noise, count, extra + 1e-300
    )
    value += replicates * np.log(ridge) / 2
    by_ridge = by_noise @ noise + (replicates - count * extra / misfit) / 2
    gradient = np.concatenate([[by_ridge], process.metric.gradient(t, by_z)])
    signal_std = np.sqrt(misfit / count)
    return replace(
        process, surprise=value, signal_std=signal_std, z_gradient=by_z
    ), gradient


def optimise(
    start: Process,
    data: Data,
    *,
    fit_ridge: bool,
    deadline: Deadline,
    max_evaluations: int = 60,
) -> Process:
    """The best process that L-BFGS meets, which stops once the gains are slight."""
    t, n = start.metric.standardised(data.x), len(data)
    first = np.concatenate([[np.log(start.ridge)], start.metric.parameters])
    ridges = [least_ridge(n), LARGEST_RIDGE] if fit_ridge else [start.ridge] * 2
    bounds = np.array([np.log(ridges), *start.metric.bounds(t)])
    best, trail = replace(start, surprise=np.inf), [np.inf] * 3

    def objective(values: Array) -> tuple[float, Array]:
        nonlocal best
        deadline.check()
        metric = start.metric.with_parameters(values[1:].copy())
        try:
            process, gradient = evaluate(
                Process(start.kernel, metric, np.exp(values[0])), data, t
            )
        except NotPositiveDefinite:
            return min(best.surprise / n, 1e3) + 1, -np.eye(len(values))[0]
        best = min(best, process, key=lambda each: each.surprise)
        # For each row, so that L-BFGS's first step has a sensible length.
        return process.surprise / n, gradient / n

    def stop_when_flat(intermediate_result: object) -> None:
        trail.append(best.surprise)
        if trail[-4] - trail[-1] < max(0.06, 3e-4 * n):
            raise StopIteration

    minimize(
        objective,
        np.clip(first, bounds[:, 0], bounds[:, 1]),
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(bounds[:, 0], bounds[:, 1]),
        callback=stop_when_flat,
        options={"maxfun": max_evaluations, "maxls": 8, "maxcor": 20},
    )
    return best
