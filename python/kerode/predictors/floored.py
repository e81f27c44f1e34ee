"""The floor on the std that models of file format 1 have, and keep."""

from dataclasses import dataclass

import numpy as np

from kerode._base.checks import Array
from kerode.predictors.posterior import Posterior
from kerode.predictors.predictor import Wrapper, root_gradient


@dataclass(frozen=True, eq=False)
class Floored(Wrapper):
    """The std is at least that of ``process`` times (1 - its nearness)⁴."""

    process: Posterior

    def std(self, x: Array) -> Array:
        return np.maximum(self.inner.std(x), self._floor(x))

    def std_gradient(self, x: Array) -> Array:
        variance, nearness = self.process.spread(x)
        far = (1 - nearness)[:, None]
        of_root = root_gradient(variance, self.process.variance_gradient(x))
        of_far = -np.sqrt(variance)[:, None] * self.process.nearness_gradient(x)
        of_floor = (
            self.process.model.output_scale * far**3 * (far * of_root + 4 * of_far)
        )
        is_floored = self._floor(x) > self.inner.std(x)
        return np.where(is_floored[:, None], of_floor, self.inner.std_gradient(x))

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        """What the floor adds to the variance is correlated as ``process`` is."""

        def missing(x: Array) -> Array:
            floor, std = self._floor(x) / unit, self.inner.std(x) / unit
            return np.sqrt(np.maximum(floor**2 - std**2, 0))

        added = np.outer(missing(a), missing(b)) * self.process.correlation(a, b)
        return self.inner.covariance(a, b, unit) + added

    def _floor(self, x: Array) -> Array:
        variance, nearness = self.process.spread(x)
        floor = np.sqrt(variance) * (1 - nearness) ** 4
        return self.process.model.output_scale * floor
