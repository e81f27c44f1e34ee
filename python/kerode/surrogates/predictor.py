"""The one interface between a fitted output and everything that uses it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from kerode._checks import Array
from kerode.model import Model


class Predictor(ABC):
    """One output of a fitted surrogate, in the user's units.

    Spreads are standard deviations, since a variance overflows long before y does.
    """

    @property
    @abstractmethod
    def model(self) -> Model: ...

    @property
    @abstractmethod
    def noise_std(self) -> float:
        """Of a typical row of median weight."""

    @abstractmethod
    def std(self, x: Array) -> Array:
        """The doubt about the function itself, without the noise."""

    def mean(self, x: Array) -> Array:
        return self.model.predict(x)

    def gradient(self, x: Array) -> Array:
        return self.model.predict_gradient(x)

    def noise_std_at(self, x: Array) -> Array:
        return np.full(len(x), self.noise_std)

    def spread(self, x: Array, *, include_noise: bool) -> Array:
        std = self.std(x)
        return np.hypot(std, self.noise_std_at(x)) if include_noise else std

    def interval(
        self, x: Array, n_stds: float, *, include_noise: bool
    ) -> tuple[Array, Array]:
        """What holds as much as ± ``n_stds`` does of a normal distribution."""
        mean, half = self.mean(x), n_stds * self.spread(x, include_noise=include_noise)
        return mean - half, mean + half


@dataclass(frozen=True, eq=False)
class Wrapper(Predictor):
    """Answers as ``inner`` does, but for what a subclass changes."""

    inner: Predictor

    @property
    def model(self) -> Model:
        return self.inner.model

    @property
    def noise_std(self) -> float:
        return self.inner.noise_std

    def std(self, x: Array) -> Array:
        return self.inner.std(x)
