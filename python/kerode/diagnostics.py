"""Measurements of a trained flow, and a check of a head's or a loss's derivatives.

``model`` is a ``Model`` or a ``Result``. Where a problem is passed too, the model must
have been trained on its points, kernel and time grid.
"""

from dataclasses import dataclass, field

import numpy as np

from kerode._base.checks import Array, require_count, require_memory
from kerode._base.native import core
from kerode.errors import TooLarge
from kerode.model import Model
from kerode.problems import ControlProblem, Problem
from kerode.problems.control import Trajectory
from kerode.problems.warm_start import stored_trajectory
from kerode.solvers.control.shooting import Shot
from kerode.solvers.result import Result

__all__ = [
    "TaylorCheck",
    "costates",
    "hamiltonian",
    "jacobian_condition",
    "kernel_condition",
    "shooting_residual",
    "squared_norms",
    "taylor_check",
]

_MAX_DENSE_ROWS = 6000  # A decomposition of this size takes about a minute.


def costates(problem: ControlProblem, model: Model | Result) -> Array:
    """p at the L + 1 times, (L + 1, N, d), run back from p_L = -∇Φ."""
    trajectory = _trajectory(problem, model)
    return problem.costates(trajectory).nodes


def hamiltonian(problem: ControlProblem, model: Model | Result) -> Array:
    """H = pᵀKβ - (γ/2) βᵀKβ in each layer (3.2), averaged over its stages.

    At an optimum it is γ/2 times ``squared_norms``, and constant up to O(1/L).
    """
    trajectory = _trajectory(problem, model)
    shifted = (
        problem.costates(trajectory).stages - problem.gamma / 2 * trajectory.weights
    )
    return _pair_with_velocities(problem, trajectory, shifted)


def squared_norms(problem: ControlProblem, model: Model | Result) -> Array:
    """βᵀKβ, the squared RKHS norm of the velocity, in each layer."""
    trajectory = _trajectory(problem, model)
    return _pair_with_velocities(problem, trajectory, trajectory.weights)


def shooting_residual(problem: ControlProblem, model: Model | Result) -> float:
    """The norm of (3.12) at the model's states and ``costates``.

    It puts first-order solvers on the scale of the thesis's plots. The costates are
    divided by γ here, so at a small γ its floor lies above that of Newton's residual.
    """
    trajectory = _euler_trajectory(problem, model)
    b = problem.costates(trajectory).nodes / problem.gamma
    return Shot(problem, trajectory.states, b).residual


def kernel_condition(model: Model | Result) -> Array:
    """The 2-norm condition number of K on each layer's centers, for any solver's model.

    Values near 1e16 and above mean only that K is singular to rounding.
    """
    flow = _as_model(model).flow
    block = 1 if flow.kernel.is_scalar else flow.dimension
    centers = [layer.stages[0].centers for layer in flow.layers]
    _require_dense(block * max(map(len, centers), default=0), "The kernel matrix")
    return np.array([_condition(flow.kernel.gram(points)) for points in centers])


def jacobian_condition(problem: ControlProblem, model: Model | Result) -> float:
    """The 2-norm condition number of the Jacobian (3.14), at the model's z and p = γβ.

    This assembles the dense matrix of 2 N d (L + 1) rows, which no solver does.
    """
    trajectory = _euler_trajectory(problem, model)
    n, nodes, gamma = problem.particles.size, problem.n_layers + 1, problem.gamma
    _require_dense(2 * n * nodes, "The Jacobian")
    jacobian = np.eye(2 * n * nodes)
    blocks = jacobian.reshape(2, nodes, n, 2, nodes, n)
    for k, step in enumerate(problem.steps):
        a, g, q = core.linearise_layer(
            problem.native_kernel, step, trajectory.states[k], trajectory.weights[k]
        )
        blocks[0, k + 1, :, 0, k] = -a
        blocks[0, k + 1, :, 1, k + 1] = -np.kron(g, np.eye(n // len(g))) / gamma
        blocks[1, k, :, 0, k] = -gamma * q
        blocks[1, k, :, 1, k + 1] = -a.T
    blocks[1, -1, :, 0, -1] = trajectory.fit.hessian()
    return _condition(jacobian)


@dataclass(frozen=True)
class TaylorCheck:
    """How fast the loss's Taylor remainders fall with the step, along one direction.

    Right derivatives give orders 2 and 3, and a remainder that is all rounding gives
    infinity.
    """

    gradient_order: float
    hessian_order: float
    steps: Array = field(repr=False)
    gradient_remainders: Array = field(repr=False)
    hessian_remainders: Array = field(repr=False)

    @property
    def passed(self) -> bool:
        return self.gradient_order > 1.7 and self.hessian_order > 2.7


def taylor_check(problem: Problem | ControlProblem, *, seed: int = 0) -> TaylorCheck:
    """Test the gradient and Hessian of the loss Φ under the problem's head and loss."""
    if not isinstance(problem, Problem | ControlProblem):
        raise TypeError(
            "problem must be a Problem or a ControlProblem, "
            f"got {type(problem).__name__}."
        )
    require_count("seed", seed, minimum=0)
    spread = np.ptp(problem.particles, axis=0).max() or 1.0
    offset, direction = spread * np.random.default_rng(seed).normal(
        size=(2, *problem.particles.shape)
    )
    z = problem.particles + 0.01 * offset  # The identity may be a special point.
    fit = problem.fit_head(z)
    blocks, coupling = fit.hessian_parts()
    curvature = np.einsum("na,nab,nb->", direction, blocks, direction)
    curvature -= np.sum((direction.ravel() @ coupling) ** 2)

    steps = np.logspace(-6, -29, 24, base=2.0, dtype=np.float64)
    losses = np.array([problem.fit_head(z + t * direction).loss for t in steps])
    first = losses - fit.loss - steps * np.vdot(fit.gradient(), direction)
    first, second = np.abs(first), np.abs(first - steps**2 * curvature / 2)
    rounding = 1e-13 * (np.sqrt(abs(fit.loss) * np.mean(problem.y**2)) + abs(fit.loss))
    rounding += problem.negligible_objective
    orders = (_order(steps, remainders, rounding) for remainders in (first, second))
    return TaylorCheck(next(orders), next(orders), steps, first, second)


def _order(steps: Array, remainders: Array, rounding: float) -> float:
    """The log-log slope over the shortest steps whose remainders are not rounding."""
    if not np.isfinite(remainders).all():
        return np.nan
    kept = np.flatnonzero(remainders > rounding)[-4:]
    # A plunge to rounding means that longer steps crossed a corner, such as Huber's.
    if len(kept) < 2 or remainders[kept[-1]] / 100 > rounding > remainders[-1]:
        return np.inf
    slopes = np.diff(np.log(remainders[kept])) / np.diff(np.log(steps[kept]))
    return float(np.median(slopes))


def _as_model(model: Model | Result) -> Model:
    if not isinstance(model, Model | Result):
        raise TypeError(
            f"model must be a Model or a Result, got {type(model).__name__}."
        )
    return model.model if isinstance(model, Result) else model


def _trajectory(problem: ControlProblem, model: Model | Result) -> Trajectory:
    if not isinstance(problem, ControlProblem):
        raise TypeError(
            f"problem must be a ControlProblem, got {type(problem).__name__}."
        )
    trajectory = stored_trajectory(problem, _as_model(model))
    if trajectory is None:
        raise ValueError(
            "model is not centered on this problem's points, or has another kernel or "
            "time grid. solve(problem, 'gd', start=model, max_iter=0) converts it."
        )
    return trajectory


def _euler_trajectory(problem: ControlProblem, model: Model | Result) -> Trajectory:
    trajectory = _trajectory(problem, model)
    if problem.tableau.n_stages > 1:
        raise ValueError(
            "The shooting equations are tied to Euler's method. Use integrator='euler'."
        )
    return trajectory


def _pair_with_velocities(
    problem: ControlProblem, trajectory: Trajectory, covectors: Array
) -> Array:
    velocities = core.stage_velocities(
        problem.native_kernel, trajectory.states, trajectory.weights
    )
    by_stage = np.einsum("knd,knd->k", covectors, velocities)
    return by_stage.reshape(problem.n_layers, -1) @ np.array(problem.tableau.b)


def _require_dense(rows: int, matrix: str) -> None:
    job = f"{matrix}, with {rows:,} rows,"
    remedy = "Measure a problem with fewer points or layers."
    require_memory(3 * rows**2, job, remedy)
    if rows > _MAX_DENSE_ROWS:
        raise TooLarge(
            f"{job} is above the {_MAX_DENSE_ROWS:,} allowed for a dense condition "
            f"number. {remedy}"
        )


def _condition(matrix: Array) -> float:
    return float(np.linalg.cond(matrix)) if np.isfinite(matrix).all() else np.inf
