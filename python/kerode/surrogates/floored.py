"""The floor on the std that models of file format 1 have, and keep."""

from dataclasses import dataclass

import numpy as np

from kerode._checks import Array
from kerode.posterior import Posterior
from kerode.surrogates.predictor import Wrapper


@dataclass(frozen=True, eq=False)
class Floored(Wrapper):
    """The std is at least that of ``process`` times (1 - its nearness)⁴."""

    process: Posterior

    def std(self, x: Array) -> Array:
        variance, nearness = self.process.spread(x)
        floor = np.sqrt(variance) * (1 - nearness) ** 4
        return np.maximum(self.inner.std(x), self.process.model.output_scale * floor)
