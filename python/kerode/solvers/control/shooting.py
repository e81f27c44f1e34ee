"""The unknowns of multiple shooting and their residual (3.12), in b = p / γ."""

from functools import cached_property, partial
from typing import Self

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.native import core
from kerode.problems.control import ControlProblem, Trajectory
from kerode.problems.head_fit import HeadFit
from kerode.solvers.base import Solver, require_euler
from kerode.solvers.result import Iterate

_TOLERANCE = 1e-11  # of the residual, relative to the size of (z, p)
_COSTATE_TOLERANCE = 1e-6  # of the costates' residual, relative to their own size


def require_blocks_fit(solver: Solver, problem: ControlProblem, per_layer: int) -> None:
    """Refuse a problem that is not Euler's, or whose blocks would fill the memory."""
    require_euler(solver, problem)
    size = problem.particles.size
    require_memory(
        (per_layer * problem.n_layers + 8 * core.max_threads()) * size**2,
        f"The solver {solver.name!r}, with {problem.n_layers:,} layers of "
        f"{size:,} × {size:,} blocks,",
        "Use the solver 'gauss-newton', which factors N × N matrices only, or 'asgd'.",
    )


def norm(array: Array) -> float:
    return float(np.sqrt(np.vdot(array, array)))


class Shot:
    """States z and costates b at the L + 1 nodes, which need not obey the dynamics.

    b_1..b_L are also the layers' weights, so each shot stands for a model.
    """

    def __init__(self, problem: ControlProblem, z: Array, b: Array) -> None:
        self.problem, self.z, self.b = problem, z, b

    @classmethod
    def along(cls, problem: ControlProblem, trajectory: Trajectory) -> Self:
        """The shot that follows the dynamics, with the b_0 that its equation gives."""
        z, weights = trajectory.states, trajectory.weights
        pulled = core.velocity_pullback(
            problem.native_kernel, z[0], z[0], weights[0], weights[0]
        )
        first = weights[0] + problem.steps[0] * pulled
        shot = cls(problem, z, np.concatenate([first[None], weights]))
        shot.trajectory, shot.fit = trajectory, trajectory.fit
        return shot

    def at_gamma(self, gamma: float) -> "Shot":
        """The same unknowns under another penalty."""
        if gamma == self.problem.gamma:
            return self
        other = Shot(self.problem.with_gamma(gamma), self.z, self.b)
        other.trajectory, other.fit = self.trajectory, self.fit
        other.defects = self.defects
        return other

    def moved(self, step: float | Array, dz: Array, db: Array) -> "Shot":
        return Shot(self.problem, self.z + step * dz, self.b + step * db)

    @cached_property
    def trajectory(self) -> Trajectory:
        return self.problem.sweep(self.b[1:])

    @property
    def objective(self) -> float:
        return self.trajectory.objective(self.problem.gamma)

    @cached_property
    def fit(self) -> HeadFit:
        return self.problem.fit_head(self.z[-1])

    @cached_property
    def defects(self) -> tuple[Array, Array]:
        problem = self.problem
        return core.shooting_defects(
            problem.native_kernel, problem.steps, self.z, self.b
        )

    @cached_property
    def fz(self) -> Array:
        return np.concatenate([self.z[:1] - self.problem.particles, self.defects[0]])

    @cached_property
    def fb(self) -> Array:
        last = self.b[-1:] + self.fit.gradient() / self.problem.gamma
        return np.concatenate([self.defects[1], last])

    @cached_property
    def residual(self) -> float:
        """The norm of (3.12), which is in z and p."""
        return float(np.hypot(norm(self.fz), norm(self.problem.gamma * self.fb)))

    @property
    def tolerance(self) -> float:
        """The residual is nearly blind to b at a small γ, so b must settle as well."""
        if self.problem.is_negligible(self.objective):
            return self.residual
        costates = self.problem.gamma * norm(self.b)
        return float(
            min(
                _TOLERANCE * np.hypot(norm(self.z), costates),
                np.hypot(norm(self.fz), _COSTATE_TOLERANCE * costates),
            )
        )

    @property
    def is_solved(self) -> bool:
        return self.residual <= self.tolerance

    @property
    def rounding(self) -> float:
        """The objective's error: large weights cancel in βᵀKβ, and y in the misfit."""
        problem, size = self.problem, abs(self.objective)
        penalty = problem.gamma * norm(self.b) ** 2 / problem.n_layers
        misfit = np.sqrt(abs(self.trajectory.fit.loss) * np.mean(problem.y**2))
        error = 1e-12 * size + 1e-16 * (penalty + misfit)
        return float(min(error, 1e-7 * size))  # More is not to be forgiven.

    def curvature(self) -> Array:
        return self._hessian / self.problem.gamma

    @cached_property
    def _hessian(self) -> Array:
        return self.fit.hessian()

    def linearise(
        self, jacobian: "core.ShootingJacobian", rho_z: float = 0.0, rho_b: float = 0.0
    ) -> None:
        """Load the matrix of (3.19) into ``jacobian``; its ρ is γ rho_z = rho_b / γ."""
        problem = self.problem
        jacobian.linearise(
            problem.native_kernel, problem.steps, self.z, self.b, self.curvature(),
            rho_z, rho_b,
        )  # fmt: skip

    def report(self, gamma: float, kind: str) -> Iterate:
        shot = self.at_gamma(gamma)
        model = partial(shot.problem.model, shot.trajectory)
        return Iterate(model, shot.objective, shot.residual, shot.tolerance, kind)
