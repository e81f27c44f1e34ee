"""A noise level that the user has stated."""

from dataclasses import dataclass

import numpy as np

from kerode._checks import Array
from kerode.surrogates.predictor import Wrapper


@dataclass(frozen=True, eq=False)
class KnownNoise(Wrapper):
    """Whatever else the fit took for noise is its own error, and joins the std."""

    noise: float

    @property
    def noise_std(self) -> float:
        return self.noise

    def std(self, x: Array) -> Array:
        return np.hypot(self.inner.std(x), self.unexplained)

    @property
    def unexplained(self) -> float:
        fitted = self.inner.noise_std
        if fitted <= self.noise:
            return 0.0
        return fitted * float(np.sqrt(1 - (self.noise / fitted) ** 2))
