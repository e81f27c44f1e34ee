"""All that the user has said of one output, row by row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kerode._base.checks import Array


@dataclass(frozen=True, eq=False)
class Observations:
    x: Array  # Encoded. With fidelities, the last column is their rank less the top's.
    y: Array
    weights: Array
    gradients: Array | None = None  # Like x, with NaN where unknown.
    noise_stds: Array | None = None
    has_fidelities: bool = False
    regimes: np.ndarray | None = None  # Labels, with None where not given.

    def take(self, rows: np.ndarray) -> Self:
        gradients, stds, regimes = (
            None if part is None else part[rows]
            for part in (self.gradients, self.noise_stds, self.regimes)
        )
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            gradients=gradients,
            noise_stds=stds,
            regimes=regimes,
        )

    def logarithm(self) -> Self:
        """The same rows with log |y| as their target."""
        y = self.y
        return replace(
            self,
            y=np.log(np.abs(y)),
            gradients=None if self.gradients is None else self.gradients / y[:, None],
            noise_stds=None if self.noise_stds is None else self.noise_stds / np.abs(y),
        )
