"""The runs that are held out, and a model's error on them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.data.runs import Runs
from kerode.estimators.field.mesh import Mesh
from kerode.estimators.field.modes import Modes
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.snapshots import Snapshots


@dataclass(frozen=True, eq=False)
class Trial:
    """Runs to train on, and a sample of the other runs' values to judge by."""

    train: Snapshots  # Whose reference holds the judged points.
    test: Snapshots
    cells: list[np.ndarray]  # Those judged of each test run, in its own mesh,
    columns: np.ndarray  # and all of them in the reference.

    @classmethod
    def of(
        cls,
        snapshots: Snapshots,
        held: np.ndarray,
        policy: Policy,
        rng: np.random.Generator,
    ) -> Self:
        train, test = snapshots.take(~held), snapshots.take(held)
        if snapshots.has_one_mesh:
            has_value = ~np.isnan(test.values)
            seen = np.flatnonzero(has_value.any(axis=0))
            judged = rng.permutation(seen)[: policy.judged_cells]
            mesh = Mesh(train.reference.points[judged])
            values = np.array([own[judged] for own in train.values])
            train = Snapshots.on_one_mesh(train.runs, mesh, values)
            columns = [np.flatnonzero(own[judged]) for own in has_value]
            return cls(train, test, [judged[c] for c in columns], np.hstack(columns))
        most = min(policy.judged_cells, policy.judged_points // len(test.x))
        cells = [rng.permutation(len(own))[:most] for own in test.values]
        points = [m.points[own] for m, own in zip(test.meshes, cells, strict=True)]
        train = replace(train, reference=Mesh(np.vstack(points)))
        return cls(train, test, cells, np.arange(len(train.reference.points)))

    @property
    def owners(self) -> np.ndarray:
        """The test run of each judged value."""
        return np.repeat(np.arange(len(self.cells)), [*map(len, self.cells)])

    @property
    def points(self) -> Array:
        return self.train.reference.points[self.columns]

    @property
    def rows(self) -> Array:
        return np.hstack([self.test.x[self.owners], self.points])

    @property
    def truth(self) -> Array:
        pairs = zip(self.test.values, self.cells, strict=True)
        return np.concatenate([values[cells] for values, cells in pairs])

    def predicted_by(self, modes: Modes) -> Array:
        return (modes.weights(self.test.x) @ modes.patterns)[self.owners, self.columns]

    def error(self, predicted: Array) -> float:
        return float(np.sqrt(np.mean((predicted - self.truth) ** 2)))

    def front_zones(self, policy: Policy) -> list[np.ndarray]:
        """Which judged values are near a front, by two measures.

        A fixed share of all cells suits a wide front, but drowns the few beside a jump.
        """
        rough, beside = [], []
        for (_, mesh, values), cells in zip(self.test, self.cells, strict=True):
            own = mesh.roughness(values)
            is_steep = own > policy.steep_share * own.max()
            rough.append(own[cells])
            beside.append(is_steep[mesh.neighbours[cells]].any(axis=1))
        least = np.quantile(np.hstack(rough), 1 - policy.front_share)
        return [np.hstack(rough) >= least, np.hstack(beside)]


def held_out(runs: Runs, policy: Policy) -> np.ndarray:
    """Which runs to judge by: spread over the design, with all their repeats.

    Runs that alone hold a level, or a column's least or greatest value, stay in
    training, since a model without them would be judged on extrapolation.
    """
    distinct, groups = np.unique(runs.x, axis=0, return_inverse=True)
    if len(distinct) < 3:
        return np.zeros(len(runs), dtype=bool)
    ends = np.concatenate([distinct.argmin(axis=0), distinct.argmax(axis=0)])
    everyone = np.arange(len(distinct))
    for column in runs.schema.categories:
        firsts = np.unique(distinct[:, column], return_index=True)[1]
        everyone = np.setdiff1d(everyone, firsts)
    count = min(round(policy.held_out_share * len(distinct)), policy.max_held_out)
    inner = np.setdiff1d(everyone, ends)
    eligible = inner if len(inner) >= count else everyone
    count = min(count, len(eligible))
    places = (np.arange(count) + 0.5) * len(eligible) / max(count, 1)
    return np.isin(groups.ravel(), eligible[places.astype(int)])
