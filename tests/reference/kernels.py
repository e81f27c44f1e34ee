"""Scalar kernels as dense tensors on all pairs. Values accept complex points."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Legendre, Polynomial
from numpy.polynomial.polynomial import polyder, polyval


class PolynomialBasis(NamedTuple):
    exponents: np.ndarray
    center: np.ndarray
    half_width: np.ndarray
    legendre: bool

    def evaluate(self, points, order):
        d = points.shape[1]
        factors = [
            [self._factor(points, axis, r) for r in range(order + 1)]
            for axis in range(d)
        ]
        return np.hstack([
            np.prod([factors[axis][axes.count(axis)] for axis in range(d)], axis=0)
            for axes in itertools.product(range(d), repeat=order)
        ])  # fmt: skip

    def _factor(self, points, axis, order):
        degrees = self.exponents[:, axis].astype(int)
        t = (points[:, axis] - self.center[axis]) / self.half_width[axis]
        family = [
            np.sqrt(2 * n + 1) * Legendre.basis(n)
            if self.legendre
            else Polynomial.basis(n)
            for n in range(degrees.max() + 1)
        ]
        table = np.column_stack([member.deriv(order)(t) for member in family])
        return table[:, degrees] / self.half_width[axis] ** order


class ScalarKernel:
    """value (M, N); first (M, N, d); second and mixed (M, N, d, d)."""


class _Radial(ScalarKernel):
    def __init__(self, profile: Callable):
        self.profile = profile

    def _jet(self, x, c):
        offsets = x[:, None] - c
        return offsets, *self.profile((offsets**2).sum(axis=2))

    def value(self, x, c):
        return self._jet(x, c)[1]

    def first(self, x, c):
        offsets, _, slope, _ = self._jet(x, c)
        return 2 * slope[..., None] * offsets

    def second(self, x, c):
        offsets, _, slope, curvature = self._jet(x, c)
        outer = np.einsum("ij,ija,ijb->ijab", curvature, offsets, offsets)
        return 4 * outer + 2 * np.multiply.outer(slope, np.eye(x.shape[1]))

    def mixed(self, x, c):
        return -self.second(x, c)


def gaussian(rate):
    return _Radial(lambda s: [(-rate) ** n * np.exp(-rate * s) for n in range(3)])


def matern52(rate):
    def profile(s):
        t = np.sqrt(10 * rate * s)
        factors = 1 + t + t**2 / 3, -5 / 3 * rate * (1 + t), 25 / 3 * rate**2
        return [factor * np.exp(-t) for factor in factors]

    return _Radial(profile)


def nugget(radius):
    return _Radial(lambda s: [1.0 * (s.real <= radius**2), 0 * s, 0 * s])


def tabulated(unit, pieces):
    edges = (2.0 ** np.arange(100)[:, None] * (1 + np.arange(32) / 32)).ravel()

    def profile(s):
        u = 1 + s / unit
        u = np.where(u.real < edges[len(pieces) - 1], u, edges[len(pieces) - 1])
        row = np.searchsorted(edges, u.real, side="right") - 1
        t, series = (
            u - (edges[row] + edges[row + 1]) / 2,
            np.moveaxis(pieces[row], -1, 0),
        )
        return [polyval(t, polyder(series, n, 1 / unit), False) for n in range(3)]

    return _Radial(profile)


class _FeatureMap(ScalarKernel):
    def __init__(self, basis, mixing):
        self.basis, self.mixing = basis, mixing

    def _features(self, z, order):
        shape = len(z), *[z.shape[1]] * order, -1
        return self.basis.evaluate(z, order).reshape(shape) @ self.mixing

    def value(self, x, c):
        return self._features(x, 0) @ self._features(c, 0).T

    def first(self, x, c):
        return np.einsum("iaf,jf->ija", self._features(x, 1), self._features(c, 0))

    def second(self, x, c):
        return np.einsum("iabf,jf->ijab", self._features(x, 2), self._features(c, 0))

    def mixed(self, x, c):
        return np.einsum("iaf,jbf->ijab", self._features(x, 1), self._features(c, 1))


feature_map = _FeatureMap


class Term(NamedTuple):
    scalar: ScalarKernel
    scale: float
    matrix: np.ndarray | None

    def block(self, d):
        return self.scale * (np.eye(d) if self.matrix is None else self.matrix)


class Kernel(NamedTuple):
    terms: list[Term]

    @property
    def is_scalar(self):
        return all(term.matrix is None for term in self.terms)

    def contract(self, subscripts, tensor, x, c, *operands):
        """Sum over the terms of einsum(a scalar kernel's tensor, its matrix, ...)."""
        return sum(
            np.einsum(
                subscripts,
                getattr(term.scalar, tensor)(x, c),
                term.block(x.shape[1]),
                *operands,
                optimize=True,
            )
            for term in self.terms
        )
