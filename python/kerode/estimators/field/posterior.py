"""A fitted field, and its mean and doubt at any points."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.estimators.field.correlation import Correlation
from kerode.estimators.field.front import Front
from kerode.estimators.field.mesh import Mesh, paired
from kerode.estimators.field.modes import Modes
from kerode.estimators.field.span import Span
from kerode.model import by_chunks

_CELLS_AT_ONCE = 2**15


@dataclass(frozen=True, eq=False)
class Field:
    """The sum of the parts that are there."""

    front: Front | None
    modes: Modes | None
    correlation: Correlation
    span: Span | None = None

    @property
    def mesh(self) -> Mesh:
        """That of the modes. Along a scaled span, it holds shares of the way."""
        return self.correlation.mesh

    @cached_property
    def extent(self) -> tuple[float, float]:
        """Of a curve's places. Beyond them it is level, so that nothing is invented."""
        assert self.span is not None
        if self.span.is_scaled:
            return 0, 1
        start, end, line = self.span.start, self.span.end, self.mesh.points
        return line.min() - start.slack, line.max() + end.slack

    def doubted(self, std: float) -> Self:
        """With this much more doubt in every cell."""
        if modes := self.modes:
            missed = np.hypot(modes.missed, std)
            return replace(self, modes=replace(modes, missed=missed))
        assert self.front is not None
        floor = float(np.hypot(self.front.floor, std / self.front.widening))
        return replace(self, front=replace(self.front, floor=floor))


class _Doubt(NamedTuple):
    """The stds of a prediction's independent sources of error, with their signs."""

    whole: Array  # (n, P, k): amplitudes and ends, which act on all cells at once.
    local: Array  # (n, P, j): slips, and last the rest. These fade with the distance.


@dataclass(frozen=True, eq=False)
class View:
    """A field at P points. Its methods take n rows of ``coded`` inputs."""

    field: Field
    points: Array  # (P, dimension)
    seen: np.ndarray | None = None  # Without coordinates: the cells that some run had.

    def mean(self, x: Array, clipped: bool = False) -> Array:
        """(n, P). Beyond a curve's end: NaN or, if ``clipped``, the end's value."""
        mean = self._in_parts(lambda part: self._values(part, self._places(part)), x)
        return mean if clipped else self.masked(x, mean)

    def std(self, x: Array) -> Array:
        def std(part: Array) -> Array:
            sources = np.concatenate(self._doubt(part, self._places(part)), axis=2)
            return np.sqrt(np.sum(sources**2, axis=2))

        return self.masked(x, self._in_parts(std, x))

    def factors(self, x: Array) -> tuple[Array, Array]:
        """F, (n, P, k), and s, (n, P): a run's cells covary as F Fᵀ + diag(s²)."""
        places = self._places(x)
        whole, local = self._doubt(x, places)
        basis = self.field.correlation.basis(places)
        spread = (local[..., None] * basis[:, :, None]).reshape(*local.shape[:2], -1)
        unresolved = (1 - np.sum(basis**2, axis=2)).clip(0)
        own = np.sqrt(np.sum(local**2, axis=2) * unresolved)
        return np.concatenate([whole, spread], axis=2), own

    def covariance(self, x: Array) -> Array:
        """(n, P, P)."""
        shared, own = self.factors(x)
        matrices = shared @ shared.transpose(0, 2, 1)
        cells = np.arange(len(self.points))
        matrices[:, cells, cells] += own**2
        return matrices

    def gradient(self, x: Array) -> Array:
        """Of the mean in the inputs, (n, P, d)."""
        return self.masked(x, self._in_parts(self._gradient, x))

    def overrun(self, x: Array) -> Array:
        """By how many stds of a curve's end each point lies beyond it, (n, P)."""
        if not (span := self.field.span):
            return np.zeros((len(x), len(self.points)))
        (first, last), t = span.limits(x)[:, :, None], self.points[:, 0]
        stds = span.stds(x)[:, :, None] + 1e-3 * (last - first)
        return np.maximum((first - t) / stds[0], (t - last) / stds[1]).clip(0)

    def masked(self, x: Array, values: Array) -> Array:
        """``values``, (n, P, ...), set to NaN beyond each run's ends."""
        if self.field.span:
            values[self.overrun(x) > 0] = np.nan
        return values

    @cached_property
    def patterns(self) -> Array:
        """The modes' ``patterns`` at the points, unless those move with the inputs."""
        assert self.field.modes is not None
        own, mesh = self.field.modes.patterns, self.field.mesh
        if self.seen is not None:
            patterns = np.full((len(own), len(self.seen)), np.nan)
            patterns[:, self.seen] = own
            return patterns
        is_own = np.array_equal(self.points, mesh.points)
        return own if is_own else mesh.interpolate(own, self.points)

    def _in_parts(self, answer: Callable[[Array], Array], x: Array) -> Array:
        return by_chunks(answer, x, max(_CELLS_AT_ONCE // len(self.points), 1))

    def _places(self, x: Array, stretch: Array | float = 0.0) -> Array:
        """(n or 1, P, dimension), with a curve's ends moved by ``stretch``."""
        if not (span := self.field.span):
            return self.points[None]
        x = x[:1] if span.is_fixed else x
        t = self.points[:, 0].clip(*span.limits(x)[:, :, None])
        places = span.places(t, span.ends(x) + stretch)
        return places.clip(*self.field.extent)[:, :, None]

    def _patterns(self, places: Array, derivative: int = 0) -> Array:
        """(n or 1, P, 2 + n_modes)"""
        if not self.field.span:
            return self.patterns.T[None]
        return self._curves(places[:, :, 0], derivative)

    @cached_property
    def _curves(self) -> Callable[[Array, int], Array]:
        assert self.field.modes is not None
        return self.field.mesh.curve(self.field.modes.patterns)

    def _values(self, x: Array, places: Array) -> Array:
        front, modes = self.field.front, self.field.modes
        total = np.zeros((len(x), len(self.points)))
        if front:
            total += front.model.predict(paired(x, places)).reshape(total.shape)
        if modes:
            total += (self._patterns(places) @ modes.weights(x)[:, :, None])[:, :, 0]
        return total

    def _doubt(self, x: Array, places: Array) -> _Doubt:
        front, modes, span = self.field.front, self.field.modes, self.field.span
        shape = len(x), len(self.points)
        whole, slips, rest = [np.zeros((*shape, 0))], [], np.zeros(shape)
        if modes:
            patterns = self._patterns(places)
            whole.append(patterns[:, :, 2:] * modes.stds(x)[:, None])
            rest += patterns[:, :, 1] ** 2
        if front:
            growth = np.repeat(front.growth(x), shape[1])
            moves, unsigned = front.doubt(paired(x, places), growth)
            slips = [each.reshape(shape) for each in moves]
            rest += unsigned.reshape(shape) ** 2
        if span and span.is_scaled:
            here, stds = self._values(x, places), span.stds(x)
            for outward in np.diag([-1, 1])[stds.any(axis=1)]:
                moved = self._values(x, self._places(x, outward[:, None] * stds))
                whole.append((moved - here)[:, :, None])
        return _Doubt(np.concatenate(whole, 2), np.stack([*slips, np.sqrt(rest)], 2))

    def _gradient(self, x: Array) -> Array:
        front, modes, span = self.field.front, self.field.modes, self.field.span
        places, (n, d) = self._places(x), x.shape
        slopes = np.zeros((n, len(self.points), d + places.shape[2]))
        if front:
            slopes += front.model.predict_gradient(paired(x, places)).reshape(
                slopes.shape
            )
        if modes:
            slopes[:, :, :d] += self._patterns(places)[:, :, 2:] @ modes.gradients(x)
        if not (span and span.is_scaled):
            return slopes[:, :, :d]
        if modes:
            slopes[:, :, d:] += self._patterns(places, 1) @ modes.weights(x)[:, :, None]
        start, end = span.start.gradient(x)[:, None], span.end.gradient(x)[:, None]
        length = np.diff(span.ends(x), axis=0)[0][:, None, None]
        moves = -((1 - places) * start + places * end) / length
        return slopes[:, :, :d] + slopes[:, :, d:] * moves
