"""Training one recipe on all rows, lowering the noise while the evidence gains."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode.errors import NotPositiveDefinite
from kerode.model import Model
from kerode.predictors.posterior import Anchors, ExactPosterior
from kerode.predictors.posterior.calibration import calibrated
from kerode.solvers.gauss_newton import ExactSystem, descend
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.left_out import left_out
from kerode.tuning.recipe import Recipe


class _Stage(NamedTuple):
    system: ExactSystem
    recipe: Recipe  # With the stage's noise ratio.
    surprise: float
    amplitude: float
    n_steps: int  # Since the start.


def train_process(job: Job, recipe: Recipe) -> Candidate:
    """A one-layer recipe is a Gaussian process, which one full step solves."""
    origin = _linearised(job, recipe, None)
    while True:
        ratio = recipe.noise_ratio
        try:
            solved = origin.full_step(recipe.gamma(ratio, job.data))
            return _candidate(job, _assessed(job, solved, recipe, 1))
        except NotPositiveDefinite:
            if ratio > len(job.data):
                raise
            ratio = max(10 * ratio, job.rounding_ratio)
            recipe = replace(recipe, noise_ratio=ratio)


def train_warp(
    job: Job, recipe: Recipe, start: Model | None = None, *, least_ratio: float = 0.0
) -> Candidate | None:
    """The best stage of a path down from the recipe's noise, if any could be solved.

    A trial stops at ``least_ratio``, and is not polished.
    """
    policy, (low, high) = job.policy, job.noise_ratios
    last = min(max(10 * low, least_ratio), high)
    here = _Stage(_linearised(job, recipe, start), recipe, np.inf, 1.0, 0)
    best, ratio = here, max(recipe.noise_ratio, last)
    needed = policy.stage_gain * (recipe.n_layers > 1)  # A process costs one step.
    while reached := _advanced(job, here, ratio, policy.step_gain):
        # While a new warp takes shape, the evidence may dip once and recover. A scout,
        # on which all later ones depend, has until its end.
        is_early = least_ratio >= policy.quiet_ratio or 11 * ratio > recipe.noise_ratio
        may_dip = best is here and start is None and is_early
        is_forced, here = best.recipe.noise_ratio > 1.001 * high, reached
        if is_forced or best.surprise - here.surprise > needed:
            best = here
        elif not may_dip:
            break
        if ratio <= 1.001 * last or _steps_left(job, here) <= 0:
            break
        ratio = max(ratio / 10, last)
    if not best.surprise < np.inf:
        return None
    best = best._replace(n_steps=here.n_steps)
    return _candidate(job, best if least_ratio else _polished(job, best))


def _linearised(job: Job, recipe: Recipe, start: Model | None) -> ExactSystem:
    n = len(job.data.particles)
    require_memory(8 * n**2, f"A fit on all of {n:,} rows", "Lower n_landmarks.")
    job.deadline.check(_step_seconds(job, recipe))
    return ExactSystem.at(recipe.problem(job.data), start, is_rough=True)


def _step_seconds(job: Job, recipe: Recipe) -> float:
    """A step cannot be cut short, so none is begun that would end far too late."""
    n, d = job.data.particles.shape
    flops = recipe.n_layers * n**2 * (n / 3 + 100 + 20 * d)
    return flops / job.policy.slowest_flops


def _steps_left(job: Job, stage: _Stage) -> float:
    return (job.settings.max_iter or np.inf) - stage.n_steps


def _advanced(job: Job, stage: _Stage, ratio: float, gain: float) -> _Stage | None:
    """A few steps at this noise ratio; None if rounding has swallowed it."""
    system, n_steps, recipe = stage.system, stage.n_steps, stage.recipe
    most = int(min(job.policy.steps_per_stage, _steps_left(job, stage)))
    steps = descend(
        system, recipe.gamma(ratio, job.data), max_steps=most, least_gain=gain
    )
    try:
        for system in steps:  # noqa: B007
            n_steps += 1
            job.deadline.check(_step_seconds(job, recipe))
        return _assessed(job, system, replace(recipe, noise_ratio=ratio), n_steps)
    except NotPositiveDefinite:
        return None


def _polished(job: Job, best: _Stage) -> _Stage:
    """Converge further, and move the noise off the path's coarse grid."""
    if best.recipe.noise_ratio <= job.policy.noiseless_ratio:
        return best
    ratio = float(np.clip(_balanced_ratio(job, best), *job.noise_ratios))
    stage = _advanced(job, best, ratio, job.policy.stage_gain)
    return stage if stage and stage.surprise < best.surprise else best


def _balanced_ratio(job: Job, stage: _Stage) -> float:
    system, recipe, data = stage.system, stage.recipe, job.data
    gamma, unit = recipe.gamma(recipe.noise_ratio, data), recipe.readout_scale**2
    unused = system.shift(gamma) @ system.factor(gamma).inverse_diagonal()
    penalty = data.balanced_penalty(
        recipe.noise_ratio * unit,
        2 * data.total_weight * system.trajectory.fit.loss,
        system.trajectory.energy,
        len(data) + data.n_pairs - float(unused),
    )
    return penalty / unit


def _assessed(job: Job, system: ExactSystem, recipe: Recipe, n_steps: int) -> _Stage:
    data = job.data
    gamma = recipe.gamma(recipe.noise_ratio, data)
    surprise, amplitude = data.surprise(
        2 * system.objective(gamma) / gamma,
        system.factor(gamma).log_determinant(),
        gamma * data.total_weight,
    )
    return _Stage(system, recipe, surprise, amplitude, n_steps)


def _candidate(job: Job, stage: _Stage) -> Candidate:
    system, recipe, data = stage.system, stage.recipe, job.data
    gamma = recipe.gamma(recipe.noise_ratio, data)
    errors, variances = left_out(system, gamma, data)
    misses, judged = errors / np.sqrt(variances), data.is_judged
    amplitude = calibrated(calibrated(stage.amplitude, misses), misses[judged])
    # The rows that were left out still helped to choose the length scales.
    columns = system.problem.dimension
    amplitude *= 1 + job.policy.widening * columns / len(data)
    model = recipe.in_user_units(system.problem.model(system.trajectory), data)
    posterior = ExactPosterior(
        model,
        data.particles,
        float(gamma * data.total_weight),
        amplitude,
        data.all_weights,
    )
    anchors = Anchors(system.trajectory.states, system.covectors, system.factor(gamma))
    probes = job.probes.nearby
    stds = np.sqrt(
        posterior.spread(probes, anchors).variance + posterior.noise_variance
    )
    levels = (model.predict(probes) - data.shift) / data.scale
    squares = data.in_user_units(errors) ** 2 * data.weights
    return Candidate(
        job=job,
        recipe=recipe,
        posterior=posterior,
        surprise=stage.surprise,
        leave_one_out=_root_mean(errors**2 * data.weights),
        probe_std=_root_mean(stds**2),
        user_error=_root_mean(squares[judged]),
        user_std=_root_mean((stds * data.user_slopes(levels)) ** 2),
        n_steps=stage.n_steps,
        cut_short=recipe.n_layers > 1 and _steps_left(job, stage) <= 0,
    )


def _root_mean(squares: Array) -> float:
    return float(np.sqrt(np.mean(squares)))
