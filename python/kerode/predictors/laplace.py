"""Predictors that stand on one trained model."""

from dataclasses import dataclass

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model
from kerode.predictors.posterior import Posterior
from kerode.predictors.predictor import Predictor, root_gradient

_NO_ERROR_BARS = (
    "Error bars need a solved control problem, and a Riemannian solver leaves none. "
    "Fit with solver='gauss-newton'."
)


@dataclass(frozen=True, eq=False)
class Laplace(Predictor):
    posterior: Posterior

    @property
    def model(self) -> Model:
        return self.posterior.model

    @property
    def noise_std(self) -> float:
        return self.model.output_scale * float(np.sqrt(self.posterior.noise_variance))

    def std(self, x: Array) -> Array:
        return self.model.output_scale * np.sqrt(self.posterior.spread(x).variance)

    def std_gradient(self, x: Array) -> Array:
        variance = self.posterior.spread(x).variance
        slopes = root_gradient(variance, self.posterior.variance_gradient(x))
        return self.model.output_scale * slopes

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        scale = self.model.output_scale / unit
        return scale * scale * self.posterior.covariance(a, b)


@dataclass(frozen=True, eq=False)
class WithoutErrorBars(Predictor):
    """What a Riemannian solver leaves."""

    trained: Model
    noise: float

    @property
    def model(self) -> Model:
        return self.trained

    @property
    def noise_std(self) -> float:
        return self.noise

    def std(self, x: Array) -> Array:
        raise ValueError(_NO_ERROR_BARS)

    def std_gradient(self, x: Array) -> Array:
        raise ValueError(_NO_ERROR_BARS)

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        raise ValueError(_NO_ERROR_BARS)
