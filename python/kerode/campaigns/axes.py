"""The kinds of input, each with its map from the unit interval."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from kerode._base.checks import Array, require_number
from kerode.campaigns.names import require_text

MAX_LEVELS = 10
_DIGITS = 7  # Of an input's range. Runs print short, and read back as the same bits.


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    wanted: ClassVar[str] = "a finite number"

    def parsed(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """With NaN for each cell that is not what is ``wanted``."""
        if cells.dtype.kind in "mM":
            return pd.Series(np.nan, cells.index)
        values = pd.to_numeric(cells, errors="coerce").astype(float)
        return values.where(np.isfinite(values))

    def stored(self) -> list[Any]:
        return [self.low, self.high]

    def values(self, unit: Array) -> Any:
        span = self.high - self.low
        digits = _DIGITS - math.ceil(math.log10(span))
        values = np.round(self.low + span * unit, min(digits, 300))
        return values.clip(self.low, self.high) + 0.0  # Never -0.0.

    def unit(self, values: Any) -> Array:
        return (np.asarray(values, float) - self.low) / (self.high - self.low)

    def snapped(self, unit: Array) -> Array:
        return unit

    def features(self, unit: Array) -> Array:
        """Coordinates in which distance means something."""
        return unit[:, None]

    def log_stretch(self, values: Array) -> Array:
        """log d value / d unit, up to a constant."""
        return np.zeros(len(values))


class LogInterval(Interval):
    wanted = "a positive number"

    def parsed(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        return super().parsed(cells).where(lambda values: values > 0)

    def stored(self) -> list[Any]:
        return [self.low, self.high, "log"]

    def values(self, unit: Array) -> Any:
        span = math.log(self.high) - math.log(self.low)
        digits = _DIGITS - min(math.floor(math.log10(span)), 0)
        exact = np.exp(math.log(self.low) + span * unit)
        return np.clip([float(f"{v:.{digits}g}") for v in exact], self.low, self.high)

    def unit(self, values: Any) -> Array:
        low, high = np.log([self.low, self.high])
        return (np.log(np.asarray(values, float)) - low) / (high - low)

    def log_stretch(self, values: Array) -> Array:
        return np.log(values)


class WholeNumbers(Interval):
    """Each value has an equal share of the unit interval, and stands at its middle."""

    wanted = "a whole number"

    def parsed(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        values = super().parsed(cells).where(lambda v: (v % 1 == 0) & (v.abs() < 1e15))
        return values if values.hasnans else values.astype(np.int64)

    def stored(self) -> list[Any]:
        return [int(self.low), int(self.high), "int"]

    def values(self, unit: Array) -> Any:
        steps = np.floor(unit * (self.high - self.low + 1))
        return (self.low + steps).clip(self.low, self.high).astype(np.int64)

    def unit(self, values: Any) -> Array:
        return (np.asarray(values, float) - self.low + 0.5) / (self.high - self.low + 1)

    def snapped(self, unit: Array) -> Array:
        return self.unit(self.values(unit))


@dataclass(frozen=True)
class Levels:
    levels: tuple[Any, ...]

    @property
    def wanted(self) -> str:
        return f"one of {list(self.levels)}"

    def parsed(self, cells: "pd.Series[Any]") -> "pd.Series[Any]":
        spelled = {_spelling(level): level for level in self.levels}
        return pd.Series([spelled.get(_spelling(c)) for c in cells], cells.index)

    def stored(self) -> list[Any]:
        return list(self.levels)

    def numbers(self, unit: Array) -> np.ndarray:
        return (unit * len(self.levels)).astype(int).clip(0, len(self.levels) - 1)

    def values(self, unit: Array) -> Any:
        return np.array(self.levels)[self.numbers(unit)]

    def unit(self, values: Any) -> Array:
        return (pd.Index(self.levels).get_indexer(values) + 0.5) / len(self.levels)

    def snapped(self, unit: Array) -> Array:
        return (self.numbers(unit) + 0.5) / len(self.levels)

    def features(self, unit: Array) -> Array:
        """Any two levels are as far apart as the ends of a range."""
        return np.eye(len(self.levels))[self.numbers(unit)] / np.sqrt(2)

    def log_stretch(self, values: Array) -> Array:
        return np.zeros(len(values))


@dataclass(frozen=True)
class Fidelities(Levels):
    """The last level is the truth."""

    costs: tuple[float, ...] = field(compare=False)

    @property
    def shares(self) -> Array:
        """The costs over that of the truth."""
        return np.divide(self.costs, self.costs[-1])


def fidelity_axis(costs: Any) -> Fidelities:
    """Numbered levels are ordered by their numbers, and named ones by their costs."""
    if not isinstance(costs, Mapping) or not 2 <= len(costs) <= MAX_LEVELS:
        raise ValueError(
            f"fidelities must map 2 to {MAX_LEVELS} levels to their costs, such as "
            f"{{'coarse': 1, 'fine': 20}}; got {costs!r:.200}."
        )
    are_numbers = all(type(level) in (int, float) for level in costs)
    for level, cost in costs.items():
        require_number(f"The cost of fidelity {level!r}", cost)
        if not are_numbers:
            require_text("Unless all are numbers, a fidelity", level)
    levels = sorted(costs, key=lambda level: level if are_numbers else costs[level])
    if max(costs[level] for level in levels[:-1]) >= costs[levels[-1]]:
        raise ValueError(f"The highest fidelity must cost the most, got {costs!r}.")
    return Fidelities(tuple(levels), tuple(float(costs[level]) for level in levels))


def _spelling(level: Any) -> str:
    """The same for 1, 1.0 and "1,0"."""
    text = unicodedata.normalize("NFC", str(level).strip())
    return repr(float(text.replace(",", "."))) if _PLAIN(text) else text


def _categories(name: str, levels: list[str]) -> Levels:
    for level in levels:
        require_text(f"A level of {name!r}", level)
    if not 2 <= len({*levels}) == len(levels) <= MAX_LEVELS:
        raise ValueError(
            f"{name!r} must have 2 to {MAX_LEVELS} different levels, got {levels}."
        )
    return Levels(tuple(map(str, levels)))


_PLAIN = re.compile(r"-?\d+([.,]\d+)?").fullmatch
_KINDS = {"log": LogInterval, "int": WholeNumbers}
Axis = Interval | Levels


def axis_of(name: str, bound: Any) -> Axis:
    parts = list(bound) if isinstance(bound, tuple | list | np.ndarray) else []
    if parts and all(isinstance(part, str) for part in parts):
        return _categories(name, parts)
    ends, kind = parts[:2], [str(part) for part in parts[2:]]
    are_numbers = all(
        isinstance(end, Real) and not isinstance(end, bool) for end in ends
    )
    if len(ends) < 2 or not are_numbers or kind not in ([], ["log"], ["int"]):
        raise ValueError(
            f"The bounds of {name!r} must be (low, high), (low, high, 'log'), "
            f"(low, high, 'int') or a list of levels as text; got {bound!r}."
        )
    low, high = map(float, ends)
    if not 0 < high - low < math.inf:
        fault = "finite, with low below high"
    elif kind == ["log"] and low <= 0:
        fault = "positive on a logarithmic scale"
    elif kind == ["int"] and (low % 1 or high % 1 or max(-low, high) > 1e14):
        fault = "whole numbers of at most 14 digits"
    else:
        return (_KINDS[kind[0]] if kind else Interval)(low, high)
    raise ValueError(f"The bounds of {name!r} must be {fault}; got {bound!r}.")
