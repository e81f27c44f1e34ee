"""Weights for a control problem that imitate an earlier model."""

import numpy as np

from kerode._checks import Array, require_memory
from kerode._native import core
from kerode.flow import Field
from kerode.model import Model
from kerode.problems.control import ControlProblem


def initial_weights(problem: ControlProblem, start: Model | None) -> Array:
    """Zero, or weights under which the particles follow their paths in ``start``.

    ``start`` may have any depth, kernel, centers and kind of layer.
    """
    weights = problem.zero_weights()
    if start is None or start.n_layers == 0:
        return weights
    fields = [field for layer in start.flow.layers for field in layer.stages]
    if len(fields) == len(weights) and all(
        _is_on_particles(problem, f) for f in fields
    ):
        stored = np.array([field.weights for field in fields])
        centers = np.array([field.centers for field in fields])
        if np.allclose(problem.sweep(stored).states[:-1], centers, rtol=0, atol=1e-7):
            return stored
    return _follow_paths(problem, start, weights)


def _is_on_particles(problem: ControlProblem, field: Field) -> bool:
    return field.moments is None and field.weights.shape == problem.particles.shape


def _follow_paths(problem: ControlProblem, start: Model, weights: Array) -> Array:
    """Layer by layer, fit the displacement that ``start`` gives the particles.

    The fit shrinks towards the earlier weights where those exist, since Newton's methods
    also read the part of the weights that K cannot see.
    """
    size = problem.n_points * (1 if problem.kernel.is_scalar else problem.dimension)
    require_memory(
        2 * size**2,
        f"A start on another grid, with {problem.n_points:,} points,",
        "Start from a result with the same points and time grid.",
    )
    kernel, s = problem.native_kernel, problem.tableau.n_stages
    z = followed = problem.particles
    for index, step in enumerate(problem.steps):
        begin, end = problem.times[index : index + 2]
        earlier = start.flow.layers[start.flow.locate((begin + end) / 2)[0]].stages[0]
        prior = earlier.weights if _is_on_particles(problem, earlier) else 0 * z
        reached = start.flow.until(min(end, 1.0)).native.forward(problem.particles)
        gap = (reached - followed) / step - core.velocity(kernel, z, z, prior)
        gram = core.gram(kernel, z, z, True)
        ridge = np.full(size, 1e-7 * size * gram.diagonal().mean())
        correction = core.Cholesky(gram, ridge).solve(gap.reshape(size, -1))
        stages = weights[index * s : (index + 1) * s]
        stages[:] = prior + correction.reshape(z.shape)
        states, _ = core.state_sweep(
            kernel, problem.tableau.native, np.array([step]), z, stages
        )
        z, followed = states[-1], reached
    return weights
