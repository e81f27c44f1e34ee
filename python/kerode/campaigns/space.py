"""The inputs that a campaign may try, and their map from the unit cube."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import qmc

from kerode._base.checks import Array
from kerode.campaigns.axes import Axis, Fidelities, Levels, axis_of, fidelity_axis
from kerode.campaigns.names import FIDELITY, require_names

MAX_INPUTS = 100


@dataclass(frozen=True)
class Space:
    """What sets a run apart: its inputs, and last its fidelity, if it has one."""

    axes: dict[str, Axis]

    @classmethod
    def of(cls, bounds: Any, fidelities: Any = None) -> Self:
        if not isinstance(bounds, Mapping) or not 0 < len(bounds) <= MAX_INPUTS:
            raise ValueError(
                f"bounds must map the names of 1 to {MAX_INPUTS} inputs to "
                "(low, high), such as {'mach': (0.6, 0.9)}; "
                f"got {bounds!r:.200}."
            )
        last = {} if fidelities is None else {FIDELITY: fidelity_axis(fidelities)}
        require_names([*bounds, *last])
        return cls(
            {name: axis_of(name, bound) for name, bound in bounds.items()} | last
        )

    @property
    def fidelities(self) -> Fidelities | None:
        axis = self.axes.get(FIDELITY)
        return axis if isinstance(axis, Fidelities) else None

    @property
    def inputs(self) -> "Space":
        """Without the fidelity."""
        return Space(dict([*self.axes.items()][: -1 if self.fidelities else None]))

    @property
    def categories(self) -> dict[str, Levels]:
        return {n: axis for n, axis in self.axes.items() if isinstance(axis, Levels)}

    @property
    def names(self) -> list[str]:
        return list(self.axes)

    def stored(self) -> dict[str, list[Any]]:
        return {name: axis.stored() for name, axis in self.axes.items()}

    def frame(self, unit: Array) -> pd.DataFrame:
        return pd.DataFrame(
            {name: self.axes[name].values(u) for name, u in self._columns(unit)}
        )

    def unit(self, frame: pd.DataFrame) -> Array:
        return np.column_stack([a.unit(frame[name]) for name, a in self.axes.items()])

    def snapped(self, unit: Array) -> Array:
        """The nearest points that can be run."""
        columns = self._columns(unit.clip(0, 1))
        return np.column_stack([self.axes[name].snapped(u) for name, u in columns])

    def features(self, unit: Array) -> Array:
        return np.hstack([self.axes[n].features(u) for n, u in self._columns(unit)])

    def design(self, n: int, rng: np.random.Generator, margin: float = 0.0) -> Array:
        """Sobol points. A ``margin`` puts that share of them on each face."""
        with warnings.catch_warnings(action="ignore"):  # n is no power of two.
            unit = qmc.Sobol(len(self.axes), seed=rng).random(n)
        return self.snapped((unit - margin) / (1 - 2 * margin))

    def checked(self, frame: pd.DataFrame, rows: str = "X") -> pd.DataFrame:
        """The inputs' columns in their own types, if a model can learn from them."""
        columns: dict[str, Any] = {}
        for name, axis in self.axes.items():
            values = axis.parsed(frame[name])
            if values.hasnans:
                first = int(np.argmax(values.isna()))
                raise ValueError(
                    f"{name!r} must be {axis.wanted}, but row {frame.index[first]} of "
                    f"{rows} has {frame[name].tolist()[first]!r}."
                )
            columns[name] = values.to_numpy()
        return pd.DataFrame(columns, frame.index)

    def first_outside(self, frame: pd.DataFrame) -> str | None:
        """A description of the first value beyond its bounds, if there is one."""
        for row, column in np.argwhere(np.abs(self.unit(frame) - 0.5) > 0.5 + 1e-9):
            name = self.names[column]
            return (
                f"row {frame.index[row]} has {name} = {frame[name].iloc[row]:g}, "
                f"outside the bounds {tuple(self.axes[name].stored()[:2])}"
            )
        return None

    def _columns(self, unit: Array) -> Iterable[tuple[str, Array]]:
        return zip(self.axes, unit.T, strict=True)
