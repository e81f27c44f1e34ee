"""The posterior of a model with kernels on a few of its rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerode._base.algebra import LANDMARK_JITTER, factor_with_jitter
from kerode._base.checks import Array
from kerode._base.native import core
from kerode.predictors.posterior.base import Posterior


@dataclass(frozen=True, eq=False, repr=False)
class LandmarkPosterior(Posterior):
    """var f(x) = amplitude (Θ(x, x) - |ψ|² + λ ψᵀ (information + λ)⁻¹ ψ).

    ψ are the landmarks' tangent functions, made orthonormal.
    """

    information: Array  # Σ_i w_i ψ(x_i) ψ(x_i)ᵀ over all rows; its upper triangle.

    def _shift(self, theta: Array) -> Array:
        return LANDMARK_JITTER * theta.diagonal()

    def _regained(self, white: Array) -> Array:
        return np.sqrt(self.penalty) * self._information_factor.whiten(white)

    def _retained(self, white: Array) -> Array:
        return white - self.penalty * self._information_factor.solve(white)

    @cached_property
    def _information_factor(self) -> "core.Cholesky":
        shift = np.full(len(self.points), self.penalty)
        return factor_with_jitter(self.information, shift)
