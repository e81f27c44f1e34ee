"""One output's posterior on the unit cube, once some planned runs have been made."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.predictors import Predictor
from kerode.predictors.regimes import MOST_STD, Regimes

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
    limits: tuple[float, float] = (-np.inf, np.inf)  # Of a side, far from its rows.

    def after(self, planned: Array) -> Self:
        return replace(self, planned=planned)

    @property
    def is_split(self) -> bool:
        return isinstance(self.predictor, Regimes)

    @cached_property
    def sides(self) -> list[Self]:
        """The belief within each regime, which learns from the runs planned there."""
        if not isinstance(self.predictor, Regimes):
            return [self]
        planned = self.planned
        regimes = self.chances(planned).argmax(axis=1) if len(planned) else np.zeros(0)
        return [
            replace(
                self,
                predictor=side,
                planned=planned[regimes == k],
                limits=self.predictor.limits,
            )
            for k, side in enumerate(self.predictor.sides)
        ]

    def chances(self, unit: Array) -> Array:
        """Of each of the ``sides``, (n, regimes)."""
        if isinstance(self.predictor, Regimes):
            return self.predictor.gate.probabilities(self.queries(unit))
        return np.ones((len(unit), 1))

    def side_variance(self, unit: Array) -> Array:
        """What comes from not knowing the regime."""
        if isinstance(self.predictor, Regimes):
            return (self.predictor.std_between(self.queries(unit)) / self.scale) ** 2
        return np.zeros(len(unit))

    def own_variance(self, unit: Array) -> Array:
        """What the sides are expected to err by, squared.

        Beside runs that crowd at a boundary all else seems a gap, so that adds nothing.
        """
        if not self.is_split:
            return self.moments(unit)[1] ** 2
        tested = (replace(s, predictor=s.predictor.as_tested()) for s in self.sides)
        stds = np.array([side.moments(unit)[1] for side in tested])
        return np.sum(self.chances(unit).T * stds**2, axis=0)

    def side_correlation(self, unit: Array) -> Array:
        assert isinstance(self.predictor, Regimes)
        x = self.queries(unit)
        matrix = self.predictor.gate.correlation(x, x)
        np.fill_diagonal(matrix, 1 + 1e-6)
        return matrix

    def mixture(self, unit: Array) -> tuple[Array, Array, Array]:
        """Each regime's chance, mean and std, all (regimes, n)."""
        means, stds = np.stack([side.moments(unit) for side in self.sides], axis=1)
        return self.chances(unit).T, means, stds

    def moments(self, unit: Array) -> tuple[Array, Array]:
        """The mean, and a std that is never zero."""
        x = self.queries(unit)
        variance = (self.predictor.std(x) / self.scale) ** 2
        variance -= np.sum(self._learned(x) ** 2, axis=0)
        mean = self.predictor.mean(x).clip(*self.limits) / self.scale
        return mean, np.sqrt(np.maximum(variance, 1e-24)).clip(max=self._most_std)

    def covariance(self, unit: Array) -> Array:
        x = self.queries(unit)
        learned = self._learned(x)
        matrix = self.predictor.covariance(x, x, self.scale) - learned.T @ learned
        excess = (np.sqrt(np.abs(matrix.diagonal())) / self._most_std).clip(1)
        return matrix / np.outer(excess, excess)

    def noise_variance(self, unit: Array) -> Array:
        return (self.predictor.noise_std_at(self.queries(unit)) / self.scale) ** 2

    @property
    def _most_std(self) -> float:
        return (self.limits[1] - self.limits[0]) / self.scale * MOST_STD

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
