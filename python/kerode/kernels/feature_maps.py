"""Kernels ψ(x)·ψ(x') with finitely many polynomial features."""

from dataclasses import dataclass, field
from math import factorial, log10, prod
from typing import Any

import numpy as np

from kerode._base.checks import Array, as_points, require_count, require_number
from kerode._base.native import core
from kerode._base.polynomials import bounding_box, exponents
from kerode.kernels.base import ScalarKernel


def _monomial_features(
    module: Any, powers: Array, scales: Array
) -> "core.ScalarKernel":
    d = powers.shape[1]
    basis = module.PolynomialBasis(powers, np.zeros(d), np.ones(d), legendre=False)
    return module.feature_map(basis, np.diag(scales))


@dataclass(frozen=True)
class Linear(ScalarKernel):
    """x·x' (1.90), whose fields are linear maps."""

    name = "linear"

    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel":
        return _monomial_features(module, np.eye(dimension), np.ones(dimension))


@dataclass(frozen=True)
class PolynomialKernel(ScalarKernel):
    """(offset + x·x')^degree."""

    name = "polynomial"

    degree: int
    offset: float = 1.0

    def __post_init__(self) -> None:
        require_count("degree", self.degree)
        require_number("offset", self.offset, zero_ok=True)
        if self.degree * log10(1 + self.offset) > 300:
            raise ValueError(
                f"offset={self.offset:g} to the degree={self.degree} overflows. "
                "Lower one of them."
            )

    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel":
        powers = exponents(dimension, self.degree)
        multinomials = []
        for row in powers.astype(int).tolist():
            rest = self.degree - sum(row)
            ways = factorial(self.degree) / prod(map(factorial, [*row, rest]))
            multinomials.append(ways * self.offset**rest)
        return _monomial_features(module, powers, np.sqrt(multinomials))


@dataclass(frozen=True, eq=False)
class ChristoffelDarboux(ScalarKernel):
    """Polynomials up to ``degree``, in L² of the sample ``points`` (1.96)."""

    name = "christoffel-darboux"

    points: Array = field(repr=False)
    degree: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "points", as_points("points", self.points).copy())
        require_count("degree", self.degree)
        self.native(self.points.shape[1])  # Fail now if the sample is too small.

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, ChristoffelDarboux):
            return NotImplemented
        return self.degree == other.degree and np.array_equal(self.points, other.points)

    def __hash__(self) -> int:
        return hash((self.degree, self.points.shape))

    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel":
        n, d = self.points.shape
        if d != dimension:
            raise ValueError(
                f"This ChristoffelDarboux kernel was made from points with {d} "
                f"coordinates, and is used on {dimension}, counting any padding."
            )
        powers, box = exponents(d, self.degree), bounding_box(self.points)
        basis = module.PolynomialBasis(powers, box[0], box[1], legendre=True)
        values = basis.evaluate(self.points, 0)
        _, _, whitening, _ = module.least_squares(
            values, np.zeros((n, 1)), np.full(n, 1 / n), 0.0
        )
        if whitening.shape[1] < len(powers):
            raise ValueError(
                f"points determine only {whitening.shape[1]} of the {len(powers)} "
                f"polynomials of degree={self.degree}. Lower it, or pass more points."
            )
        return module.feature_map(basis, whitening)
