"""The head fitted by Newton's method, for any loss but the squared one."""

import numpy as np

from kerode._base.checks import Array
from kerode.losses import Loss, Squared
from kerode.model.heads import Head
from kerode.problems.head_fit import HeadFit, Squares

_MAX_STEPS = 200
_REACH = 10.0  # How many times y's spread a row may ask its prediction to move.


def fit_head(head: Head, z: Array, y: Array, row_weights: Array, loss: Loss) -> HeadFit:
    if type(loss) is Squared:  # A subclass may have another formula.
        return HeadFit(head, z, y, row_weights)
    return NewtonFit(head, z, y, row_weights, loss)


class NewtonFit(HeadFit):
    """Φ = (Σ_i w_i ℓ(f_i, y_i) + η |c|² / 2) / N at the best c.

    Least squares gives the start, and a basis U = V F that is orthonormal on the rows,
    in which the Hessian is no worse conditioned than the loss's curvatures.
    """

    def __init__(
        self, head: Head, points: Array, y: Array, row_weights: Array, loss: Loss
    ) -> None:
        super().__init__(head, points, y, row_weights)
        self._loss, self._y = loss, y
        self.ridge = head.ridge or loss.default_ridge * self.total_weight
        self._shares = (row_weights / self.total_weight)[:, None]
        self._frame = np.sqrt(self.total_weight) * self._whitening
        self._unit = self.basis @ self._frame
        self._ridge_hessian = (
            self.ridge / self.total_weight * self._frame.T @ self._frame
        )
        self._fixed = head.values(points, np.zeros_like(self.coefficients))
        self._spread = float(y.std()) or 1.0
        with np.errstate(all="ignore"):  # A trial may overflow, and is then rejected.
            self.coefficients, self.loss = self._minimise(self.coefficients)
        self._values = self._predict(self.coefficients)
        self.residuals = self._values - y

    def loads(self) -> Array:
        return self._shares * self._loss.slope(self._values, self._y)

    def curvatures(self) -> Array:
        return self._loss.curvature(self._values, self._y)

    def as_squares(self) -> Squares:
        """Curvatures are raised where the loss is nearly linear, or concave."""
        slopes, curvatures = self._loss.slope(self._values, self._y), self.curvatures()
        curvatures = np.maximum(curvatures, np.abs(slopes) / (_REACH * self._spread))
        curvatures = np.maximum(curvatures, 1e-12 * (curvatures.max() or 1.0))
        residuals = slopes / curvatures
        misfits = slopes * residuals / 2 - self._loss.value(self._values, self._y)
        return Squares(
            self.row_weights[:, None] * curvatures,
            residuals - self.residuals,
            float(np.sum(self._shares * misfits)),
        )

    def _whiten(self, mixed: Array) -> Array:
        sizes, axes = self._decomposed_hessian(self._values)
        kept = sizes > 1e-13 * sizes.max(initial=0)
        roots = np.where(kept, sizes, np.inf) ** -0.5
        return np.einsum("ndqm,qmr->ndqr", mixed, self._frame @ (axes * roots[:, None]))

    def _predict(self, c: Array) -> Array:
        return self.basis @ c + self._fixed

    def _value(self, c: Array) -> float:
        misfit = np.sum(self._shares * self._loss.value(self._predict(c), self._y))
        return float(misfit + self.ridge * np.vdot(c, c) / (2 * self.total_weight))

    def _decomposed_hessian(self, values: Array) -> tuple[Array, Array]:
        """The eigenvalues (q, r) and vectors (q, r, r) of each output's, in U."""
        weights = self._shares * self._loss.curvature(values, self._y)
        hessians = (weights.T[:, None, :] * self._unit.T) @ self._unit
        hessians += self._ridge_hessian
        return np.linalg.eigh(np.where(np.isfinite(hessians), hessians, 0.0))

    def _minimise(self, c: Array) -> tuple[Array, float]:
        """Newton's steps, damped by |gradient| / radius so that none is longer."""
        value, radius = self._value(c), _REACH * self._spread
        # The fit to y itself is a poor start behind a link such as exp.
        if (at_zero := self._value(0 * c)) < value or not np.isfinite(value):
            c, value = 0 * c, at_zero
        for _ in range(_MAX_STEPS if np.isfinite(value) else 0):
            values = self._predict(c)
            loads = self._shares * self._loss.slope(values, self._y)
            pull = self.basis.T @ loads + self.ridge / self.total_weight * c
            sizes, axes = self._decomposed_hessian(values)
            slopes = np.einsum("qrs,rq->qs", axes, self._frame.T @ pull)
            if not 0 < (norm := np.linalg.norm(slopes)) < np.inf:
                break
            steps = slopes / (np.abs(sizes) + norm / radius)
            moved = c - self._frame @ np.einsum("qrs,qs->rq", axes, steps)
            trial = self._value(moved)
            # A gain that the value cannot show still doubles the digits of c.
            if np.vdot(slopes, steps) <= 1e-14 * abs(value):
                return (moved, trial) if np.isfinite(trial) else (c, value)
            if trial < value:
                c, value, radius = moved, trial, 4 * radius
            else:
                radius = float(np.linalg.norm(steps)) / 4
        return c, value
