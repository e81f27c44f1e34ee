"""The time-parallel multigrid algorithm (3.1.3): Newton's method on a coarse grid."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from kerode._base.checks import Array, require_count
from kerode._base.native import core
from kerode.model import Model
from kerode.problems import ControlProblem
from kerode.problems.warm_start import initial_weights
from kerode.solvers.control.feasible import FeasibleSteps, staged
from kerode.solvers.control.local_problems import LocalProblems
from kerode.solvers.control.options import ShootingSolver
from kerode.solvers.control.safeguard import (
    Safeguard,
    contracting_step,
    guarded_damping,
)
from kerode.solvers.control.shooting import Shot, require_blocks_fit
from kerode.solvers.result import Iterate

_MAX_COARSE_STEPS = 50


@dataclass(frozen=True, kw_only=True)
class TimeParallelMultigrid(ShootingSolver):
    """Algorithm 3.1.3: local problems on ``n_coarse`` intervals, joined by Newton.

    ``n_coarse`` is about √L unless given, and need not divide L. With
    ``safeguard=False`` it runs as printed: undamped, with the Jacobian of one Euler
    step for each interval, and starting from the solution of the coarse problem.

    The residual is the norm of the shooting equations (3.12) on the fine grid. An
    iteration costs O(L N³ d³) time, shared among the threads, and O(L N² d²) memory.
    """

    name = "tpmg"

    n_coarse: int | None = None

    def __post_init__(self) -> None:
        if self.n_coarse is not None:
            require_count("n_coarse", self.n_coarse)
        super().__post_init__()

    def iterates(
        self, problem: ControlProblem, start: Model | None
    ) -> Iterator[Iterate]:
        require_blocks_fit(self, problem, per_layer=16)
        local, jacobian = LocalProblems(self._cuts(problem)), core.ShootingJacobian()
        shot = Shot.along(problem, problem.sweep(initial_weights(problem, start)))
        yield shot.report(problem.gamma, "start")

        if self.safeguard:
            step = partial(self._guarded_step, local, jacobian)
            yield from Safeguard(shot, step, self.name).iterates(staging=start is None)
            return
        coarse = problem.with_times(problem.times[local.cuts])
        if start is None:
            for guess in _coarse_iterates(coarse):
                weights = initial_weights(problem, coarse.model(guess.trajectory))
                shot = Shot.along(problem, problem.sweep(weights))
                yield shot.report(problem.gamma, "coarse")
            shot = _interpolated(problem, guess)
        shot = local.solve(shot, 0.0)
        while True:
            shot = self._printed_step(local, jacobian, coarse, shot)
            yield shot.report(problem.gamma, self.name)

    def _cuts(self, problem: ControlProblem) -> NDArray[np.int_]:
        layers = problem.n_layers
        count = self.n_coarse or int(np.ceil(np.sqrt(layers)))
        if count > layers:
            raise ValueError(
                f"n_coarse={count} exceeds the problem's {layers} layers. Lower it, or "
                "leave it out."
            )
        return np.arange(count + 1) * layers // count

    def _printed_step(
        self,
        local: LocalProblems,
        jacobian: "core.ShootingJacobian",
        coarse: ControlProblem,
        shot: Shot,
    ) -> Shot:
        cuts = local.cuts
        Shot(coarse, shot.z[cuts], shot.b[cuts]).linearise(jacobian)
        jacobian.factor(0)
        step = Shot(coarse, *jacobian.solve(shot.fz[cuts], shot.fb[cuts], 1))
        step = _interpolated(shot.problem, step)

        def trial(omega: float) -> tuple[float, Shot]:
            moved = local.solve(shot.moved(omega, step.z, step.b), 0.0)
            return moved.residual**2, moved

        merit = shot.residual**2
        return self.line_search.search(trial, merit=merit, slope=-2 * merit)[1]

    def _guarded_step(
        self, local: LocalProblems, jacobian: "core.ShootingJacobian", shot: Shot
    ) -> Shot:
        """Departure: the exact Jacobian of (3.27), which (3.28) only approximates.

        It is the fine Jacobian with the inner nodes eliminated. The blocked solve does
        that in the cheapest order, and also predicts how the inner nodes move.
        """
        shot.linearise(jacobian, guarded_damping(shot, self.damping))
        jacobian.factor(0)

        def move(omega: float, dz: Array, db: Array) -> Shot:
            return local.solve(shot.moved(omega, dz, db), 1e-3)

        return contracting_step(shot, jacobian, self.line_search, move)


def _coarse_iterates(problem: ControlProblem) -> Iterator[Shot]:
    shot = Shot.along(problem, problem.sweep(problem.zero_weights()))
    steps = FeasibleSteps(shot)
    for shot in staged(shot, steps):  # noqa: B020
        yield shot
    shot = shot.at_gamma(problem.gamma)
    for _ in range(_MAX_COARSE_STEPS):
        yield (shot := steps.step(shot))
        if steps.has_settled(1e-8):
            return


def _interpolated(problem: ControlProblem, coarse: Shot) -> Shot:
    """The coarse unknowns on the fine grid, linear in time between the cuts."""
    hats = np.array(
        [
            np.interp(problem.times, coarse.problem.times, unit)
            for unit in np.eye(len(coarse.z))
        ]
    )
    return Shot(problem, *(np.tensordot(hats.T, v, 1) for v in (coarse.z, coarse.b)))
