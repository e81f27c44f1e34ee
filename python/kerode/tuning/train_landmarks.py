"""Training one recipe on a large table, with the kernels on a few of its rows."""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpstrf

from kerode._base.algebra import LANDMARK_JITTER
from kerode._base.checks import Array, require_memory
from kerode.model import Model
from kerode.predictors.posterior import LandmarkPosterior
from kerode.solvers.gauss_newton import LandmarkSystem, descend
from kerode.solvers.gauss_newton.landmarks import Solution
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe

_LEAST_RATIO = LANDMARK_JITTER / 10  # Much less would be lost beside it.


def least_explained(model: Model, x: Array, enough: float) -> tuple[np.ndarray, int]:
    """Greedily, the rows that those before explain least; they crowd at fronts.

    With how many of them leave no more than ``enough`` of any other's variance.
    """
    theta = replace(model, output_scale=1.0).tangent_kernel(x)
    _, order, rank, _ = dpstrf(theta.T, tol=enough, overwrite_a=True)
    return order - 1, rank


def choose_landmarks(job: Job, recipe: Recipe, start: Model, n_rows: int) -> Array:
    """For a table of ``n_rows``. They are fewer as a pass gets dearer."""
    asked, policy = job.settings.n_landmarks, job.policy
    most = policy.warp_landmarks if recipe.n_layers > 1 else policy.max_exact_rows
    affordable = max(most * np.sqrt(policy.round_rows / n_rows), policy.least_landmarks)
    budget = asked or int(min(affordable, most))
    require_memory(
        12 * budget**2, f"A fit with {budget:,} landmarks", "Lower n_landmarks."
    )
    pool = job.on(budget + policy.max_exact_rows).data.x
    job.deadline.check(len(pool) ** 3 / 3 / policy.slowest_flops)
    # What is left unexplained need only be small beside the error of the whole fit.
    enough = recipe.noise_ratio * recipe.readout_scale**2 / n_rows
    order, rank = least_explained(start, pool, 0.0 if asked else enough)
    return pool[
        order[: budget if asked else min(max(rank, policy.least_landmarks), budget)]
    ]


def train_on_landmarks(
    job: Job, recipe: Recipe, start: Model, points: Array
) -> Candidate:
    """Go on from ``start``, moving the noise to where the evidence is greatest."""
    data, settings = job.data, job.settings
    job.deadline.check()
    landmarks = recipe.input_map(points)[:, :-1]
    system = LandmarkSystem.at(recipe.problem(data), landmarks, start, job.deadline)
    ratio = settings.ridge or max(recipe.noise_ratio, _LEAST_RATIO)
    best, limit = None, settings.max_iter or job.policy.max_landmark_steps
    for step in range(limit + 1):
        recipe, gamma = replace(recipe, noise_ratio=ratio), recipe.gamma(ratio, data)
        solution = system.solve(gamma)
        now = _candidate(job, recipe, points, system, solution)
        gain = np.inf if best is None else best.surprise - now.surprise
        if best is None or gain > 0:
            best = now
        is_solved = recipe.n_layers == 1 and step == 1
        settled = is_solved or _has_settled(job, system, gamma, solution, gain)
        if settled or step == limit:
            break
        job.deadline.check()
        ratio = settings.ridge or _balanced_ratio(job, recipe, system, solution)
        moved = next(descend(system, recipe.gamma(ratio, data), max_steps=1), None)
        if settled := moved is None:
            break
        system = moved or system
    assert best is not None
    return replace(
        best,
        n_steps=step,
        cut_short=not settled and settings.max_iter is not None,
    )


def _has_settled(
    job: Job, system: LandmarkSystem, gamma: float, solution: Solution, gain: float
) -> bool:
    """Whether the last ``gain`` in evidence, and what is left to gain, are both small.

    Both count because a step moves the centers, which can make the evidence dip. On
    many noisy rows the misfit is nearly all noise, and the fit's own error is only
    the share (parameters / rows) of it, so that share sets the scale.
    """
    least = (solution.misfit / system.total_weight + gamma * solution.norm) / 2
    left = 1 - least / system.objective(gamma)
    is_flat = gain < min(2e-3, solution.n_used / job.data.n_observations / 40)
    return is_flat and left < min(0.02, solution.n_used / len(job.data))


def _balanced_ratio(
    job: Job, recipe: Recipe, system: LandmarkSystem, solution: Solution
) -> float:
    ratio, unit = recipe.noise_ratio, recipe.readout_scale**2
    # One layer is linear in its weights, so λ can settle without another pass.
    for remaining in range(5 if recipe.n_layers == 1 else 0, -1, -1):
        before = ratio
        penalty = job.data.balanced_penalty(ratio * unit, *solution[:3])
        ratio = max(penalty / unit, _LEAST_RATIO)
        if not remaining or 0.8 < ratio / before < 1.25:
            break
        solution = system.solve(recipe.gamma(ratio, job.data))
    return ratio


def _candidate(
    job: Job, recipe: Recipe, points: Array, system: LandmarkSystem, solution: Solution
) -> Candidate:
    data, penalty = job.data, recipe.noise_ratio * recipe.readout_scale**2
    surprise, amplitude = data.surprise(
        system.misfit / penalty + system.trajectory.energy,
        solution.log_determinant + len(data) * np.log(penalty),
        penalty,
    )
    model = recipe.in_user_units(system.model(), data)
    posterior = LandmarkPosterior(
        model, points, float(penalty), amplitude, system.information
    )
    # Generalised cross-validation stands in for leave-one-out, and for the probes too,
    # since a table that needs landmarks has few gaps.
    spare = max(1 - solution.n_used / len(data), 1e-3)
    error = float(np.sqrt(system.misfit / len(data)) / spare)
    return Candidate(
        job=job,
        recipe=recipe,
        posterior=posterior,
        surprise=surprise,
        leave_one_out=error,
        probe_std=error,
        user_error=error,  # The transform was chosen before there were landmarks.
        user_std=error,
        on_landmarks=True,
    )
