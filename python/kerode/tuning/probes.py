"""Points between the training rows, where a model is examined without labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.model import Model
from kerode.tuning.axes import Axes
from kerode.tuning.data import Data
from kerode.tuning.policy import Policy
from kerode.tuning.settings import Settings


@dataclass(frozen=True, eq=False)
class Probes:
    axes: Axes  # Logarithmic where the design is.
    nearby: Array  # Stand-ins for future queries: rows moved by about their spacing.
    between: Array  # The rows, those, and points on chords, which fill their hull.
    rare_indicators: np.ndarray  # Of the varying columns, if there are many levels.

    @classmethod
    def among(cls, data: Data, policy: Policy, settings: Settings) -> Self:
        seed = settings.seed
        x, rng = data.thinned(policy.sample_rows, seed).x, np.random.default_rng(seed)
        axes = Axes.of(data.x).as_designed(x, settings.logarithmic)
        inputs = axes.input_map(np.eye(len(axes.varying)))
        z = inputs(x)
        t, d = z[:, axes.varying], len(axes.varying)
        spread = np.where(t.std(axis=0) > 0, t.std(axis=0), 1.0)
        rows = np.resize(rng.permutation(len(x)), policy.n_probes)
        distances = np.sort(cdist(t[rows] / spread, t / spread), axis=1)
        moves = rng.normal(size=(len(rows), d)) * spread / np.sqrt(max(d, 1))
        moves *= distances[:, [min(2, len(x) - 1)]]
        margin, moved = np.ptp(t, axis=0) / len(x), z[rows]
        moved[:, axes.varying] = np.clip(
            t[rows] + moves, t.min(axis=0) - margin, t.max(axis=0) + margin
        )
        start, end = z[rng.integers(len(x), size=(2, 2 * policy.n_probes))]
        chords = start + rng.uniform(size=(len(start), 1)) * (end - start)
        nearby = inputs.invert(moved)
        between = np.vstack([x, nearby, inputs.invert(chords)])
        # Each carries a d × d Jacobian, so with many columns there are fewer.
        most = policy.n_probes**2 // x.shape[1]
        return cls(
            axes,
            nearby,
            rng.permutation(between)[:most],
            _rare_indicators(x[:, axes.varying], policy.many_levels),
        )

    def min_determinant(self, model: Model) -> float:
        if model.n_layers == 1:  # It only shears the padded coordinate.
            return 1.0
        return float(model.min_layer_determinant(self.between).min())


def _rare_indicators(x: Array, many: int) -> np.ndarray:
    is_rare = ((x == 0) | (x == 1)).all(axis=0) & (x.mean(axis=0) < 2 / many)
    return np.flatnonzero(is_rare & (is_rare.sum() > many))
