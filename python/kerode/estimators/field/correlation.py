"""How alike a field's errors are at two places."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist, pdist

from kerode._base.checks import Array
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.resampling import spread_over

USUAL_REACH = 0.2
_ANCHORS = 16  # For each dimension.
_KNOTS, _MOST_POINTS, _MOST_RUNS = 200, 200, 20


@dataclass(frozen=True, eq=False)
class Correlation:
    """exp(-distance / reach), in shares of the mesh's points along each axis.

    Those shares suit a logarithmic time and a mesh with a far field alike.
    """

    mesh: Mesh
    reach: float = USUAL_REACH

    def fitted(self, errors: Iterable[tuple[Array, Array]]) -> "Correlation":
        """To some runs' points and their errors in stds, by the products of pairs."""
        reaches, rng = np.geomspace(1e-3, 3, 15), np.random.default_rng(0)
        misfits = np.zeros(len(reaches))
        for _, (points, z) in zip(range(_MOST_RUNS), errors, strict=False):
            kept = rng.permutation(np.flatnonzero(np.isfinite(z)))[:_MOST_POINTS]
            if len(kept) > 1 and (size := np.mean(z[kept] ** 2)) > 0:
                products = np.outer(z[kept], z[kept])[np.triu_indices(len(kept), 1)]
                apart = pdist(self._shares(points[kept]))
                misses = np.exp(-apart / reaches[:, None]) - products / size
                misfits += np.mean(misses**2, axis=1)
        if not (misfits.any() and self.mesh.dimension):
            return self
        return Correlation(self.mesh, float(reaches[misfits.argmin()]))

    def basis(self, points: Array) -> Array:
        """B, (..., rank), where B Bᵀ is the correlation that a few anchors resolve."""
        if not self.mesh.dimension:
            return np.zeros((*points.shape[:-1], 0))
        anchors, whitener = self._anchored
        flat = self._shares(points.reshape(-1, points.shape[-1]))
        basis = np.exp(-cdist(flat, anchors) / self.reach) @ whitener
        return basis.reshape(*points.shape[:-1], -1)

    @cached_property
    def _anchored(self) -> tuple[Array, Array]:
        shares = np.unique(self._shares(self.mesh.points), axis=0)
        anchors = spread_over(shares, _ANCHORS * self.mesh.dimension)
        root = np.linalg.cholesky(
            np.exp(-cdist(anchors, anchors) / self.reach) + 1e-9 * np.eye(len(anchors))
        )
        return anchors, np.linalg.inv(root).T

    def _shares(self, points: Array) -> Array:
        found = np.empty_like(points)
        for axis, knots in enumerate(self._knots):
            found[:, axis] = np.interp(
                points[:, axis], knots, np.linspace(0, 1, len(knots))
            )
        return found

    @cached_property
    def _knots(self) -> list[Array]:
        levels = np.linspace(0, 1, _KNOTS)
        return [np.quantile(np.unique(axis), levels) for axis in self.mesh.points.T]
