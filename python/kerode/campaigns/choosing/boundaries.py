"""The runs that best place a jump: those whose side is in doubt, spread along it."""

from collections.abc import Callable, Sequence

import numpy as np

from kerode._base.checks import Array
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.situation import Situation

N_PROBES = 16_384  # A well-placed boundary leaves a thin band in doubt.
_N_WALKERS = 500
_STEPS = 0.1, 0.03, 0.01, 0.03, 0.003, 0.03, 0.01, 0.03
_LEARNED = 2 / np.pi  # The share of a normal's variance that its sign removes.

Weight = Callable[[Belief, Array], Array]  # How much an output matters at some points.


class Band:
    """The variance that comes from not knowing the side, summed over split outputs."""

    def __init__(
        self, situation: Situation, beliefs: Sequence[Belief], weight: Weight
    ) -> None:
        self._situation, self._beliefs, self._weight = situation, beliefs, weight
        self._probes = situation.space.design(N_PROBES, situation.rng)
        self._stakes = self._stakes_at(self._probes).sum(axis=0)

    @property
    def stake(self) -> float:
        return float(self._stakes.mean())

    def best_runs(self, n: int) -> Array:
        """Up to n points at even odds, that say most about the rest of the band."""
        situation = self._situation
        if not (n and self.stake > 0):
            return self._probes[:0]
        points = np.vstack([situation.unseen, self._walkers()])
        stakes, first = self._stakes_at(points), len(situation.unseen)
        shares = stakes / (stakes.sum(axis=0) + 1e-300)
        shares[:, :first] = 0
        doubts = [1 - np.sum(b.chances(points) ** 2, axis=1) for b in self._beliefs]
        matrices = [belief.side_correlation(points) for belief in self._beliefs]
        odds, chosen = situation.safety(points) * situation.is_new(points), list[int]()

        def observe(index: int) -> None:
            for matrix, doubt in zip(matrices, doubts, strict=True):
                learned = _LEARNED * min(2 * doubt[index], 1) / matrix[index, index]
                matrix -= learned * np.outer(matrix[index], matrix[index])

        for index in range(first):
            observe(index)
        while len(chosen) < n and odds.any():
            gains = sum(
                share @ matrix**2 / matrix.diagonal() * doubt**3
                for share, matrix, doubt in zip(shares, matrices, doubts, strict=True)
            )
            chosen.append(best := int(np.argmax(np.where(odds > 0, odds * gains, -1))))
            odds *= situation.planning(points[[best]]).is_new(points)
            observe(best)
        return points[chosen]

    def _walkers(self) -> Array:
        """Points as dense as the stakes, by Metropolis steps from the probes."""
        space, rng = self._situation.space, self._situation.rng
        rows = rng.choice(N_PROBES, _N_WALKERS, p=self._stakes / self._stakes.sum())
        points, stakes = self._probes[rows], self._stakes[rows]
        for step in _STEPS:
            free = points + step * rng.standard_normal(points.shape)
            tried = space.snapped(free)
            found = self._stakes_at(tried).sum(axis=0)
            # Or the faces would gather every step that crosses them.
            found *= (np.abs(free - 0.5) < 0.51).all(axis=1)
            moves = rng.random(_N_WALKERS) * stakes < found
            points[moves], stakes[moves] = tried[moves], found[moves]
        return points

    def _stakes_at(self, points: Array) -> Array:
        return np.array(
            [b.side_variance(points) * self._weight(b, points) for b in self._beliefs]
        )
