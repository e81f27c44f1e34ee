"""An output of one sign, of whose size the logarithm was fitted."""

from dataclasses import dataclass, replace

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model, positive_exp
from kerode.predictors.predictor import Wrapper


@dataclass(frozen=True, eq=False)
class Logarithmic(Wrapper):
    """The prediction is the median, and a std is its size times the logarithm's.

    The noise grows with the size too, unless the user has stated ``noise``.
    """

    noise: float | None = None
    is_negative: bool = False

    @property
    def model(self) -> Model:
        return replace(
            self.inner.model, log_output=True, negative_output=self.is_negative
        )

    @property
    def noise_std(self) -> float:
        if self.noise is not None:
            return self.noise
        return float(np.exp(self.inner.model.output_shift)) * self.inner.noise_std

    def std(self, x: Array) -> Array:
        return self._size(x) * self.inner.std(x)

    def std_gradient(self, x: Array) -> Array:
        return self._times_size(x, self.inner.std(x), self.inner.std_gradient(x))

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        scales = np.outer(self._size(a) / unit, self._size(b) / unit)
        return scales * self.inner.covariance(a, b)

    def noise_std_at(self, x: Array) -> Array:
        if self.noise is not None:
            return np.full(len(x), self.noise)
        return self._size(x) * self.inner.noise_std_at(x)

    def noise_std_gradient(self, x: Array) -> Array:
        if self.noise is not None:
            return np.zeros_like(x)
        inner = self.inner
        return self._times_size(x, inner.noise_std_at(x), inner.noise_std_gradient(x))

    def sample(
        self, x: Array, n: int, rng: np.random.Generator, *, include_noise: bool
    ) -> Array:
        if not include_noise or self.noise is None:
            draws = self.inner.sample(x, n, rng, include_noise=include_noise)
            return self._sign * positive_exp(draws)
        draws = self.inner.sample(x, n, rng, include_noise=False)
        relative = np.log1p(self.noise / self._size(x))[:, None]
        return self._sign * positive_exp(
            draws + relative * rng.standard_normal(draws.shape)
        )

    def interval(
        self, x: Array, n_stds: float, *, include_noise: bool
    ) -> tuple[Array, Array]:
        center = self.inner.mean(x)
        if include_noise and self.noise is not None:
            relative = np.log1p(n_stds * self.noise / positive_exp(center))
            half = np.hypot(n_stds * self.inner.std(x), relative)
        else:
            half = n_stds * self.inner.spread(x, include_noise=include_noise)
        small, large = positive_exp(center - half), positive_exp(center + half)
        return (-large, -small) if self.is_negative else (small, large)

    @property
    def _sign(self) -> float:
        return -1.0 if self.is_negative else 1.0

    def _size(self, x: Array) -> Array:
        return np.abs(self.mean(x))

    def _times_size(self, x: Array, factor: Array, gradient: Array) -> Array:
        """The gradient of the size times ``factor``, which has this ``gradient``."""
        signed = self.gradient(x) * factor[:, None] + self.mean(x)[:, None] * gradient
        return self._sign * signed
