"""Each input's range, and a family of bends that holds the line and the logarithm."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerode._base.checks import Array
from kerode.model.input_map import InputMap
from kerode.tuning.data import standardisation

IGNORED = 1e-30  # A constant column's weight: no effect, yet the map stays invertible.
_STRAIGHT = 1e-3  # A smaller curvature counts as none.
_SHARPNESS = 1e4  # asinh(t) is log(2 t) to 1 / 4t², and t is at least this on the rows.


def ignored_columns(inputs: InputMap) -> np.ndarray:
    """Which columns were constant when this map was made."""
    return np.abs(inputs.matrix).max(axis=1) < 1e10 * IGNORED


def curved(u: Array, curvatures: Array) -> Array:
    """log(1 + (e^κ - 1) u) / κ, which maps [0, 1] to itself.

    Its slope falls by the factor e^κ, so κ = log(max / min) gives a column's logarithm.
    """
    k = _nonzero(curvatures)
    return np.log1p(np.expm1(k) * u) / k


def curved_slope(u: Array, curvatures: Array, values: Array) -> Array:
    """The derivative in κ of ``values`` = curved(u, κ)."""
    k = _nonzero(curvatures)
    return (np.exp(k) * u / (1 + np.expm1(k) * u) - values) / k


def _nonzero(curvatures: Array) -> Array:
    return np.copysign(np.maximum(np.abs(curvatures), 1e-7), curvatures)


@dataclass(frozen=True, eq=False)
class Axes:
    """Arrays over ``varying`` hold an entry for each column that is not constant."""

    low: Array
    width: Array
    varying: np.ndarray
    curvatures: Array

    @classmethod
    def of(cls, x: Array) -> Self:
        varying = np.flatnonzero([standardisation(column)[1] for column in x.T])
        low = x.min(axis=0)
        width = np.maximum(np.abs(low), 1.0)
        width[varying] = np.ptp(x[:, varying], axis=0)
        return cls(low, width, varying, np.zeros(len(varying)))

    def unit(self, x: Array) -> Array:
        """The varying columns, from 0 to 1 and not yet bent."""
        return ((x - self.low) / self.width)[:, self.varying]

    def apply(self, u: Array) -> Array:
        return curved(u, self.curvatures) if np.count_nonzero(self.curvatures) else u

    @property
    def logarithmic(self) -> Array:
        """The curvatures that take the logarithm of each positive column, or 0."""
        low, width = self.low[self.varying], self.width[self.varying]
        return np.log1p(width / np.where(low > 1e-30 * width, low, np.inf))

    def as_designed(self, x: Array, declared: Mapping[int, bool]) -> Self:
        """Logarithmic as ``declared``, or else where that makes the rows even."""
        u, logs = np.sort(self.unit(x), axis=0), self.logarithmic
        even = np.linspace(0, 1, len(u))[:, None]
        before, after = (np.abs(v - even).mean(axis=0) for v in (u, curved(u, logs)))
        guesses = zip(self.varying, (logs > 2) & (after < before / 2), strict=True)
        is_log = [declared.get(column, guess) for column, guess in guesses]
        return replace(self, curvatures=logs * is_log)

    def input_map(self, matrix: Array) -> InputMap:
        """The map x → apply(unit(x)) @ matrix, up to a constant."""
        d, k = len(self.low), self.curvatures
        is_bent = np.abs(k) > _STRAIGHT
        shift, bend, gains = self.low.copy(), np.zeros(d), np.ones(len(k))
        shift[self.varying] += self.width[self.varying] / 2
        columns, k = self.varying[is_bent], k[is_bent]
        shift[columns] = self.low[columns] - self.width[columns] / np.expm1(k)
        bend[columns] = _SHARPNESS * np.expm1(np.abs(k))
        gains[is_bent] = bend[columns] / np.abs(k)
        whole = IGNORED * np.eye(d)
        whole[np.ix_(self.varying, self.varying)] = gains[:, None] * matrix
        return InputMap(shift, self.width, bend, whole, pad=1)
