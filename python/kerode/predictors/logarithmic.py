"""A positive output, whose logarithm was fitted."""

from dataclasses import dataclass, replace

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model, positive_exp
from kerode.predictors.predictor import Wrapper


@dataclass(frozen=True, eq=False)
class Logarithmic(Wrapper):
    """The prediction is the median, and a std is the prediction times the logarithm's.

    The noise grows with the prediction too, unless the user has stated ``noise``.
    """

    noise: float | None = None

    @property
    def model(self) -> Model:
        return replace(self.inner.model, log_output=True)

    @property
    def noise_std(self) -> float:
        if self.noise is not None:
            return self.noise
        return float(np.exp(self.inner.model.output_shift)) * self.inner.noise_std

    def std(self, x: Array) -> Array:
        return self.mean(x) * self.inner.std(x)

    def std_gradient(self, x: Array) -> Array:
        return self._times_mean(x, self.inner.std(x), self.inner.std_gradient(x))

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        scales = np.outer(self.mean(a) / unit, self.mean(b) / unit)
        return scales * self.inner.covariance(a, b)

    def noise_std_at(self, x: Array) -> Array:
        if self.noise is not None:
            return np.full(len(x), self.noise)
        return self.mean(x) * self.inner.noise_std_at(x)

    def noise_std_gradient(self, x: Array) -> Array:
        if self.noise is not None:
            return np.zeros_like(x)
        inner = self.inner
        return self._times_mean(x, inner.noise_std_at(x), inner.noise_std_gradient(x))

    def sample(
        self, x: Array, n: int, rng: np.random.Generator, *, include_noise: bool
    ) -> Array:
        if not include_noise or self.noise is None:
            draws = self.inner.sample(x, n, rng, include_noise=include_noise)
            return positive_exp(draws)
        draws = self.inner.sample(x, n, rng, include_noise=False)
        relative = np.log1p(self.noise / self.mean(x))[:, None]
        return positive_exp(draws + relative * rng.standard_normal(draws.shape))

    def interval(
        self, x: Array, n_stds: float, *, include_noise: bool
    ) -> tuple[Array, Array]:
        center = self.inner.mean(x)
        if include_noise and self.noise is not None:
            relative = np.log1p(n_stds * self.noise / positive_exp(center))
            half = np.hypot(n_stds * self.inner.std(x), relative)
        else:
            half = n_stds * self.inner.spread(x, include_noise=include_noise)
        return positive_exp(center - half), positive_exp(center + half)

    def _times_mean(self, x: Array, factor: Array, gradient: Array) -> Array:
        """The gradient of the mean times ``factor``, which has this ``gradient``."""
        return self.gradient(x) * factor[:, None] + self.mean(x)[:, None] * gradient
