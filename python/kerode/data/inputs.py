"""What can be said of an input. Campaigns, goals and analyses all use these.

A campaign reaches an input from the unit interval, with ``values``, and an analysis
from a standard normal variable, with ``from_normal``.
"""

import math
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from kerode._base.checks import Array
from kerode.data.names import FIDELITY, unescaped

_DIGITS = 7  # Of an input's range. Runs print short, and read back as the same bits.
_FARTHEST = 8.0  # In standard deviations. Beyond it, a probability rounds to 1.


@dataclass(frozen=True)
class Number:
    """A quantity of which nothing has been declared."""

    wanted: ClassVar[str] = "a finite number"

    def coded(self, cells: Any) -> Array:
        """The cells as a model takes them, and NaN where not what is ``wanted``."""
        cells = pd.Series(cells)
        if cells.dtype.kind in "mM":
            return np.full(len(cells), np.nan)
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where(self._admits(values), values, np.nan)

    def decoded(self, values: Array) -> Any:
        return values

    def stored(self) -> list[Any] | None:
        return None

    def _admits(self, values: Array) -> np.ndarray:
        return np.isfinite(values)


@dataclass(frozen=True)
class Interval(Number):
    """Evenly from ``low`` to ``high``, which are equal for an input held fixed."""

    low: float
    high: float

    def stored(self) -> list[Any]:
        return [self.low, self.high]

    def from_normal(self, u: Array) -> Array:
        return self.low + (self.high - self.low) * ndtr(u)

    def log_density(self, values: Array) -> Array:
        """Up to a constant."""
        is_inside = (self.low <= values) & (values <= self.high)
        return np.where(is_inside, -self.log_stretch(values), -np.inf)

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

    def stored(self) -> list[Any]:
        return [self.low, self.high, "log"]

    def from_normal(self, u: Array) -> Array:
        return self.low * (self.high / self.low) ** ndtr(u)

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

    def _admits(self, values: Array) -> np.ndarray:
        return (values > 0) & (values < np.inf)


class WholeNumbers(Interval):
    """Each value has an equal share of the unit interval, and stands at its middle."""

    wanted = "a whole number"

    def decoded(self, values: Array) -> Any:
        return values.astype(np.int64)

    def stored(self) -> list[Any]:
        return [int(self.low), int(self.high), "int"]

    def from_normal(self, u: Array) -> Array:
        return self.values(ndtr(u)).astype(float)

    def values(self, unit: Array) -> Any:
        steps = np.floor(unit * (self.high - self.low + 1))
        return (self.low + steps).clip(self.low, self.high).astype(np.int64)

    def unit(self, values: Any) -> Array:
        return (np.asarray(values, float) - self.low + 0.5) / (self.high - self.low + 1)

    def snapped(self, unit: Array) -> Array:
        return self.unit(self.values(unit))

    def _admits(self, values: Array) -> np.ndarray:
        return (np.abs(values) < 1e15) & (values == np.round(values))


@dataclass(frozen=True)
class Law(Number):
    """A SciPy distribution, by its quantiles from either end and its density."""

    name: str
    lower: Callable[[Array], Array]
    upper: Callable[[Array], Array]
    log_density: Callable[[Array], Array]

    def from_normal(self, u: Array) -> Array:
        """Each tail is counted from its own end, which keeps small probabilities."""
        x, tails = np.empty(len(u)), ndtr(-np.minimum(np.abs(u), _FARTHEST))
        x[u <= 0], x[u > 0] = self.lower(tails[u <= 0]), self.upper(tails[u > 0])
        if not np.isfinite(x).all():
            raise ValueError(
                f"The distribution of {self.name!r} gives NaN or infinity in its "
                "tails. Truncate it."
            )
        return x


@dataclass(frozen=True)
class Levels:
    """A model takes a level by its number, counted from 0."""

    levels: tuple[Any, ...]
    odds: tuple[float, ...] = field(default=(), kw_only=True)  # By default, equal.

    @property
    def wanted(self) -> str:
        return f"one of {str(list(self.levels))[:400]}"

    def coded(self, cells: Any) -> Array:
        """By a level's text, or else as a spreadsheet may have respelled it."""
        known = {_text(level): code for code, level in enumerate(self.levels)}
        loose = {_value(level): code for code, level in enumerate(self.levels)}
        places, distinct = pd.Series(cells).factorize()
        codes = [known.get(_text(c), loose.get(_value(c), np.nan)) for c in distinct]
        return np.array([*codes, np.nan], float)[places]

    def decoded(self, values: Array) -> Any:
        return pd.Index(self.levels).to_numpy()[np.round(values).astype(int)]

    def stored(self) -> list[Any]:
        return list(self.levels)

    def from_normal(self, u: Array) -> Array:
        odds = np.array(self.odds or [1] * len(self.levels))
        codes = np.flatnonzero(odds)
        borders = ndtri(np.cumsum(odds[codes])[:-1] / odds.sum())
        return codes[np.searchsorted(borders, u)].astype(float)

    def log_density(self, values: Any) -> Array:
        odds = np.array(self.odds or [1] * len(self.levels))
        with np.errstate(divide="ignore"):
            return np.log(odds[self.coded(values).astype(int)])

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
    """From the coarsest level to the truth. Only a campaign knows their costs."""

    costs: tuple[float, ...] = field(default=(), compare=False)
    column: str = field(default=FIDELITY, compare=False)

    @property
    def cost_of(self) -> dict[Any, float]:
        return dict(zip(self.levels, self.costs, strict=True))

    @property
    def shares(self) -> Array:
        """The costs over that of the truth."""
        return np.divide(self.costs, self.costs[-1])


Input = Number | Levels
Axis = Interval | Levels  # What a campaign can search.
Variation = Interval | Law | Levels  # What an analysis can draw from.


def level_text(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", unescaped(cell.strip())).split())


def _text(level: Any) -> str:
    return level_text(str(level))


def _value(level: Any) -> float | str:
    """The same for 1, "1.0" and "01", and for True and "TRUE"."""
    text = _text(level)
    if text.lower() in ("true", "false"):
        return text.lower()
    try:
        return float(text) if text[-1:].isdecimal() else text
    except ValueError:
        return text
