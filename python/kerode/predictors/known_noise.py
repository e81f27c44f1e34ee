"""A noise level that the user has stated."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.predictors.predictor import Wrapper, hypot_gradient


@dataclass(frozen=True, eq=False)
class KnownNoise(Wrapper):
    """Whatever else the fit took for noise is its own error, and joins the std."""

    noise: float

    @property
    def noise_std(self) -> float:
        return self.noise

    def std(self, x: Array) -> Array:
        return np.hypot(self.inner.std(x), self.unexplained)

    def std_gradient(self, x: Array) -> Array:
        return hypot_gradient(
            (self.inner.std(x), self.inner.std_gradient(x)),
            (np.full(len(x), self.unexplained), np.zeros_like(x)),
        )

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        covariance = self.inner.covariance(a, b, unit)
        covariance[cdist(a, b, "chebyshev") == 0] += np.square(self.unexplained / unit)
        return covariance

    @property
    def unexplained(self) -> float:
        fitted = self.inner.noise_std
        if fitted <= self.noise:
            return 0.0
        return fitted * float(np.sqrt(1 - (self.noise / fitted) ** 2))
