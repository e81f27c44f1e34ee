"""The inputs that a campaign may try, and their map from the unit cube."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import qmc

from kerode._base.checks import Array
from kerode.campaigns.rules import Allowed, Rules
from kerode.data.grammar import described, fidelities_with_costs
from kerode.data.inputs import Axis, Fidelities, Interval, Levels
from kerode.data.names import FIDELITY, STATUS, name_key
from kerode.data.runs import Runs
from kerode.tables.numbers import is_number

MAX_INPUTS, MAX_LEVELS = 100, 10
_FIRST_DRAW, _MOST_DRAWN, _ENOUGH_ALLOWED = 2**12, 2**19, 64


@dataclass(frozen=True)
class Space:
    """What sets a run apart: its inputs, and last its fidelity, if it has one."""

    axes: dict[str, Axis]
    rules: Rules | None = field(default=None, compare=False)

    @classmethod
    def of(cls, bounds: Any, fidelities: Any = None) -> Self:
        if not isinstance(bounds, Mapping) or not 0 < len(bounds) <= MAX_INPUTS:
            raise ValueError(
                f"bounds must map the names of 1 to {MAX_INPUTS} inputs to "
                "(low, high), such as {'mach': (0.6, 0.9)}; "
                f"got {bounds!r:.200}."
            )
        last = (
            {} if fidelities is None else {FIDELITY: fidelities_with_costs(fidelities)}
        )
        require_names([*bounds, *last])
        return cls({name: _axis(name, bound) for name, bound in bounds.items()} | last)

    def obeying(self, allowed: Allowed) -> Self:
        names = self.inputs.names
        numbers = [name for name in names if name not in self.categories]
        rules = Rules(allowed, names, numbers)
        space = replace(self, rules=rules if rules.texts != [] else None)
        if space.rules and not len(space.inputs._allowed_points):
            raise ValueError(
                f"The rules allow none of {_MOST_DRAWN:,} points within the bounds. "
                "Check them, or narrow the bounds. An equality needs an input to be "
                "left out."
            )
        return space

    def allows(self, unit: Array) -> np.ndarray:
        """By the very values that a run would get."""
        return self.rules(self.frame(unit)) if self.rules else np.ones(len(unit), bool)

    def admits(self, inputs: dict[str, Any]) -> bool:
        return not self.rules or bool(self.rules(pd.DataFrame([inputs]))[0])

    @property
    def fidelities(self) -> Fidelities | None:
        axis = self.axes.get(FIDELITY)
        return axis if isinstance(axis, Fidelities) else None

    @cached_property
    def inputs(self) -> "Space":
        """Without the fidelity."""
        return (
            Space(dict([*self.axes.items()][:-1]), self.rules)
            if self.fidelities
            else self
        )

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
        """Sobol points. A ``margin`` puts that share of them on each face.

        Those that the rules forbid give way to others, spread over what is allowed.
        """
        points = self._sobol(n, rng, margin)
        if not (is_barred := ~self.allows(points)).any():
            return points
        known = np.vstack([points[~is_barred], self._allowed_points])
        more = known[rng.integers(len(known), size=is_barred.sum())]
        # Steps along differences of allowed points suit a region of any shape.
        for share in 1.0, 0.5, 0.2:
            a, b = known[rng.integers(len(known), size=(2, len(more)))]
            moved = self.snapped(more + share * rng.random((len(more), 1)) * (a - b))
            more = np.where(self.allows(moved)[:, None], moved, more)
        points[is_barred] = more
        return points

    @cached_property
    def _allowed_points(self) -> Array:
        rng, size, found = np.random.default_rng(0), _FIRST_DRAW, list[Array]()
        while size <= _MOST_DRAWN and len(found) < _ENOUGH_ALLOWED:
            points = self._sobol(size // 2, rng, 0.0)
            found += [*points[self.allows(points)]]
            size *= 2
        return np.array(found)

    def _sobol(self, n: int, rng: np.random.Generator, margin: float) -> Array:
        with warnings.catch_warnings(action="ignore"):  # n is no power of two.
            unit = qmc.Sobol(len(self.axes), seed=rng).random(n)
        return self.snapped((unit - margin) / (1 - 2 * margin))

    def records(self, unit: Array) -> list[dict[str, Any]]:
        return self.frame(unit).to_dict("records")  # type: ignore[return-value]

    def spent(self, runs: Runs) -> int:
        """In runs of the highest fidelity, rounded up."""
        if not self.fidelities or runs.ranks is None:
            return len(runs)
        return int(np.ceil(self.fidelities.shares[runs.ranks - 1].sum() - 1e-9))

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


def require_names(names: Iterable[Any]) -> None:
    """They must survive a trip through the campaign's table."""
    seen = {STATUS: STATUS}
    for name in names:
        if not _is_plain(name) or is_number(name) or not name_key(name):
            raise ValueError(
                "A column's name must be a line of text that is no number, with no "
                f"space or quotation mark at either end; got {name!r}."
            )
        if other := seen.get(name_key(name)):
            raise ValueError(
                f"The name {name!r} is too like the column {other!r} for a table to "
                "tell them apart. Choose another."
            )
        seen[name_key(name)] = name


def _axis(name: str, bound: Any) -> Axis:
    kind = described(name, bound)
    if isinstance(kind, Levels):
        are_plain = all(_is_plain(x) and x[0] not in "#%" for x in kind.levels)
        if not (2 <= len(kind.levels) <= MAX_LEVELS and are_plain):
            raise ValueError(
                f"{name!r} must have 2 to {MAX_LEVELS} levels, each a line of text "
                f"that does not begin with a space, # or %; got {bound!r}."
            )
        return Levels(kind.levels)
    if isinstance(kind, Interval) and kind.low < kind.high:
        return kind
    raise ValueError(
        f"A campaign needs levels or a range for {name!r}, with low below high; got "
        f"{bound!r}. A distribution goes in the goal, and a constant in the simulator."
    )


def _is_plain(text: Any) -> bool:
    return (
        isinstance(text, str) and text.isprintable() and text == text.strip(' "') != ""
    )
