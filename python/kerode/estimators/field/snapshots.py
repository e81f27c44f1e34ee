"""Each run's values on its mesh, and all of them on one mesh for a decomposition."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.data.runs import Runs
from kerode.estimators.field.mesh import Mesh, paired
from kerode.estimators.field.resampling import spread_over
from kerode.model import Model

_TESTED_RUNS, _TESTED_POINTS = 5, 500
_DEGREES = {
    1: (1, 3),
    2: (1, 3, 5),
    3: (1, 3, 4),
}  # By dimension, as their cost allows.
_NEGLIGIBLE = 1e-5  # Of the values' spread.


@dataclass(frozen=True, eq=False)
class Snapshots:
    runs: Runs  # Their inputs.
    meshes: list[Mesh]
    values: list[Array]
    reference: Mesh  # On which modes live. A common mesh is its own.

    @classmethod
    def on_one_mesh(cls, runs: Runs, mesh: Mesh, values: Array) -> Self:
        return cls(runs, [mesh] * len(runs), [*values], mesh)

    @classmethod
    def on_own_points(
        cls, runs: Runs, points: list[Array], values: list[Array]
    ) -> Self:
        degree = _best_degree(points, values)
        meshes = [Mesh(own, degree) for own in points]
        return cls(runs, meshes, values, Mesh(pooled(points), degree))

    @property
    def x(self) -> Array:
        return self.runs.x

    @property
    def has_one_mesh(self) -> bool:
        return self.meshes[0] is self.reference

    def __iter__(self) -> Iterator[tuple[Array, Mesh, Array]]:
        return zip(self.x, self.meshes, self.values, strict=True)

    def take(self, is_kept: np.ndarray) -> Self:
        rows = np.flatnonzero(is_kept)
        return replace(
            self,
            runs=self.runs.take(rows),
            meshes=[self.meshes[i] for i in rows],
            values=[self.values[i] for i in rows],
        )

    def matrix(self, less: Model | None = None) -> Array:
        """(n_runs, the reference's cells), with NaN where a run does not reach.

        A flow is taken off on a run's own points, before resampling can blur its front.
        """
        found = np.empty((len(self.x), len(self.reference.points)))
        for row, (inputs, mesh, values) in zip(found, self, strict=True):
            if less:
                values = values - less.predict(paired(inputs[None], mesh.points))
            if mesh is not self.reference:
                values = mesh.resample(values[None], self.reference.points)[0]
            row[:] = values
        return found


def pooled(points: list[Array]) -> Array:
    """Twice a typical run's points, as dense as the runs' are together."""
    count = 2 * round(np.mean([len(own) for own in points]))
    everyone = np.concatenate(points)
    if everyone.shape[1] > 1 and len(everyone) > 8 * count:
        chosen = np.random.default_rng(0).choice(len(everyone), 8 * count, False)
        everyone = everyone[chosen]
    return np.unique(spread_over(everyone, count), axis=0)


def _best_degree(points: list[Array], values: list[Array]) -> int:
    """A higher one rings at jumps and magnifies noise, so it must halve the error."""
    rng, degrees = np.random.default_rng(0), _DEGREES[points[0].shape[1]]
    errors, total = np.zeros(len(degrees)), 0.0
    for run in rng.permutation(len(points))[:_TESTED_RUNS]:
        own, known = points[run], values[run]
        order = rng.permutation(len(own))
        test, rest = np.split(order, [min(len(own) // 5, _TESTED_POINTS)])
        if len(test):
            found = [
                Mesh(own[rest], degree).resample(known[None, rest], own[test])[0]
                for degree in degrees
            ]
            squares = (found - known[test]) ** 2
            errors += squares[:, ~np.isnan(squares).any(axis=0)].sum(axis=1)
            total += len(test) * float(known.var())
    scores = (errors + _NEGLIGIBLE**2 * total) * 4.0 ** np.arange(len(degrees))
    return degrees[scores.argmin()]
