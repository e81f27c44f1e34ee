"""The boundary value problems (3.10) on the coarse intervals, solved all at once."""

import numpy as np
from numpy.typing import NDArray

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.solvers.control.shooting import Shot, norm

_MAX_STEPS = 20
_MAX_HALVINGS = 8


class LocalProblems:
    """With z and b held at the nodes ``cuts``, each interval is a problem of its own.

    Once they are solved, the fine residual vanishes except at the cuts, where it is the
    coarse one (3.27). Each Newton step below is one parallel call for all intervals.
    """

    def __init__(self, cuts: NDArray[np.int_]) -> None:
        self.cuts = cuts
        self._inner = np.ones(cuts[-1] + 1)
        self._inner[cuts] = 0
        self._jacobian = core.ShootingJacobian()

    def solve(self, shot: Shot, accuracy: float) -> Shot:
        """Solve them to ``accuracy`` times the coarse residual, if they allow it."""
        errors, stale = self._errors(shot), True
        for _ in range(_MAX_STEPS):
            coarse = np.hypot(norm(shot.fz[self.cuts]), norm(shot.fb[self.cuts[:-1]]))
            floor = 1e-14 * np.hypot(norm(shot.z), norm(shot.b))
            if not norm(errors) > max(accuracy * coarse, floor):
                break
            fresh = stale
            if fresh:
                shot.linearise(self._jacobian)
                self._jacobian.factor_between(self.cuts.tolist())
            before = norm(errors)
            shot, errors = self._step(shot, errors)
            # The factors serve again for as long as the errors fall fast.
            stale = not norm(errors) < 0.25 * before
            if fresh and not norm(errors) < 0.9 * before:
                break
        return shot

    def _step(self, shot: Shot, errors: Array) -> tuple[Shot, Array]:
        """A Newton step, which each interval halves until its own error falls."""
        dz, db = map(np.nan_to_num, self._jacobian.solve(shot.fz, shot.fb, 0))
        omega = np.ones(len(errors))
        for halvings in range(_MAX_HALVINGS + 1):
            by_node = np.append(np.repeat(omega, np.diff(self.cuts)), 0.0)
            moved = shot.moved(by_node[:, None, None], dz, db)
            moved.fit = shot.fit  # The last node is a cut.
            new_errors = self._errors(moved)
            worse = ~(new_errors <= np.maximum(errors, 1e-3 * errors.max()))
            if not worse.any():
                break
            omega[worse] *= 0.5 if halvings < _MAX_HALVINGS - 1 else 0.0
        return moved, new_errors

    def _errors(self, shot: Shot) -> Array:
        """The norm of each interval's residual."""
        squares = np.einsum("lnd,lnd->l", shot.fz, shot.fz)
        squares += np.einsum("lnd,lnd->l", shot.fb, shot.fb)
        return np.sqrt(np.add.reduceat(self._inner * squares, self.cuts[:-1]))
