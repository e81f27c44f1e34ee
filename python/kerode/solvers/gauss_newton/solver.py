"""Gauss-Newton in the tangent kernel: the control problem by N × N factors alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kerode._base.checks import require_flag, require_memory
from kerode.errors import NotPositiveDefinite, Stall
from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.solvers.base import Solver, require_continuous_kernel, require_euler
from kerode.solvers.gauss_newton.exact import ExactSystem
from kerode.solvers.gauss_newton.staging import descend
from kerode.solvers.result import Iterate


@dataclass(frozen=True, kw_only=True)
class GaussNewton(Solver):
    """The residual is the RKHS norm of the objective's gradient.

    With ``staging``, a run from the identity lowers γ to the problem's by factors of
    10. An iteration costs O(L N² d + L N³) time and O(N²) memory for one output.
    """

    name = "gauss-newton"

    staging: bool = True

    def __post_init__(self) -> None:
        require_flag("staging", self.staging)

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        require_euler(self, problem)
        require_continuous_kernel(self, problem)
        block = 1 if problem.kernel.is_scalar else problem.dimension
        require_memory(
            3 * (problem.n_points * max(problem.n_outputs, block)) ** 2,
            f"Gauss-Newton on {problem.n_points:,} points",
            "Use the solver 'asgd', or KerODERegressor, which turns to landmarks.",
        )
        here = ExactSystem.at(problem, start)
        first = _report(problem, here, "start")
        if start is None and _gradient_is_rounding(problem, here, first):
            yield first._replace(tolerance=-np.inf)  # Nothing has been learnt.
            raise Stall(
                "no field of this kernel lowers the loss beyond rounding, whatever "
                "gamma is; raise the kernel's rate or degree"
            )
        yield first

        if self.staging and start is None:
            for gamma in _stages(problem, here):
                stage = descend(here, gamma, max_steps=6, least_gain=1e-3)
                for here in stage:
                    yield _report(problem, here, "staging")
        while True:
            try:
                here = here.step(problem.gamma)
            except NotPositiveDefinite:
                raise Stall(
                    f"gamma={problem.gamma:g} is lost in the rounding of the tangent "
                    "kernel; raise gamma, or the kernel's rate"
                ) from None
            yield _report(problem, here, self.name)


def _gradient_is_rounding(
    problem: ControlProblem, identity: ExactSystem, first: Iterate
) -> bool:
    """Whether there is a misfit, but the terms of the gradient's norm cancel."""
    states, _, _, fit = identity.trajectory
    sizes = np.abs(identity.spread(fit.loads().T.ravel()))
    return not problem.is_negligible(
        first.objective
    ) and first.residual <= 2e-8 * problem.field_norm(states, sizes)


def _stages(problem: ControlProblem, here: ExactSystem) -> list[float]:
    """Penalties downwards from where the ridge matches Θ's diagonal."""
    first = max(here.theta.diagonal().mean() / problem.n_points, problem.gamma)
    count = int(np.log10(first / problem.gamma)) if np.isfinite(first) else 0
    return [
        g for k in range(count, 0, -1) if (g := problem.gamma * 10.0**k) > 1e-12 * first
    ]


def _report(problem: ControlProblem, here: ExactSystem, kind: str) -> Iterate:
    objective = here.trajectory.objective(problem.gamma)
    residual = here.gradient_norm(problem.gamma)
    tolerance = problem.tolerance(objective, residual)
    return Iterate(
        partial(problem.model, here.trajectory), objective, residual, tolerance, kind
    )
