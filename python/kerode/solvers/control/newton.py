"""The staged feasible Newton method."""

from collections.abc import Iterator
from dataclasses import dataclass

from kerode._base.checks import require_flag
from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.problems.warm_start import initial_weights
from kerode.solvers.base import Solver
from kerode.solvers.control.feasible import FeasibleSteps, staged
from kerode.solvers.control.shooting import Shot, require_blocks_fit
from kerode.solvers.result import Iterate


@dataclass(frozen=True, kw_only=True)
class Newton(Solver):
    """Damped Newton steps with the exact Hessian, along paths that obey the dynamics.

    With ``staging``, a run from the identity lowers γ in steps, by factors of 10.
    The residual is the norm of the shooting equations (3.12). An iteration costs
    O(L N³ d³) time and O(L N² d²) memory.
    """

    name = "newton"
    default_max_iter = 500

    staging: bool = True

    def __post_init__(self) -> None:
        require_flag("staging", self.staging)

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        require_blocks_fit(self, problem, per_layer=5)
        shot = Shot.along(problem, problem.sweep(initial_weights(problem, start)))
        yield shot.report(problem.gamma, "start")

        steps = FeasibleSteps(shot)
        if self.staging and start is None:
            for shot in staged(shot, steps):  # noqa: B020
                yield shot.report(problem.gamma, "staging")
        shot = shot.at_gamma(problem.gamma)
        while True:
            shot = steps.step(shot)
            yield shot.report(problem.gamma, self.name)
