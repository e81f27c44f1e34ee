"""The one interface between a fitted output and everything that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model
from kerode.predictors.posterior.joint import semidefinite, square_root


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

    @abstractmethod
    def std_gradient(self, x: Array) -> Array:
        """Of ``std``, (n, d)."""

    @abstractmethod
    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        """Of the function over ``unit``, without the noise, (len(a), len(b))."""

    @property
    def is_logarithmic(self) -> bool:
        return self.model.log_output

    def mean(self, x: Array) -> Array:
        return self.model.predict(x)

    def gradient(self, x: Array) -> Array:
        return self.model.predict_gradient(x)

    def across_fidelities(self) -> "Predictor":
        """One for all levels, whose last input is the level's rank less the highest's.

        Coarse levels are in the highest's units, and one that was of no use equals it.
        """
        raise ValueError("This model was fitted without fidelities.")

    def regimes(self, x: Array) -> tuple[Array, Sequence["Predictor"]]:
        """Each regime's probability, (n, regimes), and its smooth predictor."""
        return np.ones((len(x), 1)), [self]

    def as_tested(self) -> "Predictor":
        """With only the doubt that its rows bear out, and none added for their gaps."""
        return self

    def noise_std_at(self, x: Array) -> Array:
        return np.full(len(x), self.noise_std)

    def spread(self, x: Array, *, include_noise: bool) -> Array:
        std = self.std(x)
        return np.hypot(std, self.noise_std_at(x)) if include_noise else std

    def noise_std_gradient(self, x: Array) -> Array:
        return np.zeros_like(x)

    def spread_gradient(self, x: Array, *, include_noise: bool) -> Array:
        if not include_noise:
            return self.std_gradient(x)
        return hypot_gradient(
            (self.std(x), self.std_gradient(x)),
            (self.noise_std_at(x), self.noise_std_gradient(x)),
        )

    def joint_covariance(self, x: Array, *, include_noise: bool) -> Array:
        """Positive semi-definite, with ``spread`` squared on its diagonal."""
        std, unit = _in_own_unit(self.std(x))
        matrix = semidefinite(self.covariance(x, x, unit), std) * unit * unit
        if include_noise:
            matrix[np.diag_indices(len(x))] += self.noise_std_at(x) ** 2
        return matrix

    def sample(
        self, x: Array, n: int, rng: np.random.Generator, *, include_noise: bool
    ) -> Array:
        """n draws of the function at all of x, (len(x), n)."""
        std, unit = _in_own_unit(self.std(x))
        root = square_root(self.covariance(x, x, unit), std)
        draws = unit * (root @ rng.standard_normal((len(x), n)))
        if include_noise:
            draws += self.noise_std_at(x)[:, None] * rng.standard_normal(draws.shape)
        return self.mean(x)[:, None] + draws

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

    def as_tested(self) -> Predictor:
        return replace(self, inner=self.inner.as_tested())

    def std(self, x: Array) -> Array:
        return self.inner.std(x)

    def std_gradient(self, x: Array) -> Array:
        return self.inner.std_gradient(x)

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        return self.inner.covariance(a, b, unit)


def hypot_gradient(first: tuple[Array, Array], second: tuple[Array, Array]) -> Array:
    """The gradient of hypot(u, v), from u and v, each with its gradient."""
    (u, du), (v, dv) = first, second
    length = np.hypot(u, v)
    length[length == 0] = np.inf
    return (u / length)[:, None] * du + (v / length)[:, None] * dv


def root_gradient(variance: Array, gradient: Array) -> Array:
    """The gradient of the square root, taken as 0 where there is no variance."""
    return gradient / np.where(variance > 0, 2 * np.sqrt(variance), np.inf)[:, None]


def _in_own_unit(std: Array) -> tuple[Array, float]:
    unit = float(std.max()) or 1.0
    return std / unit, unit
