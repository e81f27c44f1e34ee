"""Where the cells lie: their neighbours, and values between them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.interpolate import LinearNDInterpolator, PchipInterpolator
from scipy.spatial import KDTree

from kerode._base.checks import Array, as_floats, require_finite

MAX_DIMENSION = 3


def as_coordinates(value: Any) -> Array:
    """A copy, of shape (n_cells, dimension)."""
    points = as_floats("coordinates", value)
    is_table = points.ndim == 2 and points.shape[1] <= MAX_DIMENSION
    if points.size == 0 or not (points.ndim == 1 or is_table):
        raise ValueError(
            "coordinates must have shape (n_cells,), (n_cells, 2) or (n_cells, 3), "
            f"with a row for each cell; got {points.shape}."
        )
    require_finite("coordinates", points)
    return points.reshape(len(points), -1).copy()


def paired(x: Array, points: Array) -> Array:
    """A row (inputs, position) for each run at each point, run after run."""
    return np.hstack([np.repeat(x, len(points), axis=0), np.tile(points, (len(x), 1))])


@dataclass(frozen=True, eq=False)
class Mesh:
    points: Array  # (n_cells, dimension), in any order.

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

        It is monotone cubic along a line and otherwise linear on simplices, so it never
        overshoots. Outside the mesh it takes the nearest cell's value.
        """
        own, first = np.unique(self._flattened(self.points), axis=0, return_index=True)
        wanted, known = self._flattened(points), values[:, first].T
        if len(own) == 1:
            return np.repeat(known.T, len(points), axis=1)
        distances, nearest = KDTree(own).query(wanted)
        found, between = known[nearest], np.asarray(distances) > 1e-12
        if between.any():
            inner = (
                PchipInterpolator(own[:, 0], known, extrapolate=False)(
                    wanted[between, 0]
                )
                if own.shape[1] == 1
                else LinearNDInterpolator(own, known)(wanted[between])
            )
            found[between] = np.where(np.isnan(inner), found[between], inner)
        return found.T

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
