"""One output's posterior on the unit cube, once some planned runs have been made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.predictors import Predictor

_ROUNDING = 1e-8  # Eigenvalues below this share of the largest teach nothing.


@dataclass(frozen=True, eq=False)
class Belief:
    """A variance depends only on where the runs are, so planned ones need no refit.

    They are taken as exact, since early models mistake detail for noise, and would
    then ask for the same run again. Everything is in units of ``scale``, so that
    outputs can be weighed together.
    """

    predictor: Predictor
    queries: Callable[[Array], Array]  # From the unit cube to the predictor's inputs.
    scale: float
    planned: Array

    def after(self, planned: Array) -> Self:
        return replace(self, planned=planned)

    def moments(self, unit: Array) -> tuple[Array, Array]:
        """The mean, and a std that is never zero."""
        x = self.queries(unit)
        variance = (self.predictor.std(x) / self.scale) ** 2
        variance -= np.sum(self._learned(x) ** 2, axis=0)
        return self.predictor.mean(x) / self.scale, np.sqrt(np.maximum(variance, 1e-24))

    def covariance(self, unit: Array) -> Array:
        x = self.queries(unit)
        learned = self._learned(x)
        return self.predictor.covariance(x, x, self.scale) - learned.T @ learned

    def noise_variance(self, unit: Array) -> Array:
        return (self.predictor.noise_std_at(self.queries(unit)) / self.scale) ** 2

    def _learned(self, x: Array) -> Array:
        """L, where the planned runs lower the covariance by LᵀL."""
        if not len(self.planned):
            return np.zeros((0, len(x)))
        planned, whitener = self._whitened_plans
        return whitener @ self.predictor.covariance(planned, x, self.scale)

    @cached_property
    def _whitened_plans(self) -> tuple[Array, Array]:
        x = self.queries(self.planned)
        covariance = self.predictor.covariance(x, x, self.scale)
        values, vectors = np.linalg.eigh(covariance)
        kept = values > max(_ROUNDING * values[-1], 0)
        return x, (vectors[:, kept] / np.sqrt(values[kept])).T
