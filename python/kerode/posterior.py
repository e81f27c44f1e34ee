"""Uncertainty: the Gaussian process whose kernel is a model's tangent kernel."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerode._checks import Array, require_memory
from kerode._native import HoldsNative, core
from kerode.errors import NotPositiveDefinite
from kerode.model import Model, by_chunks

LANDMARK_JITTER = 1e-10


def factor_with_jitter(theta: Array, shift: Array) -> "core.Cholesky":
    """Factor Θ + diag(shift), raising a shift that rounding has swallowed."""
    for _ in range(20):
        try:
            return core.Cholesky(theta, shift)
        except NotPositiveDefinite:
            shift = 4 * shift + 1e-16 * theta.diagonal()
    return core.Cholesky(theta, shift)


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(HoldsNative):
    """The Laplace approximation around a solved control problem with one output.

    Trained on all ``points``, with λ = ``penalty``, the variance of f is

        amplitude (Θ(x, x) - Θ(x, X) (Θ + λ/w)⁻¹ Θ(X, x)).

    With landmarks, ``points`` are the landmarks, ψ are their tangent functions made
    orthonormal, ``information`` is Σ_i w_i ψ(x_i) ψ(x_i)ᵀ over all rows, and it is

        amplitude (Θ(x, x) - |ψ|² + λ ψᵀ (information + λ)⁻¹ ψ).

    The noise's variance is amplitude λ. Factors are computed on first use.
    """

    model: Model
    points: Array
    row_weights: Array
    penalty: float
    amplitude: float
    information: Array | None = None
    # A warp is sure of itself far from the data, so there this one sets a floor.
    unwarped: "Posterior | None" = None

    @property
    def noise_std(self) -> float:
        return self.model.output_scale * float(np.sqrt(self.amplitude * self.penalty))

    def std(self, x: Array, *, include_noise: bool) -> Array:
        rows = max(2**21 // len(self.points), 64)
        std = self.model.output_scale * np.sqrt(by_chunks(self._floored, x, rows))
        return np.hypot(std, self.noise_std) if include_noise else std

    def adopt(self, states: Array, covectors: Array, factor: "core.Cholesky") -> None:
        """Use what training has just computed, until ``release``."""
        vars(self).update(_tangents=(states, covectors), _factor=factor)

    def release(self) -> None:
        """Forget the factors. Recomputed ones give the same bits as a loaded file."""
        for name in ("_tangents", "_factor", "_information_factor"):
            vars(self).pop(name, None)

    def _floored(self, x: Array) -> Array:
        variance, _ = self._variance(x)
        if self.unwarped is None:
            return variance
        floor, nearness = self.unwarped._variance(x)
        return np.maximum(variance, floor * (1 - nearness) ** 8)

    def _variance(self, x: Array) -> tuple[Array, Array]:
        """The variance of f, and each row's largest correlation with the data."""
        flow, tangents = self.model.flow, self.model.tangents(x)
        kernel = flow.kernel.native(flow.dimension)
        cross = core.tangent_gram(kernel, flow.steps, *self._tangents, *tangents, False)
        prior = core.tangent_diagonal(kernel, flow.steps, *tangents)
        white = self._factor.whiten(cross)
        # Below this, the difference is rounding.
        variance = np.maximum(
            prior - np.einsum("ij,ij->j", white, white), 1e-15 * prior
        )
        if self.information is not None:
            inner = self._information_factor.whiten(white)
            variance += self.penalty * np.einsum("ij,ij->j", inner, inner)
        # A linear kernel has no variance at its origin.
        nearness = cross.max(axis=0) / np.where(prior > 0, prior, np.inf)
        return self.amplitude * variance, np.minimum(nearness, 1)

    @cached_property
    def _tangents(self) -> tuple[Array, Array]:
        return self.model.tangents(self.points)

    @cached_property
    def _factor(self) -> "core.Cholesky":
        n, flow = len(self.points), self.model.flow
        require_memory(
            2 * n**2, f"The std of a model of {n:,} rows", "Refit with landmarks."
        )
        kernel = flow.kernel.native(flow.dimension)
        theta = core.tangent_gram(
            kernel, flow.steps, *self._tangents, *self._tangents, True
        )
        if self.information is None:
            return factor_with_jitter(theta, self.penalty / self.row_weights)
        return factor_with_jitter(theta, LANDMARK_JITTER * theta.diagonal())

    @cached_property
    def _information_factor(self) -> "core.Cholesky":
        assert self.information is not None
        return factor_with_jitter(
            self.information, np.full(len(self.points), self.penalty)
        )
