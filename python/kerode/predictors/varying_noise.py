"""Noise whose level depends on the inputs."""

from dataclasses import dataclass

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model
from kerode.predictors.predictor import Wrapper


@dataclass(frozen=True, eq=False)
class VaryingNoise(Wrapper):
    loudness: Model  # The logarithm of the noise's std over ``noise_std``.

    def noise_std_at(self, x: Array) -> Array:
        return self.noise_std * np.exp(self.loudness.predict(x))

    def noise_std_gradient(self, x: Array) -> Array:
        return self.noise_std_at(x)[:, None] * self.loudness.predict_gradient(x)
