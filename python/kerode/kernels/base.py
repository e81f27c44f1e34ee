"""A kernel is a list of terms, each a scalar kernel times a d × d matrix (1.108)."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import (
    Array,
    as_floats,
    as_points,
    as_rows,
    require_memory,
    require_number,
)
from kerode._base.native import HoldsNative, core


class Term(NamedTuple):
    """``scale * scalar(x, x') * matrix``; no matrix means the identity."""

    scalar: "ScalarKernel"
    scale: float = 1.0
    matrix: Array | None = None


class Kernel(HoldsNative, ABC):
    __array_ufunc__ = None  # So that `matrix * kernel` reaches __rmul__.

    @property
    @abstractmethod
    def terms(self) -> tuple[Term, ...]: ...

    @property
    def is_scalar(self) -> bool:
        """Whether the kernel is a multiple of the identity at every pair of points."""
        return all(term.matrix is None for term in self.terms)

    @property
    def is_continuous(self) -> bool:
        return all(term.scalar.continuous for term in self.terms)

    def gram(self, a: ArrayLike, b: ArrayLike | None = None) -> Array:
        """The (M, N) matrix k(a_i, b_j); of d × d blocks if the kernel has matrices."""
        a = as_points("a", a)
        b = a if b is None else as_points("b", b, a.shape[1])
        block = 1 if self.is_scalar else a.shape[1]
        require_memory(
            len(a) * len(b) * block**2,
            f"A Gram matrix of {len(a):,} × {len(b):,} points",
            "Use apply(), which stores no matrix.",
        )
        return core.gram(self.native(a.shape[1]), a, b, False)

    def apply(self, points: ArrayLike, centers: ArrayLike, weights: ArrayLike) -> Array:
        """Σ_j k(points_i, centers_j) weights_j, in memory linear in the points."""
        points = as_points("points", points)
        centers = as_points("centers", centers, points.shape[1])
        weights = as_rows("weights", weights, len(centers))
        if not self.is_scalar and weights.shape != centers.shape:
            raise ValueError(
                f"A kernel with a matrix needs weights of shape {centers.shape}, a "
                f"vector for each center, got {weights.shape}."
            )
        kernel = self.native(points.shape[1])
        sums = core.velocity(kernel, points, centers, weights.reshape(len(centers), -1))
        return sums.reshape(len(points), *weights.shape[1:])

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            return NotImplemented
        return KernelSum(self.terms + other.terms)

    def __mul__(self, factor: ArrayLike) -> "Kernel":
        """Scale by a positive number or a positive semi-definite d × d matrix."""
        if isinstance(factor, Kernel):
            raise TypeError("Kernels can be added, but not multiplied by each other.")
        array = as_floats("A kernel's factor", factor)
        if array.ndim == 0:
            require_number("A kernel's factor", float(array))
            return KernelSum(
                tuple(t._replace(scale=t.scale * float(array)) for t in self.terms)
            )
        if not self.is_scalar:
            raise ValueError(
                "This kernel already has a matrix. Multiply the matrices first."
            )
        matrix = _as_covariance(array)
        return KernelSum(tuple(term._replace(matrix=matrix) for term in self.terms))

    __rmul__ = __mul__

    def native(self, dimension: int) -> "core.Kernel":
        """The core's form of this kernel. Internal."""
        if dimension not in self._natives:
            self._natives[dimension] = self.build(core, dimension)
        return self._natives[dimension]

    def build(self, module: Any, dimension: int) -> "core.Kernel":
        """The same for any instruction set's module. Internal."""
        for term in self.terms:
            if term.matrix is not None and len(term.matrix) != dimension:
                raise ValueError(
                    f"The kernel's matrix has shape {term.matrix.shape}, but the "
                    f"points have {dimension} coordinates, counting any padding."
                )
        return module.Kernel(
            [
                module.Term(scalar.build_scalar(module, dimension), scale, matrix)
                for scalar, scale, matrix in self.terms
            ]
        )

    @cached_property
    def _natives(self) -> dict[int, "core.Kernel"]:
        return {}


class ScalarKernel(Kernel):
    """One formula k(x, x'). Subclasses are frozen dataclasses of its parameters."""

    name: ClassVar[str]
    continuous: ClassVar[bool] = True

    @property
    def terms(self) -> tuple[Term, ...]:
        return (Term(self),)

    @abstractmethod
    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel": ...


@dataclass(frozen=True, eq=False, repr=False)
class KernelSum(Kernel):
    parts: tuple[Term, ...]

    @property
    def terms(self) -> tuple[Term, ...]:
        return self.parts

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Kernel):
            return NotImplemented
        return len(self.parts) == len(other.terms) and all(
            a[:2] == b[:2] and np.array_equal(a.matrix, b.matrix)  # type: ignore[arg-type]
            for a, b in zip(self.parts, other.terms, strict=True)
        )

    def __hash__(self) -> int:
        return hash(self.parts[0].scalar)  # 1 * k equals k, so it must hash alike.

    def __repr__(self) -> str:
        return " + ".join(
            ("" if scale == 1 else f"{scale:g} * ")
            + ("" if matrix is None else f"{matrix.tolist()} * ")
            + repr(scalar)
            for scalar, scale, matrix in self.parts
        )


def _as_covariance(matrix: Array) -> Array:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.size == 0:
        raise ValueError(
            f"A kernel's factor must be a number or a square matrix, got shape "
            f"{matrix.shape}. For a weight on each direction, use np.diag."
        )
    slack = 1e-12 * np.abs(matrix).max()
    if not (
        0 < slack < np.inf
        and np.abs(matrix - matrix.T).max() <= slack
        and np.linalg.eigvalsh(matrix)[0] >= -slack
    ):
        raise ValueError(
            "A kernel's matrix must be finite, non-zero, symmetric and positive "
            "semi-definite. B @ B.T is, for any B."
        )
    return (matrix + matrix.T) / 2
