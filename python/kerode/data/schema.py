"""What each column of a table of runs is."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from kerode._base.checks import Array, listed_rows
from kerode.data.inputs import Fidelities, Input, Interval, Levels, LogInterval, Number


@dataclass(frozen=True)
class Schema:
    """Gradients go by their names, and any other column is a status or a note."""

    inputs: dict[str, Input]
    outputs: list[str]
    fidelity: Fidelities | None = None
    noise: tuple[str, ...] = ()  # The columns of stds: one, or one for each output.
    regime: str | None = None
    classes: Levels | None = None  # Of the only output, if it is no quantity.
    failure_codes: tuple[float, ...] | None = None  # None: found from the values.
    # Whether the user gave the names, which are otherwise numbered.
    names_inputs: bool = True
    names_outputs: bool = True

    @property
    def names(self) -> list[str]:
        return list(self.inputs)

    @cached_property
    def categories(self) -> dict[int, list[Any]]:
        """The levels of each categorical input, by its place."""
        kinds = enumerate(self.inputs.values())
        return {j: list(kind.levels) for j, kind in kinds if isinstance(kind, Levels)}

    @property
    def unbounded(self) -> dict[str, Input]:
        """The inputs as a query holds them: it keeps to levels, but not to bounds."""
        kinds = self.inputs.items()
        return {name: k if isinstance(k, Levels) else Number() for name, k in kinds}

    @property
    def logarithmic(self) -> dict[int, bool]:
        """For each input with a declared range, whether that is logarithmic."""
        return {
            j: isinstance(kind, LogInterval)
            for j, kind in enumerate(self.inputs.values())
            if isinstance(kind, Interval)
        }

    def coded(self, frame: pd.DataFrame, source: str = "X") -> Array:
        """The inputs' columns as a matrix, if each cell is of its input's kind."""
        columns = []
        for name, kind in self.inputs.items():
            columns.append(kind.coded(frame[name]))
            if (bad := np.flatnonzero(np.isnan(columns[-1]))).size:
                raise ValueError(
                    f"{name!r} must be {kind.wanted}, but {source} has "
                    f"{frame[name].tolist()[bad[0]]!r} in "
                    f"{listed_rows(frame.index[bad[:1]])}."
                )
        return np.column_stack(columns)

    def frame(self, x: Array, index: Any = None) -> pd.DataFrame:
        """``x`` under the inputs' names, with each level in place of its number."""
        frame = pd.DataFrame(x, index, self.names)
        for j, levels in self.categories.items():
            codes, dtype = x[:, j].round().astype(int), pd.CategoricalDtype(levels)
            frame.isetitem(j, pd.Categorical.from_codes(codes, dtype=dtype))
        return frame

    def queries(self, x: Array) -> Any:
        """``x`` in the form in which the user gave the inputs."""
        if self.names_inputs:
            return self.frame(x)
        return (
            self.frame(x).set_axis(range(x.shape[1]), axis=1) if self.categories else x
        )
