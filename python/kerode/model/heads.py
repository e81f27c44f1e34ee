"""Heads: the simple function f that reads the warped points.

A head is a fixed linear term plus a basis whose coefficients are fitted.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from kerode._base.checks import Array, require_count, require_memory, require_number
from kerode._base.native import HoldsNative, core
from kerode._base.polynomials import bounding_box, exponents


class Head(ABC):
    """Subclass this for a head of your own; ``basis`` is all that it needs."""

    ridge: float = 0.0  # η, the penalty on the coefficients in (2.27)

    @abstractmethod
    def basis(self, z: Array, order: int = 0) -> Array:
        """The m basis functions at z, or their derivatives.

        Shapes are (N, m), (N, d, m) and (N, d, d, m) for order 0, 1 and 2.
        """

    def fixed_slope(self, dimension: int, n_outputs: int) -> Array | None:
        """The (d, q) matrix of a linear term that is not fitted, if there is one."""
        return None

    def affine_slope(self, dimension: int, n_outputs: int) -> Array | None:
        """The fixed slope, if a constant is all that is fitted beside it. Internal."""
        return None

    def adapted(self, points: Array) -> Self:
        """This head, made ready for a problem that starts at ``points``."""
        return self

    def padded(self, x: Array, y: Array, pad: int) -> Self:
        """This head, for the targets y and ``pad`` zeros beside x. Internal."""
        return self

    def values(self, z: Array, coefficients: Array) -> Array:
        """f(z), (N, q)."""
        values = self.basis(z) @ coefficients
        fixed = self.fixed_slope(z.shape[1], coefficients.shape[1])
        return values if fixed is None else values + z @ fixed

    def slopes(self, z: Array, coefficients: Array) -> Array:
        """∇f(z), (N, d, q)."""
        (n, d), (m, q) = z.shape, coefficients.shape
        slopes = (self.basis(z, 1).reshape(-1, m) @ coefficients).reshape(n, d, q)
        fixed = self.fixed_slope(d, q)
        return slopes if fixed is None else slopes + fixed


@dataclass(frozen=True)
class Polynomial(Head, HoldsNative):
    """Polynomials of total degree ``degree``; with ``axes``, linear in the other axes.

    The basis is Legendre's, orthonormal on ``box``, which a problem sets to the
    bounding box of its inputs. The choice of basis matters only to ``ridge``.

    Padded coordinates are read with the fixed slopes ``lift``, (pad, q). Fitted ones
    would start at zero, and then grow without bound to spare the flow its penalty.
    """

    degree: int = 1
    axes: Sequence[int] | None = None
    ridge: float = 0.0
    box: Array | None = field(default=None, repr=False, compare=False, kw_only=True)
    lift: Array | None = field(default=None, repr=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        require_count("degree", self.degree, minimum=0)
        require_number("ridge", self.ridge, zero_ok=True)
        if self.axes is not None:
            axes = np.asarray(self.axes)
            if axes.ndim != 1 or axes.dtype.kind not in "iu":
                raise ValueError(
                    f"axes must be a list of column numbers such as [-1], "
                    f"got {self.axes!r}."
                )
            object.__setattr__(self, "axes", tuple(axes.tolist()))

    def adapted(self, points: Array) -> Self:
        n, d = points.shape
        require_memory(
            3 * n * (d + 1) * len(self.exponents(d)),
            f"A head of degree={self.degree} on {n:,} rows",
            "Lower the degree, or keep it to a few axes.",
        )
        if self.box is not None and self.box.shape == (2, d):
            return self
        return replace(self, box=bounding_box(points), lift=None)

    def padded(self, x: Array, y: Array, pad: int) -> Self:
        if pad == 0:
            return self if self.lift is None else replace(self, lift=None)
        # A move across the range of x lifts an output across its own.
        slopes = np.where(np.ptp(y, axis=0) > 0, np.ptp(y, axis=0), 1.0)
        slopes /= np.ptp(x, axis=0).max() or 1.0
        read = np.arange(pad)[:, None] == np.arange(len(slopes)) % pad
        return replace(self, lift=read * slopes)

    def fixed_slope(self, dimension: int, n_outputs: int) -> Array | None:
        if self.lift is None:
            return None
        return np.vstack([np.zeros((dimension - len(self.lift), n_outputs)), self.lift])

    def exponents(self, dimension: int) -> Array:
        """The degree of each basis function along each axis, (m, d)."""
        pad = 0 if self.lift is None else len(self.lift)
        return np.pad(self._input_exponents(dimension - pad), [(0, 0), (0, pad)])

    def _input_exponents(self, dimension: int) -> Array:
        if self.axes is None:
            return exponents(dimension, self.degree)
        if not all(-dimension <= axis < dimension for axis in self.axes):
            raise ValueError(
                f"axes={list(self.axes)} names a column that points with {dimension} "
                f"coordinates lack. Use numbers from {-dimension} to {dimension - 1}."
            )
        return exponents(
            dimension, self.degree, sorted({a % dimension for a in self.axes})
        )

    def basis(self, z: Array, order: int = 0) -> Array:
        n, d = z.shape
        return self.native(d).evaluate(z, order).reshape(n, *(d,) * order, -1)

    def native(self, d: int) -> "core.PolynomialBasis":
        """The core's form of the basis in d dimensions. Internal."""
        if d not in self._natives:
            box = np.outer([0.0, 1.0], np.ones(d)) if self.box is None else self.box
            self._natives[d] = core.PolynomialBasis(
                self.exponents(d), box[0], box[1], True
            )
        return self._natives[d]

    @cached_property
    def _natives(self) -> dict[int, "core.PolynomialBasis"]:
        return {}


@dataclass(frozen=True)
class PaddedReadout(Head):
    """``scale`` times the last coordinate, one for each output, plus a fitted constant.

    Use it with ``pad=n_outputs``. A large scale leaves the flow nearly still, so that
    the model is kernel ridge regression; a small one makes it warp.
    """

    scale: float = 1.0

    def __post_init__(self) -> None:
        require_number("scale", self.scale)

    def basis(self, z: Array, order: int = 0) -> Array:
        n, d = z.shape
        return np.full((n, *(d,) * order, 1), float(order == 0))

    def fixed_slope(self, dimension: int, n_outputs: int) -> Array:
        if n_outputs > dimension:
            raise ValueError(
                f"PaddedReadout reads one coordinate for each of the {n_outputs} "
                f"outputs, but points have {dimension}. Pass pad={n_outputs}."
            )
        return self.scale * np.eye(dimension, n_outputs, n_outputs - dimension)

    def affine_slope(self, dimension: int, n_outputs: int) -> Array:
        return self.fixed_slope(dimension, n_outputs)

    def slopes(self, z: Array, coefficients: Array) -> Array:
        slope = self.fixed_slope(z.shape[1], coefficients.shape[1])
        return np.repeat(slope[None], len(z), axis=0)


@dataclass(frozen=True)
class Identity(Head):
    """The warp itself is the prediction: y holds the points that x should reach.

    Nothing is fitted. With padding, the leading coordinates are read.
    """

    def basis(self, z: Array, order: int = 0) -> Array:
        n, d = z.shape
        return np.zeros((n, *(d,) * order, 1))  # The core takes no empty basis.

    def padded(self, x: Array, y: Array, pad: int) -> Self:
        if not x.shape[1] <= y.shape[1] <= x.shape[1] + pad:
            raise ValueError(
                f"Identity needs a point of y for each point of x, with its "
                f"{x.shape[1]} coordinates, but y has {y.shape[1]}. To fit values, use "
                "Polynomial; to reach more coordinates, pass pad."
            )
        return self

    def fixed_slope(self, dimension: int, n_outputs: int) -> Array:
        return np.eye(dimension, n_outputs)


# The names that saved files and sweeps use.
HEADS: dict[str, type[Head]] = {
    "polynomial": Polynomial,
    "padded": PaddedReadout,
    "identity": Identity,
}
