"""A quick process on one regime's rows, which says how well any row would fit there."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.tuning.quasi_newton import descent, settled
from kerode.tuning.regimes.policy import POLICY
from kerode.tuning.settings import KERNELS

_KERNEL = KERNELS["matern52"]
_LEAST_VARIANCE = 1e-4  # Or a constant side would have infinite evidence.
_LOG_RATIOS, _LOG_RATES = (-20.0, 3.0), (-9.0, 5.0)
_RATE_STD = 3.0  # Of the prior on a log rate.


class Sample(NamedTuple):
    """Distinct rows, with inputs from 0 to 1 and a standardised target."""

    u: Array
    y: Array
    weights: Array

    @property
    def least_rows(self) -> int:
        """Of a regime. Fewer could be outliers, and could not show that they agree."""
        return min(self.u.shape[1] + 2, 6)

    def take(self, rows: np.ndarray) -> "Sample":
        return Sample(self.u[rows], self.y[rows], self.weights[rows])


@dataclass(frozen=True, eq=False)
class Side:
    sample: Sample
    own: np.ndarray  # Which of its rows.
    parameters: Array  # The logarithms of the noise ratio and of each column's rate.
    misfit: float  # Minus the log evidence.

    @classmethod
    def fitted(
        cls, sample: Sample, own: np.ndarray, start: Array | None = None
    ) -> Self:
        (u, y, weights), n, d = sample.take(own), int(own.sum()), sample.u.shape[1]
        kernel, usual = _KERNEL.native(d), -np.log(d) / 2
        start = np.append(-8.0, np.full(d, usual)) if start is None else start

        def objective(values: Array) -> tuple[float, Array]:
            z, noise = u * np.exp(values[1:]), np.exp(values[0]) / weights
            value, _, by_z, by_noise = core.gp_evidence(
                kernel, z, y, noise, n, n * _LEAST_VARIANCE
            )
            offsets = (values[1:] - usual) / _RATE_STD
            by_rate = np.vecdot(by_z.T, z.T) + offsets / _RATE_STD
            gradient = np.concatenate([[by_noise @ noise], by_rate])
            return (value + offsets @ offsets / 2) / n, gradient / n

        bounds = np.transpose([_LOG_RATIOS] + [_LOG_RATES] * d)
        found = settled(descent(objective, start, bounds, POLICY.evaluations), 2e-3)
        return cls(sample, own, found.x, n * found.value)

    @property
    def price(self) -> float:
        """Of its parameters, with the mean and the amplitude."""
        return POLICY.price * (len(self.parameters) + 2)

    @cached_property
    def precision(self) -> Array:
        """The inverse covariance of its rows over the amplitude, with the mean free."""
        inverse = self._inverse
        sums = inverse.sum(axis=0)
        return inverse - np.outer(sums, sums) / sums.sum()

    @cached_property
    def forecast(self) -> tuple[Array, Array]:
        """Every row's target less its prediction from the other rows, and the std."""
        misses, stds = self.forecast_for(self.sample)
        pivots = self.precision.diagonal().clip(1e-12)
        misses[self.own] = self._weights / pivots
        stds[self.own] = np.sqrt(self._amplitude / pivots)
        return misses, stds

    def forecast_for(self, new: Sample) -> tuple[Array, Array]:
        z, y = self._scaled(self.sample.u[self.own]), self.sample.y[self.own]
        cross = core.gram(_KERNEL.native(z.shape[1]), z, self._scaled(new.u), False)
        sums = self._inverse.sum(axis=0)
        misses = new.y - sums @ y / sums.sum() - self._weights @ cross
        unknown = (1 - np.sum(self._factor.whiten(cross) ** 2, axis=0)).clip(0)
        noise = np.exp(self.parameters[0]) / new.weights
        return misses, np.sqrt(self._amplitude * (unknown + noise))

    @cached_property
    def _factor(self) -> "core.Cholesky":
        z = self._scaled(self.sample.u[self.own])
        gram = core.gram(_KERNEL.native(z.shape[1]), z, z, True)
        noise = np.exp(self.parameters[0]) / self.sample.weights[self.own]
        return core.Cholesky(gram, noise)

    @cached_property
    def _inverse(self) -> Array:
        return self._factor.inverse()

    @cached_property
    def _weights(self) -> Array:
        y, sums = self.sample.y[self.own], self._inverse.sum(axis=0)
        return self._factor.solve((y - sums @ y / sums.sum())[:, None])[:, 0]

    @cached_property
    def _amplitude(self) -> float:
        y = self.sample.y[self.own]
        return max(float(self._weights @ (y - y.mean())), 0) / len(y) + _LEAST_VARIANCE

    def _scaled(self, u: Array) -> Array:
        return u * np.exp(self.parameters[1:])


def log_density(misses: Array, stds: Array) -> Array:
    """Student's with two degrees of freedom, since a side errs most at its edge."""
    return -1.5 * np.log1p((misses / stds) ** 2 / 2) - np.log(stds)
