"""What the exact posterior and the one on landmarks have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kerode._algebra import factor_with_jitter
from kerode._checks import Array, require_memory
from kerode._native import HoldsNative, core
from kerode.model import Model, by_chunks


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

    @property
    def noise_variance(self) -> float:
        return self.amplitude * self.penalty

    def spread(self, x: Array, anchors: Anchors | None = None) -> Spread:
        """Training passes the ``anchors`` that it has just computed."""
        known, rows = anchors or self._anchors, max(2**21 // len(self.points), 64)
        return Spread(*by_chunks(lambda part: self._spread(part, known), x, rows).T)

    def _spread(self, x: Array, anchors: Anchors) -> Array:
        flow, tangents = self.model.flow, self.model.tangents(x)
        kernel = flow.kernel.native(flow.dimension)
        cross = core.tangent_gram(kernel, flow.steps, *anchors[:2], *tangents, False)
        prior = core.tangent_diagonal(kernel, flow.steps, *tangents)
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
        theta = core.tangent_gram(kernel, flow.steps, *tangents, *tangents, True)
        return Anchors(*tangents, factor_with_jitter(theta, self._shift(theta)))


def _squared_lengths(columns: Array) -> Array:
    return np.einsum("ij,ij->j", columns, columns)
