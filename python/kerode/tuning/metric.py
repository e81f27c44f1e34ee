"""The input maps that the tuner searches, as vectors of parameters."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerode._checks import Array
from kerode.input_map import InputMap
from kerode.tuning.data import standardisation

_IGNORED = 1e-30  # A constant column's weight: no effect, yet the map stays invertible.
_LEAST_RATE = 1e-6
_LEAST_WARPED_RATE = 5e-5  # Less would drown in the rounding of the inverse.


def ignored_columns(inputs: InputMap) -> np.ndarray:
    """Which columns were constant when this map was made."""
    return np.abs(inputs.matrix).max(axis=1) < 1e10 * _IGNORED


@dataclass(frozen=True, eq=False)
class Metric:
    """Maps standardised columns t to z = g(t) · mixing · diag(rates).

    The rates are inverse length scales. Two refinements are optional: a unit triangular
    ``mixing``, which lets a front lie across the axes, and g, which bends a column
    from one of its ends on, to shorten a long tail or widen a boundary layer.
    """

    shift: Array
    scale: Array
    varying: np.ndarray  # The numbers of the columns that are not constant.
    log_rates: Array
    mixing: Array | None = None  # Its entries below the diagonal.
    log_bends: Array | None = None
    ends: Array | float = 0.0  # Where each column's bend starts.

    @classmethod
    def standard(cls, x: Array) -> Self:
        table = np.array([standardisation(column) for column in x.T])
        shift, scale = table[:, 0], table[:, 1]
        varying = np.flatnonzero(scale)
        scale = np.where(scale > 0, scale, np.maximum(np.abs(shift), 1.0))
        return cls(shift, scale, varying, np.zeros(len(varying)))

    def standardised(self, x: Array) -> Array:
        return ((x - self.shift) / self.scale)[:, self.varying]

    def stretched(self, factor: float) -> Self:
        least = np.log(_LEAST_WARPED_RATE)
        return replace(
            self, log_rates=np.maximum(self.log_rates - np.log(factor), least)
        )

    def revived(self) -> Self:
        return replace(self, log_rates=np.maximum(self.log_rates, -2.0))

    def refinements(self, x: Array, z_gradient: Array, most_mixed: int) -> list[Self]:
        bent = self.with_bends(self.standardised(x), z_gradient)
        return [bent, self.with_mixing()] if len(self.varying) <= most_mixed else [bent]

    @property
    def n_refinements(self) -> int:
        return len(self.parameters) - len(self.log_rates)

    def with_mixing(self) -> Self:
        """The same unbent map, with the most relevant column first, free to tilt."""
        order, d = np.argsort(-self.log_rates), len(self.varying)
        return replace(
            self,
            varying=self.varying[order],
            log_rates=self.log_rates[order],
            mixing=np.zeros(d * (d - 1) // 2),
        )

    def with_bends(self, t: Array, z_gradient: Array) -> Self:
        """Nearly the same map, each column bent around whichever end gains more."""
        ends = np.array([t.min(axis=0), t.max(axis=0)])
        # asinh(b u) / b = u - b² u³ / 6 + ...
        gains = np.einsum("nd,end->ed", z_gradient, (t - ends[:, None]) ** 3)
        chosen = np.where(gains[0] >= gains[1], ends[0], ends[1])
        return replace(self, log_bends=np.full(len(chosen), -1.0), ends=chosen)

    @property
    def parameters(self) -> Array:
        parts = self.log_rates, self.mixing, self.log_bends
        return np.concatenate([part.ravel() for part in parts if part is not None])

    def with_parameters(self, values: Array) -> Self:
        d = len(self.varying)
        split = d + (0 if self.mixing is None else self.mixing.size)
        return replace(
            self,
            log_rates=values[:d],
            mixing=None if self.mixing is None else values[d:split],
            log_bends=None if self.log_bends is None else values[split:],
        )

    def bounds(self, t: Array) -> list[tuple[float, float]]:
        # On a grid the evidence would shrink a length scale below the spacing.
        gaps = [np.diff(np.unique(column)) for column in t.T]
        most = [-np.log(np.median(gap)) if gap.size else 0.0 for gap in gaps]
        slack = 0.0 if self.log_bends is None else 4.0
        bounds = [(np.log(_LEAST_RATE), max(high, 0.0) + slack) for high in most]
        if self.mixing is not None:
            bounds += [(-30.0, 30.0)] * self.mixing.size
        if self.log_bends is not None:
            bounds += [(-4.0, 4.0)] * len(most)
        return bounds

    def apply(self, t: Array) -> Array:
        return self._bent(t) @ self._matrix()

    def gradient(self, t: Array, z_gradient: Array) -> Array:
        """The chain rule from a gradient in z = apply(t) to one in ``parameters``."""
        bent, matrix = self._bent(t), self._matrix()
        by_matrix = bent.T @ z_gradient
        parts = [np.sum(by_matrix * matrix, axis=0)]
        if self.mixing is not None:
            parts.append(
                (by_matrix * np.exp(self.log_rates))[
                    np.tri(len(matrix), k=-1, dtype=bool)
                ]
            )
        if self.log_bends is not None:
            by_bent, offset = z_gradient @ matrix.T, t - self.ends
            slope = 1 / np.hypot(1, np.exp(self.log_bends) * offset)
            parts.append(np.sum(by_bent * (slope * offset - bent), axis=0))
        return np.concatenate(parts)

    def input_map(self) -> InputMap:
        d = len(self.shift)
        shift, bend, matrix = self.shift.copy(), np.zeros(d), _IGNORED * np.eye(d)
        matrix[np.ix_(self.varying, self.varying)] = self._matrix()
        if self.log_bends is not None:
            shift[self.varying] += self.ends * self.scale[self.varying]
            bend[self.varying] = np.exp(self.log_bends)
        return InputMap(shift, self.scale, bend, matrix, pad=1)

    def _bent(self, t: Array) -> Array:
        if self.log_bends is None:
            return t
        strength = np.exp(self.log_bends)
        return np.arcsinh(strength * (t - self.ends)) / strength

    def _matrix(self) -> Array:
        matrix = np.eye(len(self.varying))
        if self.mixing is not None:
            matrix[np.tri(len(matrix), k=-1, dtype=bool)] = self.mixing
        return matrix * np.exp(self.log_rates)


@dataclass(frozen=True, eq=False)
class FixedMetric:
    """A map that is given, in the role of a Metric with no parameters."""

    given: InputMap
    n_refinements = 0

    def stretched(self, factor: float) -> Self:
        return self

    def revived(self) -> Self:
        return self

    def refinements(self, x: Array, z_gradient: Array, most_mixed: int) -> list[Self]:
        return []

    @property
    def parameters(self) -> Array:
        return np.empty(0)

    def standardised(self, x: Array) -> Array:
        return self.given(x)

    def with_parameters(self, values: Array) -> Self:
        return self

    def bounds(self, t: Array) -> list[tuple[float, float]]:
        return []

    def apply(self, t: Array) -> Array:
        return t

    def gradient(self, t: Array, z_gradient: Array) -> Array:
        return self.parameters

    def input_map(self) -> InputMap:
        return self.given
