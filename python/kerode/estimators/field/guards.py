"""Bounds between the cells at a jump, where a flow would otherwise be free to ring."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.estimators.field.policy import Policy
from kerode.estimators.field.snapshots import Snapshots
from kerode.model import Model


@dataclass(frozen=True, eq=False)
class Guards:
    rows: Array  # (inputs, position)
    low: Array
    high: Array

    @classmethod
    def of(cls, snapshots: Snapshots, policy: Policy, rng: np.random.Generator) -> Self:
        """On the way from rough cells to their neighbours, where one step dominates.

        The bounds are the range nearby, widened by as much as the field varies there
        apart from that step. So a sloping side or a smooth peak is not cut off.
        """
        share, parts = max(policy.guard_pool // len(snapshots.x), 1), []
        for inputs, mesh, snapshot in snapshots:
            odds = mesh.roughness(snapshot) ** 2
            here = rng.choice(
                len(odds), share, p=odds / odds.sum() if odds.any() else None
            )
            around = mesh.neighbours[here]
            others = rng.integers(min(len(odds) - 1, 1), around.shape[1], size=share)
            there = around[np.arange(share), others]
            nearby = snapshot[mesh.neighbours[around]].reshape(share, -1)
            low, high = nearby.min(axis=1), nearby.max(axis=1)
            step = np.abs(snapshot[around] - snapshot[here, None]).max(axis=1)
            slack = high - low - step
            start, end = mesh.points[here], mesh.points[there]
            points = start + rng.random((share, 1)) * (end - start)
            rows = np.hstack([np.tile(inputs, (share, 1)), points])
            kept = slack < policy.jump_slack * step  # Never beside a missing cell.
            kept &= step > policy.least_jump * np.fmax.reduce(step)
            parts.append((rows[kept], (low - slack)[kept], (high + slack)[kept]))
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def active(
        self, model: Model, policy: Policy, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Rows at which ``model`` is near or beyond a bound, and values within it."""
        if not len(self.rows):
            return self.rows, self.low
        values = model.predict(self.rows)
        beyond = np.maximum(values - self.high, self.low - values)
        beyond /= self.high - self.low
        rows = np.flatnonzero(beyond > -policy.guard_reach)
        rows = rng.permutation(rows)[: policy.guards]
        return self.rows[rows], values.clip(self.low, self.high)[rows]
