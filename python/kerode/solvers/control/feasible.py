"""Damped Newton steps that keep the dynamics satisfied, and the staging of γ."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from kerode._base.native import core
from kerode.errors import NotPositiveDefinite, Stall
from kerode.solvers.control.shooting import Shot

_MAX_TRIALS = 60
STEPS_PER_STAGE = 10
_PATIENCE = 20  # Steps that change neither the objective nor the residual.
_FLAT = 1e-4  # Negative curvature that counts as none, relative to the penalty's.
_REMEDY = "a larger gamma, or a larger rate of the kernel, is better conditioned"


class FeasibleSteps:
    """A trust region in the damping ρ. The core's feasible_newton.hpp has the step."""

    def __init__(self, shot: Shot) -> None:
        self._newton = core.FeasibleNewton()
        self._rho = _sensitivity(shot) / shot.problem.gamma
        self._gain = np.inf  # The last step's predicted decrease, over the objective.
        self._least_residual, self._idle = np.inf, 0

    def step(self, shot: Shot) -> Shot:
        """A better shot than this one, which must obey the dynamics."""
        self._require_progress(shot)
        problem = shot.problem
        self._linearise(shot)
        for _ in range(_MAX_TRIALS):
            with suppress(NotPositiveDefinite):
                *sweep, decrease = self._newton.trial(problem.native_kernel, self._rho)
                trajectory = problem.trajectory(*sweep)
                predicted = problem.gamma * decrease
                actual = shot.objective - trajectory.objective(problem.gamma)
                unmeasurable = max(predicted, -actual / 100) <= shot.rounding
                quality = np.divide(actual, predicted)
                if np.isfinite(actual) and (unmeasurable or quality > 1e-4):
                    good = unmeasurable or quality > 0.75
                    self._rho *= 0.1 if good else 0.5 if quality > 0.25 else 2
                    self._gain = np.divide(predicted, abs(shot.objective))
                    self._idle = self._idle + 1 if unmeasurable else 0
                    return Shot.along(problem, trajectory)
            self._rho = max(4 * self._rho, 1e-8)
        raise Stall(f"no damping improves on {shot.objective:.3e}; {_REMEDY}")

    def has_settled(self, gain: float = 1e-3) -> bool:
        """Whether the last step gained little although the damping left it free."""
        return self._gain < gain and self._rho < 1

    def is_minimum(self, shot: Shot) -> bool:
        """Whether the objective is convex at this stationary point."""
        self._linearise(shot)
        try:
            self._newton.trial(shot.problem.native_kernel, _FLAT)
        except NotPositiveDefinite:
            return False
        return True

    def _linearise(self, shot: Shot) -> None:
        problem = shot.problem
        self._newton.linearise(
            problem.native_kernel, problem.steps, shot.z, shot.b, shot.fb,
            shot.curvature(),
        )  # fmt: skip

    def _require_progress(self, shot: Shot) -> None:
        if self._idle == 0 or shot.residual < self._least_residual / 2:
            self._least_residual, self._idle = shot.residual, 0
        if self._idle >= _PATIENCE:
            raise Stall(
                "the objective has stopped changing, and rounding holds the residual "
                f"at {shot.residual:.1e}; {_REMEDY}"
            )


def _sensitivity(shot: Shot) -> float:
    """The mean of |∇f|², which sets the scale of the loss's curvature."""
    return float(np.sum(shot.fit.slopes() ** 2) / shot.problem.n_points) or 1.0


def penalties(shot: Shot) -> list[float]:
    """γ times powers of 10, downwards from a penalty under which little moves."""
    gamma = shot.problem.gamma
    count = np.clip(np.log10(0.01 * _sensitivity(shot) / gamma), 0, 16)
    return [gamma * 10.0**k for k in range(int(np.nan_to_num(count)), 0, -1)]


def staged(shot: Shot, steps: FeasibleSteps) -> Iterator[Shot]:
    """A few steps at each larger penalty, which leads to lower minima."""
    for gamma in penalties(shot):
        shot = shot.at_gamma(gamma)
        for _ in range(STEPS_PER_STAGE):
            try:
                shot = steps.step(shot)
            except Stall:
                break
            yield shot
            if steps.has_settled():
                break
