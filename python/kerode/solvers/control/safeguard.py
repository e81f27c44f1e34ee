"""What makes the time-parallel methods converge from the identity.

Newton's method on the shooting equations is fast near a solution, but it cannot tell a
minimum from a saddle, and far from one it wanders. So its steps run on trial. When they
stall, the run goes back to the best path so far and takes feasible steps from there.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.errors import Stall
from kerode.solvers.control.feasible import STEPS_PER_STAGE, FeasibleSteps, penalties
from kerode.solvers.control.shooting import Shot, norm
from kerode.solvers.linesearch import Backtracking
from kerode.solvers.result import Iterate

_SHORTEST_STEP = 0.2  # Below this, a feasible step gains more.
_PATIENCE = 3  # Own steps that may pass without a better path.
_LONGEST_BURST = 16  # Feasible steps between two attempts.
_DETOUR = 200  # Feasible steps that may be spent on passing a saddle.


def guarded_damping(shot: Shot, damping: float) -> float:
    """The damping of the states, which vanishes at a solution.

    Departure: (3.20) depends on the units of x and y, and it counts the states'
    residual too, which nearly doubles the iterations.
    """
    radius = np.ptp(shot.problem.particles, axis=0).max() / 2
    return float(damping * norm(shot.fb) / (radius or 1.0))


def contracting_step(
    shot: Shot,
    jacobian: "core.ShootingJacobian",
    line_search: Backtracking,
    move: Callable[[float, Array, Array], Shot],
) -> Shot:
    """A step along the Newton direction of the factored ``jacobian``.

    Departure: (3.21) asks the residual to fall. At a small γ it weighs the states far
    above the costates, and so rejects good steps. Here the next Newton correction must
    shrink instead (Deuflhard's natural monotonicity), which no scaling of rows affects.
    """
    dz, db = jacobian.solve(shot.fz, shot.fb, 1)
    # Much of db lies where K cannot see it, so it counts for little.
    scale = 0.01 * (norm(shot.z) or 1.0) / (norm(shot.b) + norm(db) or 1.0)

    def size(dz: Array, db: Array) -> float:
        return float(np.hypot(norm(dz), scale * norm(db)))

    def trial(omega: float) -> tuple[float, Shot]:
        moved = move(omega, dz, db)
        if moved.residual < 1e-3 * shot.residual:
            return 0.0, moved
        return size(*jacobian.solve(moved.fz, moved.fb, 0)), moved

    trials = 1 + int(np.log(_SHORTEST_STEP) / np.log(line_search.shrink))
    short = replace(line_search, max_trials=min(trials, line_search.max_trials))
    merit = size(dz, db)
    return short.search(trial, merit=merit, slope=-merit)[1]


class Safeguard:
    """Runs ``own_step``, which may raise Stall, from a shot that obeys the dynamics."""

    def __init__(self, shot: Shot, own_step: Callable[[Shot], Shot], name: str) -> None:
        self.own_step, self.name, self.gamma = own_step, name, shot.problem.gamma
        self.feasible = FeasibleSteps(shot)
        self.best = shot
        self.settled = False  # Whether the last step left little to gain at this γ.

    def iterates(self, *, staging: bool) -> Iterator[Iterate]:
        for gamma in penalties(self.best) if staging else []:
            self.best = self.best.at_gamma(gamma)
            with suppress(Stall):
                for shot, kind in islice(self._steps(), 2 * STEPS_PER_STAGE):
                    yield shot.report(self.gamma, f"staging {kind}")
                    if self.settled:
                        break

        entry = self.best = self.best.at_gamma(self.gamma)
        for shot, kind in self._steps():
            if shot.is_solved and not self.feasible.is_minimum(self.best):
                break
            yield shot.report(self.gamma, kind)

        # That was a saddle. Feasible steps descend past it, so they go most of the way.
        self.best, self.feasible = entry, FeasibleSteps(entry)
        for shot, kind in chain(self._burst(_DETOUR, 1e-7), self._steps()):
            yield shot.report(self.gamma, kind)

    def _steps(self) -> Iterator[tuple[Shot, str]]:
        burst = 1
        while True:
            for shot in self._attempt():
                yield shot, self.name
            yield from self._burst(burst, 1e-3)
            burst = min(2 * burst, _LONGEST_BURST)

    def _burst(self, length: int, gain: float) -> Iterator[tuple[Shot, str]]:
        """Feasible steps, which hand back as soon as the solution is within reach."""
        for count in range(length):
            shot = self.feasible.step(self.best)
            if count > 0 and shot.is_solved:
                return
            self.best, self.settled = shot, self.feasible.has_settled(gain)
            yield shot, "feasible"
            if self.settled:
                return

    def _attempt(self) -> Iterator[Shot]:
        """The method's own steps from the best path, for as long as they do well."""
        shot, idle = self.best, 0
        while idle < _PATIENCE:
            try:
                shot = self.own_step(shot)
            except Stall:
                return
            gain = self.best.objective - shot.objective
            self.settled = 0 <= gain < 0.01 * abs(shot.objective)
            if gain >= -100 * self.best.rounding:
                self.best, idle = Shot.along(shot.problem, shot.trajectory), 0
            elif shot.is_solved or not np.isfinite(gain):
                return
            else:
                idle += 1
            yield shot
