"""Weights for a control problem that imitate an earlier model."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.native import core
from kerode.model import Model
from kerode.model.flow import Field, Flow
from kerode.problems.control import ControlProblem, Trajectory


def initial_weights(problem: ControlProblem, start: Model | None) -> Array:
    """Zero, or weights under which the particles follow their paths in ``start``.

    ``start`` may have any depth, kernel, centers and kind of layer.
    """
    if start is None or start.n_layers == 0:
        return problem.zero_weights()
    stored = stored_trajectory(problem, start)
    return _follow_paths(problem, start.flow) if stored is None else stored.weights


def extended_trajectory(problem: ControlProblem, flow: Flow) -> Trajectory | None:
    """The flow as it is, with weight 0 on new points, if its own are among these.

    It is not swept again: large weights would magnify the rounding of their centers.
    """
    fields = [field for layer in flow.layers for field in layer.stages]
    if not (
        flow.kernel == problem.kernel
        and np.array_equal(flow.steps, problem.stage_steps)
        and len(fields) == problem.n_layers
        and len({field.centers.shape for field in fields}) == 1
        and all(field.moments is None for field in fields)
    ):
        return None
    from scipy.spatial import KDTree  # Slow to import.

    centers, own = (np.array([field[part] for field in fields]) for part in (0, 1))
    distances, rows = map(np.asarray, KDTree(problem.particles).query(centers[0]))
    size = np.abs(centers).max()
    if distances.max() > 1e-12 * size or len(set(rows)) < len(rows):
        return None
    kernel, steps = problem.native_kernel, problem.steps
    states = core.transport(kernel, steps, centers, own, problem.particles)
    if not np.abs(states[:-1, rows] - centers).max() <= 1e-5 * size:
        return None
    energies = np.einsum("lnd,lnd->l", np.diff(states[:, rows], axis=0), own) / steps
    weights = problem.zero_weights()
    states[:-1, rows], weights[:, rows] = centers, own
    return problem.trajectory(states, energies, weights)


def stored_trajectory(problem: ControlProblem, model: Model) -> Trajectory | None:
    """The model's own trajectory, if it has this problem's points, kernel and grid."""
    fields = [field for layer in model.flow.layers for field in layer.stages]
    if len(fields) != len(problem.stage_steps) or not all(
        _is_on_particles(problem, field) for field in fields
    ):
        return None
    trajectory = problem.sweep(np.array([field.weights for field in fields]))
    last = replace(model.flow, layers=model.flow.layers[-1:])
    end = last.native.forward(last.layers[0].stages[0].centers)
    path = np.array([*(field.centers for field in fields), end])
    close = np.abs(trajectory.states - path).max() <= 1e-7 * np.abs(path).max()
    return trajectory if close else None


def _is_on_particles(problem: ControlProblem, field: Field) -> bool:
    return field.moments is None and field.weights.shape == problem.particles.shape


def _positions(flow: Flow, points: Array, times: Array) -> Iterator[Array]:
    """Where the flow has taken the points at each of these rising times."""
    done = 0
    for time in times:
        index, fraction = flow.locate(time)
        if index > done:
            points = replace(flow, layers=flow.layers[done:index]).native.forward(
                points
            )
            done = index
        layer = flow.layers[index]
        part = layer._replace(step=fraction * layer.step)
        yield replace(flow, layers=(part,)).native.forward(points)


def _prior(problem: ControlProblem, flow: Flow, time: float) -> Array:
    """The earlier weights at this time, if they belong to the same particles."""
    first, field = flow.layers[0].stages[0], flow.layers[flow.locate(time)[0]].stages[0]
    if (
        _is_on_particles(problem, field)
        and np.array_equal(first.centers, problem.particles)
        and flow.kernel == problem.kernel
        and abs(flow.steps.sum() - 1) < 1e-9
    ):
        return field.weights
    return np.zeros_like(problem.particles)


def _follow_paths(problem: ControlProblem, flow: Flow) -> Array:
    """Layer by layer, fit the displacement that ``flow`` gives the particles.

    The fit shrinks towards the earlier weights where those exist, since Newton's
    methods also read the part of the weights that K cannot see.
    """
    size = problem.n_points * (1 if problem.kernel.is_scalar else problem.dimension)
    require_memory(
        2 * size**2,
        f"A start on another grid, with {problem.n_points:,} points,",
        "Start from a result with the same points and time grid.",
    )
    kernel, s = problem.native_kernel, problem.tableau.n_stages
    weights = problem.zero_weights()
    z = followed = problem.particles
    for index, reached in enumerate(_positions(flow, z, problem.times[1:])):
        step, stages = problem.steps[index], weights[index * s : (index + 1) * s]
        stages[:] = _prior(problem, flow, problem.times[index] + step / 2)
        gram = core.gram(kernel, z, z, True)
        ridge = 1e-7 * size * (gram.diagonal().mean() or 1.0)
        factor = core.Cholesky(gram, np.full(size, ridge))
        gap = (reached - followed) / step - core.velocity(kernel, z, z, stages[0])
        stages += factor.solve(gap.reshape(size, -1)).reshape(z.shape)
        states, _ = core.state_sweep(
            kernel, problem.tableau.native, np.array([step]), z, stages
        )
        z, followed = states[-1], reached
    return weights
