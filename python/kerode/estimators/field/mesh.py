"""Where the cells lie: their neighbours, and values between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import (
    CubicSpline,
    LinearNDInterpolator,
    PchipInterpolator,
    PPoly,
)
from scipy.ndimage import maximum_filter1d
from scipy.spatial import KDTree

from kerode._base.checks import Array, as_floats, require_finite
from kerode.estimators.field.resampling import end_steps, local_polynomials

MAX_DIMENSION = 3


def as_coordinates(value: Any, name: str = "coordinates") -> Array:
    """A copy, of shape (n_cells, dimension)."""
    points = as_floats(name, value)
    is_table = points.ndim == 2 and points.shape[1] <= MAX_DIMENSION
    if points.size == 0 or not (points.ndim == 1 or is_table):
        raise ValueError(
            f"{name} must have shape (n_cells,), (n_cells, 2) or (n_cells, 3), "
            f"with a row for each cell; got {points.shape}."
        )
    require_finite(name, points)
    return points.reshape(len(points), -1).copy()


def paired(x: Array, points: Array) -> Array:
    """A row (inputs, position) for each run at each point, run after run.

    The points are (P, dimension), or (n, P, dimension) where each run has its own.
    """
    n_points, dimension = points.shape[-2:]
    places = np.broadcast_to(points, (len(x), n_points, dimension))
    return np.hstack([np.repeat(x, n_points, axis=0), places.reshape(-1, dimension)])


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Array  # (n_cells, dimension), in any order.
    # Of the polynomials between a run's own points. A common mesh has none.
    degree: int | None = None

    @property
    def dimension(self) -> int:
        return self.points.shape[1]

    @cached_property
    def extent(self) -> Array:
        return np.ptp(self.points, axis=0)

    def roughness(self, snapshot: Array) -> Array:
        """How much each cell differs from its neighbours. Gaps count as level."""
        steps = np.abs(snapshot[self.neighbours] - snapshot[:, None])
        return np.nan_to_num(steps).mean(axis=1)

    def interpolate(self, values: Array, points: Array) -> Array:
        """Rows of values at the cells, (k, n_cells), at other points: (k, len(points)).

        A common mesh is monotone cubic along a line and otherwise linear on simplices,
        so it never overshoots. Outside the mesh it takes the nearest cell's value.
        """
        own, first = np.unique(self._flattened(self.points), axis=0, return_index=True)
        wanted, known = self._flattened(points), values[:, first].T
        if len(own) == 1:
            return np.repeat(known.T, len(points), axis=1)
        distances, nearest = KDTree(own).query(wanted)
        found, between = known[nearest], np.asarray(distances) > 1e-12
        if between.any() and self.degree:
            inner = self.resample(values, points[between]).T
            found[between] = np.where(np.isnan(inner), found[between], inner)
        elif between.any():
            inner = (
                PchipInterpolator(own[:, 0], known, extrapolate=False)(
                    wanted[between, 0]
                )
                if own.shape[1] == 1
                else LinearNDInterpolator(own, known)(wanted[between])
            )
            found[between] = np.where(np.isnan(inner), found[between], inner)
        return found.T

    def resample(self, values: Array, points: Array) -> Array:
        """The same by polynomials of its ``degree``, with NaN beyond its cells."""
        own, first = np.unique(self._flattened(self.points), axis=0, return_index=True)
        wanted, known = self._flattened(points), values[:, first]
        if len(own) == 1:
            is_here = (points == self.points[0]).all(axis=1)
            return np.where(is_here, known, np.nan)
        if own.shape[1] > 1:
            return local_polynomials(own, known.T, wanted, self.degree or 1).T
        line, t = own[:, 0], wanted[:, 0]
        low, high = line[[0, -1]] + np.array([-1, 1]) * end_steps(line)
        found = Mesh(own, self.degree).curve(known)(t).T
        return np.where((low <= t) & (t <= high), found, np.nan)

    def curve(self, values: Array) -> PPoly:
        """Along a line, the piecewise cubic through rows of values.

        One that cannot overshoot is level beyond the ends.
        """
        line, first = np.unique(self.points[:, 0], return_index=True)
        if (self.degree or 1) > 1:
            # Between points that nearly coincide, rounding would pass for a slope.
            steps = np.diff(line)
            kept = np.r_[True, steps > 1e-3 * maximum_filter1d(steps, 5)]
            return CubicSpline(line[kept], values.T[first[kept]])
        curve = PchipInterpolator(line, values.T[first])
        level = np.zeros((4, 2, len(values)))
        level[-1] = values.T[first[[0, -1]]]
        pieces = np.concatenate([level[:, :1], curve.c, level[:, 1:]], axis=1)
        length = line[-1] - line[0]
        return PPoly(pieces, np.r_[line[0] - length, line, line[-1] + length])

    def _flattened(self, points: Array) -> Array:
        """In units of the extent, and only along directions in which the cells vary."""
        return self._unit(points) @ self._axes

    def _unit(self, points: Array) -> Array:
        return (points - self.points[0]) / np.where(self.extent > 0, self.extent, 1)

    @cached_property
    def _axes(self) -> Array:
        _, sizes, axes = np.linalg.svd(self._unit(self.points), full_matrices=False)
        rank = max(np.count_nonzero(sizes > 1e-6 * sizes[0]), 1)
        return np.eye(rank) if rank == self.dimension else axes[:rank].T

    @cached_property
    def neighbours(self) -> np.ndarray:
        """A row for each cell: itself, and then the nearest others."""
        unit = self._unit(self.points)
        count = min(2 * self.dimension + 1, len(unit))
        return np.reshape(KDTree(unit).query(unit, count)[1], (len(unit), -1))
