"""Where the runs are, where they fail, and where the gaps lie between them."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.campaigns.space import Space
from kerode.predictors.crashes import CrashMap

SAME = 2e-6  # Points this close in the unit cube are one run.


@dataclass(frozen=True, eq=False)
class Situation:
    """Points are in the unit cube."""

    space: Space
    rng: np.random.Generator
    succeeded: Array
    failed: Array
    pending: Array
    coarse: Array  # Runs that succeeded below the highest fidelity.
    crashes: CrashMap | None = None  # On the space's features.
    # For an output, the runs that gave only others, and its own map.
    lacking: dict[str, tuple[Array, CrashMap | None]] = field(default_factory=dict)
    n_closing: int = 0  # Of the runs being chosen, those that end the budget.

    @property
    def taken(self) -> Array:
        return np.vstack([self.succeeded, self.failed, self.pending])

    @property
    def unseen(self) -> Array:
        """The runs that no model has learned from, and that are not to be repeated."""
        return np.vstack([self.failed, self.pending])

    def as_seen_by(self, output: str) -> Self:
        """A run that lacks this output has failed, for it alone."""
        if output not in self.lacking:
            return self
        lacking, crashes = self.lacking[output]
        succeeded = self.succeeded[self.distance(self.succeeded, lacking) > SAME]
        failed = np.vstack([self.failed, lacking])
        return replace(self, succeeded=succeeded, failed=failed, crashes=crashes)

    def planning(self, points: Array) -> Self:
        return replace(self, pending=np.vstack([self.pending, points]))

    def distance(self, points: Array, others: Array) -> Array:
        """From each point to the nearest of the others."""
        features = self.space.features
        return cdist(features(points), features(others)).min(axis=1, initial=np.inf)

    def is_new(self, points: Array) -> NDArray[np.bool_]:
        """And allowed."""
        return (self.distance(points, self.taken) > SAME) & self.space.allows(points)

    def safety(self, points: Array) -> Array:
        """Near 1 where runs succeed, and near 0 in a region where they fail."""
        if self.crashes is None:
            return np.ones(len(points))
        # Cubed, since a run that fails has its cost, and teaches only the map.
        return (1 - self.crashes.probability(self.space.features(points))) ** 3 + 1e-100

    def widest_gaps(self, pool: Array, n: int) -> Array:
        """Up to n points of the pool, each the farthest from all runs before it."""
        gaps = np.minimum(self.distance(pool, self.taken), len(self.space.axes))
        weights, chosen = self.safety(pool), list[int]()
        while len(chosen) < n and (gaps > SAME).any():
            chosen.append(int(np.argmax(np.where(gaps > SAME, gaps * weights, -1))))
            gaps = np.minimum(gaps, self.distance(pool, pool[chosen[-1:]]))
        return pool[chosen]
