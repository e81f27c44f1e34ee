"""Doubt far from the data, where a warp is too sure of itself."""

from dataclasses import dataclass

import numpy as np

from kerode._checks import Array
from kerode.model import Model
from kerode.posterior import Posterior
from kerode.surrogates.predictor import Predictor


@dataclass(frozen=True, eq=False)
class Floored(Predictor):
    """The std is at least that of ``process`` times (1 - its nearness)⁴."""

    inner: Predictor
    process: Posterior

    @property
    def model(self) -> Model:
        return self.inner.model

    @property
    def noise_std(self) -> float:
        return self.inner.noise_std

    def std(self, x: Array) -> Array:
        variance, nearness = self.process.spread(x)
        floor = np.sqrt(variance) * (1 - nearness) ** 4
        return np.maximum(self.inner.std(x), self.process.model.output_scale * floor)
