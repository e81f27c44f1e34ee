"""The invertible map from the user's inputs to where the particles start."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kerode._checks import Array


@dataclass(frozen=True, eq=False, repr=False)
class InputMap:
    """z = [g((x - shift) / scale) @ matrix, 0, ..., 0], with ``pad`` zeros.

    g(t) = asinh(bend t) / bend shortens the tails of a column; it is t where bend is 0.
    """

    shift: Array
    scale: Array
    bend: Array
    matrix: Array
    pad: int = 0

    @classmethod
    def identity(cls, n_features: int, pad: int = 0) -> Self:
        zeros = np.zeros(n_features)
        return cls(zeros, np.ones(n_features), zeros, np.eye(n_features), pad)

    @property
    def n_features(self) -> int:
        return len(self.shift)

    @property
    def length_scale(self) -> Array:
        """For each column, about the change that moves z by 1."""
        return self.scale / np.linalg.norm(self.matrix, axis=1)

    def __repr__(self) -> str:
        lengths = ", ".join(f"{length:.3g}" for length in self.length_scale)
        rotated = ", rotated" * bool(np.count_nonzero(self.matrix) > self.n_features)
        bent = ", bent" * bool(self.bend.any())
        return f"InputMap(length scales [{lengths}]{rotated}{bent})"

    def __call__(self, x: Array) -> Array:
        t = (x - self.shift) / self.scale
        if (bent := self.bend > 0).any():
            t[:, bent] = np.arcsinh(self.bend[bent] * t[:, bent]) / self.bend[bent]
        z = np.zeros((len(x), self.n_features + self.pad))
        z[:, : self.n_features] = t @ self.matrix
        return z

    def invert(self, z: Array) -> Array:
        # Columns of very different lengths would mislead the solver's pivoting.
        lengths = np.linalg.norm(self.matrix, axis=0)
        t = np.linalg.solve(
            (self.matrix / lengths).T, (z[:, : self.n_features] / lengths).T
        ).T
        bent = self.bend > 0
        t[:, bent] = np.sinh(self.bend[bent] * t[:, bent]) / self.bend[bent]
        return self.shift + self.scale * t

    def chain(self, jacobians: Array, x: Array) -> Array:
        """Turn derivatives in z, (N, k, d + pad), into derivatives in x, (N, k, d)."""
        rates = 1 / (
            self.scale * np.hypot(1, self.bend * (x - self.shift) / self.scale)
        )
        return (jacobians[:, :, : self.n_features] @ self.matrix.T) * rates[:, None, :]
