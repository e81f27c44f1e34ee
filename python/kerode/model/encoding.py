"""From the user's columns to the tuner's: indicators for levels, and the fidelity."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerode._base.checks import Array


@dataclass(frozen=True)
class Encoding:
    """A categorical column holds the number of its level, counted from 0.

    With three levels or more it becomes an indicator for each. A column for the
    fidelity comes last, and is 0 at the highest.
    """

    n_levels: tuple[int, ...]  # For each of the user's columns; 0 for a number.
    adds_fidelity: bool = False

    @cached_property
    def sources(self) -> np.ndarray:
        """The user's column behind each encoded one but the fidelity."""
        widths = [n if n > 2 else 1 for n in self.n_levels]
        return np.repeat(np.arange(len(widths)), widths)

    @property
    def width(self) -> int:
        return len(self.sources) + self.adds_fidelity

    @property
    def is_plain(self) -> bool:
        return not (any(self.n_levels) or self.adds_fidelity)

    def __call__(self, x: Array) -> Array:
        out = np.zeros((len(x), self.width))
        out[:, : len(self.sources)] = x[:, self.sources]
        for column, n in enumerate(self.n_levels):
            if n and not np.isin(x[:, column], np.arange(n)).all():
                raise ValueError(
                    f"Column {column} is categorical, so it must hold the number of a "
                    f"level, from 0 to {n - 1}."
                )
            if n > 2:
                out[:, self._places(column)] = x[:, [column]] == np.arange(n)
        return out

    def invert(self, encoded: Array) -> Array:
        x = np.empty((len(encoded), len(self.n_levels)))
        for column, n in enumerate(self.n_levels):
            own = encoded[:, self._places(column)]
            x[:, column] = own.argmax(axis=1) if n > 2 else own[:, 0]
            if n in (1, 2):
                x[:, column] = own[:, 0].round().clip(0, n - 1)
        return x

    def chain(self, derivatives: Array) -> Array:
        """Derivatives in the user's columns, along the last axis; 0 for a category."""
        first = np.searchsorted(self.sources, np.arange(len(self.n_levels)))
        return derivatives[..., first] * (np.array(self.n_levels) == 0)

    def observed_gradients(self, gradients: Array) -> Array:
        """The reverse for what was measured, which is unknown but for numbers."""
        out = np.full((*gradients.shape[:-1], self.width), np.nan)
        is_number = np.flatnonzero(np.array(self.n_levels)[self.sources] == 0)
        out[..., is_number] = gradients[..., self.sources[is_number]]
        return out

    def _places(self, column: int) -> np.ndarray:
        return np.flatnonzero(self.sources == column)
