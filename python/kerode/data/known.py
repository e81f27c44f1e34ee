"""What is known of a table's rows besides x and y, kept in step as folds are cut."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from kerode._base.checks import Array
from kerode.data.categories import Categories, with_levels


@dataclass(frozen=True, eq=False)
class Known:
    """It goes with a matrix ``x`` whose categorical columns hold numbers of levels."""

    names: Sequence[str] | None = None  # Of the inputs.
    categories: Categories = field(default_factory=dict)
    gradients: Array | None = None  # (n, q, d)
    noise_stds: Array | None = None  # (n, q)
    fidelity: Any = None  # An ordered pandas Series of categories.

    def take(self, rows: np.ndarray, outputs: slice = slice(None)) -> Self:
        gradients, stds = (
            None if part is None else part[rows, outputs]
            for part in (self.gradients, self.noise_stds)
        )
        fidelity = None if self.fidelity is None else self.fidelity.iloc[rows]
        return replace(self, gradients=gradients, noise_stds=stds, fidelity=fidelity)

    def ranks(self, n_rows: int) -> np.ndarray:
        """Each row's fidelity: 0 for the highest, and negative below it."""
        if self.fidelity is None:
            return np.zeros(n_rows, dtype=int)
        levels = self.fidelity.cat
        return np.asarray(levels.codes, dtype=int) + 1 - len(levels.categories)

    def queries(self, x: Array) -> Any:
        return with_levels(x, self.names, self.categories)

    def fit(self, estimator: Any, x: Array, y: Array) -> Any:
        if self.noise_stds is not None:
            estimator.set_params(noise=self.noise_stds)
        given = {"gradients": self.gradients, "fidelity": self.fidelity}
        given = {name: part for name, part in given.items() if part is not None}
        return estimator.fit(self.queries(x), y, **given)


NOTHING_MORE = Known()
