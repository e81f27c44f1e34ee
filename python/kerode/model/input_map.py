"""The invertible map from the user's inputs to where the particles start."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.model.encoding import Encoding


class Ramp(NamedTuple):
    """A steep rise in one column, which draws the two sides of a jump apart."""

    column: int
    start: float
    end: float
    height: float

    def share(self, values: Array) -> Array:
        """How much of the rise lies below each value."""
        return np.clip((values - self.start) / (self.end - self.start), 0, 1)


@dataclass(frozen=True, eq=False, repr=False)
class InputMap:
    """z = [r(g((x - shift) / scale)) @ matrix, 0, ..., 0], with ``pad`` zeros.

    g(t) = asinh(bend t) / bend shortens the tails of a column; it is t where bend is 0,
    and a logarithm where bend t is large. r adds the ``ramps``.
    """

    shift: Array
    scale: Array
    bend: Array
    matrix: Array
    pad: int = 0
    ramps: tuple[Ramp, ...] = ()
    encoding: Encoding | None = None  # Applied to x before all else.

    @classmethod
    def identity(cls, n_features: int, pad: int = 0) -> Self:
        zeros = np.zeros(n_features)
        return cls(zeros, np.ones(n_features), zeros, np.eye(n_features), pad)

    @property
    def n_features(self) -> int:
        return len(self.encoding.n_levels) if self.encoding else self.n_columns

    @property
    def n_columns(self) -> int:
        """After the encoding."""
        return len(self.shift)

    @property
    def length_scale(self) -> Array:
        """For each column that is not bent, about the change that moves z by 1."""
        return self.scale / np.linalg.norm(self.matrix, axis=1)

    def __repr__(self) -> str:
        lengths = ", ".join(
            "bent" if bend else f"{length:.3g}"
            for length, bend in zip(self.length_scale, self.bend, strict=True)
        )
        rotated = ", rotated" * bool(np.count_nonzero(self.matrix) > self.n_columns)
        jumps = f", {len(self.ramps)} jumps" * bool(self.ramps)
        return f"InputMap(length scales [{lengths}]{rotated}{jumps})"

    def __call__(self, x: Array) -> Array:
        z = np.zeros((len(x), self.n_columns + self.pad))
        z[:, : self.n_columns] = self._ramped(self.bent(x)) @ self.matrix
        return z

    def bent(self, x: Array) -> Array:
        """The columns after g."""
        t = (self._encoded(x) - self.shift) / self.scale
        if (bent := self.bend > 0).any():
            t[:, bent] = np.arcsinh(self.bend[bent] * t[:, bent]) / self.bend[bent]
        return t

    def invert(self, z: Array) -> Array:
        # Columns of very different lengths would mislead the solver's pivoting.
        lengths = np.linalg.norm(self.matrix, axis=0)
        t = np.linalg.solve(
            (self.matrix / lengths).T, (z[:, : self.n_columns] / lengths).T
        ).T
        for column in {ramp.column for ramp in self.ramps}:
            own = [ramp for ramp in self.ramps if ramp.column == column]
            knots = np.unique([ramp[1:3] for ramp in own])
            rises = sum(ramp.height * ramp.share(knots) for ramp in own)
            t[:, column] -= np.interp(t[:, column], knots + rises, rises)
        bent = self.bend > 0
        t[:, bent] = np.sinh(self.bend[bent] * t[:, bent]) / self.bend[bent]
        x = self.shift + self.scale * t
        return self.encoding.invert(x) if self.encoding else x

    def chain(self, jacobians: Array, x: Array) -> Array:
        """Turn derivatives in z, (N, k, d + pad), into derivatives in x, (N, k, d)."""
        rates = 1 / (
            self.scale
            * np.hypot(1, self.bend * (self._encoded(x) - self.shift) / self.scale)
        )
        if self.ramps:
            t, slopes = self.bent(x), np.ones_like(rates)
            for column, start, end, height in self.ramps:
                is_on = (start < t[:, column]) & (t[:, column] < end)
                slopes[:, column] += is_on * height / (end - start)
            rates *= slopes
        slopes = (jacobians[:, :, : self.n_columns] @ self.matrix.T) * rates[:, None, :]
        return self.encoding.chain(slopes) if self.encoding else slopes

    def _encoded(self, x: Array) -> Array:
        return self.encoding(x) if self.encoding else x

    def _ramped(self, t: Array) -> Array:
        ramped = t.copy() if self.ramps else t
        for ramp in self.ramps:
            ramped[:, ramp.column] += ramp.height * ramp.share(t[:, ramp.column])
        return ramped
