"""The time-parallel algorithm (3.1.2): Newton's method on the shooting equations."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from kerode._base.native import core
from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.problems.warm_start import initial_weights
from kerode.solvers.control.options import ShootingSolver
from kerode.solvers.control.safeguard import (
    Safeguard,
    contracting_step,
    guarded_damping,
)
from kerode.solvers.control.shooting import Shot, require_blocks_fit
from kerode.solvers.result import Iterate


@dataclass(frozen=True, kw_only=True)
class TimeParallel(ShootingSolver):
    """Algorithm 3.1.2, which works on all layers at once.

    ``damping`` is ρ₀ of (3.20), and ``line_search`` holds ω, α and τ. With
    ``safeguard=False`` it runs as printed, and at a small γ seldom converges.

    The residual is the norm of the shooting equations (3.12). An iteration costs
    O(L N³ d³) time, shared among the threads, and O(L N² d²) memory.
    """

    name = "tp"

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        require_blocks_fit(self, problem, per_layer=11)
        shot = Shot.along(problem, problem.sweep(initial_weights(problem, start)))
        yield shot.report(problem.gamma, "start")

        jacobian = core.ShootingJacobian()
        if self.safeguard:
            step = partial(self._guarded_step, jacobian)
            yield from Safeguard(shot, step, self.name).iterates(staging=start is None)
        else:
            while True:
                shot = self._printed_step(jacobian, shot)
                yield shot.report(problem.gamma, self.name)

    def _printed_step(self, jacobian: "core.ShootingJacobian", shot: Shot) -> Shot:
        gamma, rho = shot.problem.gamma, self.damping * shot.residual
        shot.linearise(jacobian, rho / gamma, rho * gamma)
        jacobian.factor(0)
        dz, db = jacobian.solve(shot.fz, shot.fb, 1)
        # (3.24) without a product: J d is -f less the damping's part.
        damped = rho * gamma * (np.vdot(shot.fz, db) - np.vdot(shot.fb, dz))

        def trial(omega: float) -> tuple[float, Shot]:
            moved = shot.moved(omega, dz, db)
            return moved.residual**2, moved

        merit = shot.residual**2
        return self.line_search.search(trial, merit=merit, slope=2 * (damped - merit))[
            1
        ]

    def _guarded_step(self, jacobian: "core.ShootingJacobian", shot: Shot) -> Shot:
        shot.linearise(jacobian, guarded_damping(shot, self.damping))
        jacobian.factor(0)
        return contracting_step(shot, jacobian, self.line_search, shot.moved)
