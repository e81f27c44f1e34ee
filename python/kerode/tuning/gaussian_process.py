"""Gaussian processes fitted by evidence. They set the scales for every warp."""

import time
from dataclasses import dataclass, replace

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.errors import NotPositiveDefinite
from kerode.kernels import Kernel
from kerode.tuning.data import Data
from kerode.tuning.job import Job
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.quasi_newton import descent


@dataclass(frozen=True, eq=False)
class Process:
    kernel: Kernel
    metric: Metric | FixedMetric
    noise_ratio: float  # The noise's variance over the signal's.
    surprise: float = np.inf  # Minus the log evidence, in all.
    signal_std: float = 1.0


def evaluate(process: Process, data: Data, u: Array) -> tuple[Process, Array]:
    """The process with its surprise, and the gradient in (log ratio, *parameters)."""
    kernel, metric, ratio = process.kernel, process.metric, process.noise_ratio
    (z, chain), count = metric.linearised(u), data.n_noise_samples
    noise, extra, replicates = (
        ratio / data.weights,
        data.scatter_sum / ratio,
        count - len(z),
    )
    value, misfit, by_z, by_noise = core.gp_evidence(
        kernel.native(z.shape[1]), z, data.y, noise, count, extra + 1e-300
    )
    value += replicates * np.log(ratio) / 2 - data.surprise_offset
    by_ratio = by_noise @ noise + (replicates - count * extra / misfit) / 2
    gradient = np.concatenate([[by_ratio], chain(by_z)])
    return Process(kernel, metric, ratio, value, np.sqrt(misfit / count)), gradient


def optimise(job: Job, start: Process) -> Process:
    """The best process that BFGS meets, which stops once the gains are slight."""
    data, policy = job.data, job.policy
    u, n = start.metric.unit(data.x), len(data)
    first = np.concatenate([[np.log(start.noise_ratio)], start.metric.parameters])
    bounds = np.array([np.log(job.noise_ratios), *start.metric.bounds(u)])
    best, trail, seconds = replace(start, surprise=np.inf), list[float](), 0.0

    def objective(values: Array) -> tuple[float, Array]:
        nonlocal best, seconds
        job.deadline.check(seconds)
        began, metric = (
            time.perf_counter(),
            start.metric.with_parameters(values[1:]),
        )
        try:
            process, gradient = evaluate(
                Process(start.kernel, metric, np.exp(values[0])), data, u
            )
        except NotPositiveDefinite:
            return min(best.surprise / n, 1e3) + 1, -np.eye(len(values))[0]
        seconds = time.perf_counter() - began
        # A sharp bend flatters a front that crosses the axes, and spoils the rest.
        excess, at = metric.excess_curvatures(), 1 + len(metric.log_rates)
        value = process.surprise
        if len(excess):
            value += n * policy.bend_price * float(excess @ excess)
            gradient[at : at + len(excess)] += 2 * n * policy.bend_price * excess
        if value < best.surprise:
            best = replace(process, surprise=value)
        # For each row, so that BFGS's first step has a sensible length.
        return value / n, gradient / n

    for _ in descent(objective, first, bounds.T, policy.max_evaluations):
        trail.append(best.surprise)
        if len(trail) > 4 and trail[-4] - trail[-1] < policy.flat_gain:
            break
    return best


def least_surprise(job: Job, process: Process, *ratios: float) -> Process:
    """The process with the best of these noise ratios and a loud and a quiet one."""
    data, (low, high) = job.data, job.noise_ratios
    job.deadline.check()
    z = process.metric.apply(process.metric.unit(data.x))
    gram = core.gram(process.kernel.native(z.shape[1]), z, z, True)
    best = replace(process, surprise=np.inf)
    ratios += job.policy.loud_ratio, job.policy.quiet_ratio
    for ratio in sorted({min(max(r, low), high) for r in ratios}):
        try:
            factor = core.Cholesky(gram, ratio / data.weights)
        except NotPositiveDefinite:
            continue
        misfit = float(np.sum(factor.whiten(data.y[:, None]) ** 2))
        surprise, _ = data.surprise(misfit, factor.log_determinant(), ratio)
        if surprise < best.surprise:
            best = replace(process, noise_ratio=ratio, surprise=surprise)
    return best
