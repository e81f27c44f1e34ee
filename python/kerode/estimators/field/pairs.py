"""A flow's training rows: pairs of a run and a cell, drawn where the field is hard."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.snapshots import Snapshots


@dataclass(frozen=True, eq=False)
class Pairs:
    rows: Array  # (inputs, position)
    values: Array
    roughness: Array
    counts: Array  # How many of all pairs each one stands for.

    @classmethod
    def pooled(
        cls, snapshots: Snapshots, policy: Policy, rng: np.random.Generator
    ) -> Self:
        """An equal share of the pool from each run, one run in memory at a time."""
        share, parts = max(policy.pool // len(snapshots.x), 4), []
        for inputs, mesh, snapshot in snapshots:
            cells = np.flatnonzero(~np.isnan(snapshot))
            roughness = mesh.roughness(snapshot)[cells]
            odds = _odds(np.ones(len(cells)), [roughness], 0.5)
            drawn, chances = _draw(odds, share, rng)
            cells = cells[drawn]
            rows = np.hstack([np.tile(inputs, (len(cells), 1)), mesh.points[cells]])
            parts.append((rows, snapshot[cells], roughness[drawn], 1 / chances))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def typical(self, size: int) -> Array:
        """Rows that stand for equal shares of all pairs."""
        total = self.counts.cumsum()
        return self.rows[total.searchsorted((np.arange(size) + 0.5) * total[-1] / size)]

    def drawn(
        self, size: int, misses: Array, policy: Policy, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Rows, values and weights, most of them rough or badly missed.

        Weights of counts / chances would estimate the mean squared error without bias,
        but leave the fronts too light to be found. Their root is the compromise.
        """
        odds = _odds(self.counts, [self.roughness, misses], policy.even_share)
        drawn, chances = _draw(odds, size, rng)
        weights = np.sqrt(self.counts[drawn] / chances)
        return self.rows[drawn], self.values[drawn], weights / weights.mean()


def _odds(counts: Array, interests: list[Array], even_share: float) -> Array:
    shares = [counts * each / (counts @ each) for each in interests if each.any()]
    keen = np.mean(shares, axis=0) if shares else 0.0
    return even_share * counts / counts.sum() + (1 - even_share) * keen


def _draw(odds: Array, size: int, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    """Priority sampling: distinct indices in random order, and the chance of each."""
    if size >= len(odds):
        return rng.permutation(len(odds)), np.ones(len(odds))
    priorities = odds / (1 - rng.random(len(odds)))
    order = np.argpartition(-priorities, size)
    drawn = rng.permutation(order[:size])
    return drawn, np.minimum(odds[drawn] / priorities[order[size]], 1)
