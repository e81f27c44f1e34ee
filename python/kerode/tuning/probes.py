"""Points between the training rows, where a model is examined without labels."""

from functools import cached_property

import numpy as np
from scipy.spatial.distance import cdist

from kerode._checks import Array
from kerode.model import Model
from kerode.tuning.data import Data
from kerode.tuning.metric import Metric

_N_NEARBY, _N_BETWEEN, _N_ANCHORS = 256, 768, 1000


class Probes:
    def __init__(self, data: Data, seed: int) -> None:
        self._x, self._seed = data.thinned(_N_ANCHORS, seed).x, seed

    @cached_property
    def nearby(self) -> Array:
        """Stand-ins for future queries: rows moved by about the local spacing."""
        x, rng = self._x, np.random.default_rng([self._seed, 0])
        metric = Metric.standard(x)
        t, rows = metric.standardised(x), np.resize(rng.permutation(len(x)), _N_NEARBY)
        spacing = np.sort(cdist(t[rows], t), axis=1)[:, min(2, len(x) - 1)]
        moves = rng.normal(size=(len(rows), t.shape[1])) / np.sqrt(max(t.shape[1], 1))
        points = x[rows]
        points[:, metric.varying] += (
            spacing[:, None] * moves * metric.scale[metric.varying]
        )
        margin = np.ptp(x, axis=0) / len(x)
        return np.clip(points, x.min(axis=0) - margin, x.max(axis=0) + margin)

    @cached_property
    def between(self) -> Array:
        """The rows, points near them, and points on chords, which fill their hull."""
        x, rng = self._x, np.random.default_rng([self._seed, 1])
        start, end = x[rng.integers(len(x), size=(2, _N_BETWEEN))]
        chords = start + rng.uniform(size=(_N_BETWEEN, 1)) * (end - start)
        return np.vstack([x, self.nearby, chords])

    def min_determinant(self, model: Model) -> float:
        if model.n_layers == 1:  # It only shears the padded coordinate.
            return 1.0
        return float(model.min_layer_determinant(self.between).min())
