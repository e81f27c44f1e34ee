"""The solvers that need only a state sweep and a costate sweep.

They take any integrator, and their residual is the RKHS norm of the objective's
gradient. Below, s is the integrator's number of stages.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from kerode._base.checks import Array, require_memory
from kerode._base.native import core
from kerode.errors import Diverged, NotPositiveDefinite
from kerode.model import Model
from kerode.problems.control import ControlProblem, Trajectory
from kerode.problems.warm_start import initial_weights
from kerode.solvers.base import Solver
from kerode.solvers.control.options import require_line_search
from kerode.solvers.linesearch import Backtracking
from kerode.solvers.result import Iterate

_PATIENCE = 10  # Steps of MSA that may pass without a better objective or residual.


class _Sweeps:
    """A trajectory, and the Hamiltonian's gradient K (p - γβ) along it (3.3)."""

    def __init__(self, problem: ControlProblem, trajectory: Trajectory) -> None:
        self.problem, self.trajectory = problem, trajectory
        self.objective = trajectory.objective(problem.gamma)
        _, self.costates, self.ascent = problem.costates(trajectory)
        gap = self.costates - problem.gamma * trajectory.weights
        self.residual = float(np.sqrt(max(self.pair(gap), 0.0)))

    def pair(self, change: Array) -> float:
        """How fast the objective falls along this change of the weights."""
        steps = self.problem.stage_steps
        return float(np.einsum("k,knd,knd->", steps, self.ascent, change))

    def moved(self, change: Array) -> tuple[float, Trajectory]:
        trajectory = self.problem.sweep(self.trajectory.weights + change)
        return trajectory.objective(self.problem.gamma), trajectory

    def report(self, kind: str) -> Iterate:
        tolerance = self.problem.tolerance(self.objective, self.residual)
        model = partial(self.problem.model, self.trajectory)
        return Iterate(model, self.objective, self.residual, tolerance, kind)


def _first_sweeps(problem: ControlProblem, start: Model | None) -> _Sweeps:
    require_memory(
        10 * problem.particles.size * len(problem.stage_steps),
        f"Training {problem.n_layers:,} layers on {problem.n_points:,} points",
        "Use fewer layers, or the solver 'asgd'.",
    )
    return _Sweeps(problem, problem.sweep(initial_weights(problem, start)))


@dataclass(frozen=True, kw_only=True)
class SuccessiveApproximation(Solver):
    """The method of successive approximations (Algorithm 1.3.2): β ← p / γ.

    It converges only for a large γ. An iteration costs O(L s N² d) time and
    O(L s N d) memory. The residual is the RKHS norm of the gradient.
    """

    name = "msa"

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        best = here = _first_sweeps(problem, start)
        yield here.report("start")
        least_residual, idle = here.residual, 0
        while idle < _PATIENCE:
            here = _Sweeps(problem, problem.sweep(here.costates / problem.gamma))
            if not np.isfinite(here.objective + here.residual):
                break
            yield here.report(self.name)
            idle += 1
            if here.objective < best.objective:
                best, idle = here, 0
            if here.residual < least_residual:
                least_residual, idle = here.residual, 0
        yield best.report("restored")
        raise Diverged(
            f"the iteration does not contract at gamma={problem.gamma:g}; raise gamma, "
            "or use the solver 'newton' or 'pgd'"
        )


@dataclass(frozen=True, kw_only=True)
class _Descent(Solver):
    line_search: Backtracking = field(default_factory=Backtracking)

    def __post_init__(self) -> None:
        require_line_search(self.line_search)

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        here = _first_sweeps(problem, start)
        yield here.report("start")
        while True:
            here = _Sweeps(problem, self._step(here))
            yield here.report(self.name)

    @abstractmethod
    def _step(self, here: _Sweeps) -> Trajectory: ...


@dataclass(frozen=True, kw_only=True)
class GradientDescent(_Descent):
    """Backpropagation (3.4): β ← β + ω K (p - γβ), with ω from ``line_search``.

    An iteration costs O(L s N² d) time and O(L s N d) memory. The residual is the RKHS
    norm of the gradient.
    """

    name = "gd"

    def _step(self, here: _Sweeps) -> Trajectory:
        return self.line_search.search(
            lambda omega: here.moved(omega * here.ascent),
            merit=here.objective,
            slope=-here.pair(here.ascent),
        )[1]


@dataclass(frozen=True, kw_only=True)
class PreconditionedGradient(_Descent):
    """Algorithm 3.1.1: (I + ωγK) Δ = ω K (p - γβ), which lies between 'gd' and 'msa'.

    ω starts at the first step of ``line_search`` and shrinks until the objective falls.
    An iteration costs O(L s N³) time and O(N² + L s N d) memory; read N d for N if the
    kernel has matrices. The residual is the RKHS norm of the gradient.
    """

    name = "pgd"

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        size = problem.n_points * (1 if problem.kernel.is_scalar else problem.dimension)
        require_memory(
            2 * core.max_threads() * size**2,
            f"The solver 'pgd' on {problem.n_points:,} points",
            "Use the solver 'gd' or 'asgd', which store no kernel matrix.",
        )
        yield from super().iterates(problem, start)

    def _step(self, here: _Sweeps) -> Trajectory:
        problem = here.problem

        def trial(omega: float) -> tuple[float, Trajectory]:
            # Departure: (3.6) prints p - β, with which the method stalls at once.
            try:
                change = core.solve_stages(
                    problem.native_kernel,
                    here.trajectory.states,
                    omega * here.ascent,
                    omega * problem.gamma,
                )
            except NotPositiveDefinite:  # I is lost in the rounding of ωγK.
                return np.inf, here.trajectory
            return here.moved(change)

        return self.line_search.search(trial, merit=here.objective, slope=0.0)[1]
