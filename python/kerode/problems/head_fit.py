"""The loss Φ(z) with the head's coefficients solved out, and its derivatives."""

from typing import NamedTuple

import numpy as np

from kerode._base.algebra import observe
from kerode._base.checks import Array
from kerode._base.native import core
from kerode.model.heads import Head


class Squares(NamedTuple):
    """Σ weights (f - y + offsets)² / 2N is Φ + ``excess`` here, with Φ's gradient."""

    weights: Array  # (N, q), positive
    offsets: Array | float = 0.0
    excess: float = 0.0


class HeadFit:
    """Φ = (Σ_i w_i |e_i|² + η |c|²) / 2N at the best c (2.29); e = f(z) - y, N = Σ w.

    ``points`` are (N, d) and ``y`` is (N, q). Non-finite points give a NaN loss.
    With fewer y, the last are differences, which only Gauss-Newton can fit.
    """

    def __init__(self, head: Head, points: Array, y: Array, row_weights: Array) -> None:
        self.head, self.points, self.row_weights = head, points, row_weights
        self.total_weight, self.ridge = float(row_weights.sum()), head.ridge
        fixed = head.fixed_slope(points.shape[1], y.shape[1])
        n_pairs = len(points) - len(y)
        self.basis = observe(head.basis(points), n_pairs)
        self.coefficients, self.residuals, self._whitening, misfit = core.least_squares(
            self.basis,
            y if fixed is None else y - observe(points @ fixed, n_pairs),
            row_weights,
            head.ridge,
        )
        self.loss = misfit / (2 * self.total_weight)

    def slopes(self) -> Array:
        """∇f at the points, (N, d, q)."""
        return self.head.slopes(self.points, self.coefficients)

    def loads(self) -> Array:
        """∂Φ/∂f = w e / N, (N, q)."""
        return self.residuals * (self.row_weights / self.total_weight)[:, None]

    def curvatures(self) -> Array:
        """The loss's second derivative in f, (N, q)."""
        return np.ones_like(self.residuals)

    def as_squares(self) -> Squares:
        """The least-squares problem that models the loss near this fit."""
        return Squares(
            self.row_weights[:, None].repeat(self.residuals.shape[1], axis=1)
        )

    def gradient(self) -> Array:
        """∇Φ, (N, d). The coefficients are optimal, so they add no term."""
        return np.einsum("ndq,nq->nd", self.slopes(), self.loads())

    def hessian_parts(self) -> tuple[Array, Array]:
        """Blocks (N, d, d) and C (N d, r) with ∇²Φ = blockdiag(blocks) - C Cᵀ.

        C Cᵀ is what re-solving the coefficients takes off; without it Newton stalls.
        """
        n, d = self.points.shape
        share = (self.row_weights / self.total_weight)[:, None] * self.curvatures()
        slopes, loads = self.slopes(), self.loads()
        stiff = share[:, None] * slopes
        curvature = self.head.basis(self.points, 2) @ self.coefficients
        blocks = stiff @ slopes.transpose(0, 2, 1)
        blocks += np.einsum("nabq,nq->nab", curvature, loads)
        # ∂²Φ/∂z∂c, (N, d, q, m)
        mixed = stiff[..., None] * self.basis[:, None, None, :]
        mixed += (
            loads[:, None, :, None] * self.head.basis(self.points, 1)[:, :, None, :]
        )
        return blocks, self._whiten(mixed).reshape(n * d, -1)

    def _whiten(self, mixed: Array) -> Array:
        """Multiply by a root of the inverse of ∂²Φ/∂c²."""
        whitened = mixed.reshape(-1, mixed.shape[-1]) @ self._whitening
        return np.sqrt(self.total_weight) * whitened

    def hessian(self) -> Array:
        """∇²Φ, (N d, N d), with each point's coordinates adjacent."""
        return core.projected_hessian(*self.hessian_parts())
