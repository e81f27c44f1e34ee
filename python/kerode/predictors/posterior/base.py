"""What the exact posterior and the one on landmarks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kerode._base.algebra import distribute, factor_with_jitter, observe
from kerode._base.checks import Array, require_memory
from kerode._base.native import HoldsNative, core
from kerode.model import Model, by_chunks
from kerode.predictors.posterior.slopes import tangent_slopes

_FEW = 30  # Times fewer rows on one side of a covariance.
Tangents = tuple[Array, Array]  # As from ``Model.tangents``.


class Spread(NamedTuple):
    variance: Array  # Of f, before the model's output scale.
    nearness: Array  # Each query's largest correlation with a point, at most 1.


class Anchors(NamedTuple):
    """The points' paths and covectors, and the factor U of their shifted Θ."""

    states: Array
    covectors: Array
    factor: "core.Cholesky"


@dataclass(frozen=True, eq=False, repr=False)
class Posterior(HoldsNative, ABC):
    """The Laplace approximation around a solved control problem with one output.

    The prior is ``amplitude`` Θ, and the noise's variance is ``amplitude`` λ, with
    λ = ``penalty``. Factors are computed on first use.
    """

    model: Model
    points: Array  # The rows that carry kernels, in the user's units.
    penalty: float
    amplitude: float

    @abstractmethod
    def _shift(self, theta: Array) -> Array:
        """What is added to the diagonal of the points' Θ."""

    @abstractmethod
    def _regained(self, white: Array) -> Array:
        """R with covariance ∝ Θ - ψᵀψ + RᵀR, from ψ = U⁻ᵀ Θ(points, x)."""

    @abstractmethod
    def _retained(self, white: Array) -> Array:
        """(I - B) ψ, where RᵀR = ψᵀ B ψ."""

    @property
    def n_pairs(self) -> int:
        """How many pairs among the last points stand for observed derivatives."""
        return 0

    @property
    def noise_variance(self) -> float:
        return self.amplitude * self.penalty

    def spread(self, x: Array, anchors: Anchors | None = None) -> Spread:
        """Training passes the ``anchors`` that it has just computed."""
        known, rows = anchors or self._anchors, max(2**17 // len(self.points), 256)
        return Spread(*by_chunks(lambda part: self._spread(part, known), x, rows).T)

    def covariance(self, a: Array, b: Array) -> Array:
        """Of f, before the model's output scale, (len(a), len(b))."""
        require_memory(
            2 * len(a) * len(b) + 3 * len(self.points) * (len(a) + len(b)),
            f"A covariance of {len(a):,} × {len(b):,} rows",
            "Ask for fewer rows at a time.",
        )

        def side(x: Array) -> tuple[Tangents, Array, Array]:
            tangents = self.model.tangents(x)
            cross = self._cross(self._anchors, tangents)
            white = self._anchors.factor.whiten(cross)
            return tangents, white, self._regained(white)

        left = side(a)
        if _FEW * len(a) < min(len(b), len(self.points)):  # Spares a solve for each b.
            weights = self._anchors.factor.unwhiten(self._retained(left[1]))
            tangents = self.model.tangents(b)
            explained = weights.T @ self._cross(self._anchors, tangents)
            return self.amplitude * (self._theta(left[0], tangents) - explained)
        right = left if b is a else side(b)
        covariance = self._theta(left[0], right[0])
        covariance -= left[1].T @ right[1]
        covariance += left[2].T @ right[2]
        covariance *= self.amplitude
        return covariance

    def correlation(self, a: Array, b: Array) -> Array:
        left, right = (np.sqrt(self.spread(x).variance) for x in (a, b))
        scales = np.outer(left, right)
        return self.covariance(a, b) / np.where(scales > 0, scales, np.inf)

    def variance_gradient(self, x: Array) -> Array:
        def shares(cross: Array, prior: Array) -> tuple[Array, Array]:
            factor = self._anchors.factor
            kept = factor.unwhiten(self._retained(factor.whiten(cross)))
            return -2 * kept, np.full(len(prior), 2.0)

        return self.amplitude * self._gradient(x, shares)

    def nearness_gradient(self, x: Array) -> Array:
        def shares(cross: Array, prior: Array) -> tuple[Array, Array]:
            nearest = np.arange(len(cross))[:, None] == cross.argmax(axis=0)
            largest = cross.max(axis=0)
            prior = np.where((prior > 0) & (largest < prior), prior, np.inf)
            return nearest / prior, -2 * largest / prior**2

        return self._gradient(x, shares)

    def _gradient(
        self, x: Array, shares: Callable[[Array, Array], tuple[Array, Array]]
    ) -> Array:
        """Of Σ_j s_j Θ(·, point_j) + t Θ(·, x) at x.

        ``shares`` gives s and t from Θ(points, x) and Θ(x, x).
        """
        anchors = self._anchors[:2]

        def of_rows(rows: Array) -> Array:
            own = self.model.tangents(rows)
            s, t = shares(self._cross(self._anchors, own), self._prior(own))
            joined = (np.hstack(pair) for pair in zip(anchors, own, strict=True))
            states, covectors = joined
            weights = np.hstack([distribute(s, self.n_pairs).T, np.diag(t)])
            return tangent_slopes(self.model, rows, states, covectors, weights)

        floats_a_row = len(self.points) * self.model.flow.dimension**2
        return by_chunks(of_rows, x, min(max(2**21 // floats_a_row, 1), 64))

    def _cross(self, anchors: Anchors, columns: Tangents) -> Array:
        return observe(self._theta(anchors[:2], columns), self.n_pairs)

    def _theta(self, rows: Tangents, columns: Tangents) -> Array:
        flow = self.model.flow
        kernel = flow.kernel.native(flow.dimension)
        return core.tangent_gram(kernel, flow.steps, *rows, *columns, False)

    def _prior(self, rows: Tangents) -> Array:
        flow = self.model.flow
        kernel = flow.kernel.native(flow.dimension)
        return core.tangent_diagonal(kernel, flow.steps, *rows)

    def _spread(self, x: Array, anchors: Anchors) -> Array:
        tangents = self.model.tangents(x)
        cross, prior = self._cross(anchors, tangents), self._prior(tangents)
        white = anchors.factor.whiten(cross)
        # Below this, the difference is rounding.
        variance = np.maximum(prior - _squared_lengths(white), 1e-15 * prior)
        variance += _squared_lengths(self._regained(white))
        # A linear kernel has no variance at its origin.
        nearness = cross.max(axis=0) / np.where(prior > 0, prior, np.inf)
        return np.column_stack([self.amplitude * variance, np.minimum(nearness, 1)])

    @cached_property
    def _anchors(self) -> Anchors:
        n, flow = len(self.points), self.model.flow
        require_memory(
            2 * n**2, f"The std of a model of {n:,} rows", "Refit with landmarks."
        )
        kernel = flow.kernel.native(flow.dimension)
        tangents = self.model.tangents(self.points)
        theta = core.tangent_gram(
            kernel, flow.steps, *tangents, *tangents, not self.n_pairs
        )
        if self.n_pairs:
            theta = observe(observe(theta, self.n_pairs).T, self.n_pairs)
        return Anchors(*tangents, factor_with_jitter(theta, self._shift(theta)))


def _squared_lengths(columns: Array) -> Array:
    return np.einsum("ij,ij->j", columns, columns)
