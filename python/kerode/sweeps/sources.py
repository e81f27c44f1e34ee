"""Where a run's data come from: a built-in function, a table, or arrays."""

import hashlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from kerode._base.checks import Array, as_points, as_rows, require_count, require_number
from kerode.datasets import FRONTS, Dataset, Front, arctan, bell, halton
from kerode.model.encoding import Encoding
from kerode.sweeps.settings import require_known

_FUNCTIONS = {"arctan": Front(arctan, 1, 20), **FRONTS}
_ANY_DIMENSION = (arctan, bell)
_READING_KEYS = ("sep", "decimal", "header_row", "encoding")
_COLUMN_KEYS = ("target", "inputs", "ignore")

_halton = lru_cache(maxsize=8)(halton)


class Source(Protocol):
    def load(self, seed: int) -> Dataset: ...

    def describe(self) -> dict[str, Any]:
        """What tells these data from others in a record."""


@dataclass(frozen=True, kw_only=True)
class Sampled:
    """A built-in function on [-1, 1]^d. The test points are uniform and noiseless."""

    function: str
    dimension: int
    n_train: int
    noise: float
    n_test: int = 1000
    design: str = "halton"

    def __post_init__(self) -> None:
        for name in ("dimension", "n_train", "n_test"):
            require_count(name, getattr(self, name))
        require_number("noise", self.noise, zero_ok=True)
        require_known("design", self.design, ("halton", "uniform"))
        front = _FUNCTIONS[self.function]
        if self.dimension != front.dimension and front.function not in _ANY_DIMENSION:
            raise ValueError(
                f"The problem {self.function!r} has dimension {front.dimension}. Only "
                "'arctan' and 'bell' take another."
            )

    def load(self, seed: int) -> Dataset:
        function, rng = _FUNCTIONS[self.function].function, np.random.default_rng(seed)
        x_test = rng.uniform(-1, 1, (self.n_test, self.dimension))
        if self.design == "halton":
            x = _halton(self.n_train, self.dimension)
        else:
            x = rng.uniform(-1, 1, (self.n_train, self.dimension))
        y = function(x) + self.noise * rng.normal(size=len(x))
        return Dataset(x, y, x_test, function(x_test))

    def describe(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in SAMPLING_KEYS}


SAMPLING_KEYS = tuple(f.name for f in fields(Sampled) if f.name != "function")


def sampled(function: str, options: Mapping[str, Any]) -> Sampled:
    require_known("problem", function, _FUNCTIONS)
    front = _FUNCTIONS[function]
    defaults = {key: getattr(front, key) for key in ("dimension", "n_train", "noise")}
    return Sampled(function=function, **(defaults | dict(options)))


def _digest(*arrays: Array) -> str:
    content = b"".join(str(a.shape).encode() + a.tobytes() for a in arrays)
    return hashlib.sha256(content).hexdigest()[:16]


class Arrays:
    """The caller's own training and test data, used as they are."""

    def __init__(self, data: Any) -> None:
        if not isinstance(data, tuple | list) or len(data) != 4:
            raise ValueError("data must be the four arrays (x, y, x_test, y_test).")
        x = as_points("x", data[0])
        x_test = as_points("x_test", data[2], x.shape[1])
        y, y_test = (
            as_rows("y", data[1], len(x)),
            as_rows("y_test", data[3], len(x_test)),
        )
        if y.shape[1:] != y_test.shape[1:]:
            raise ValueError(f"y_test must have y's columns, got shape {y_test.shape}.")
        self._data = Dataset(x, y, x_test, y_test)
        self._digest = _digest(*self._data)

    def load(self, seed: int) -> Dataset:
        return self._data

    def describe(self) -> dict[str, Any]:
        return {"data_digest": self._digest}


class SplitTable:
    """A table that each seed splits anew. It travels with the run to any worker."""

    KEYS = ("table", "test_fraction", *_COLUMN_KEYS, *_READING_KEYS)

    def __init__(self, entry: Mapping[str, Any], folder: Path) -> None:

        from kerode.tables.runs import read_runs  # It brings in pandas.

        if "target" not in entry:
            raise ValueError(f"The table {entry['table']!r} needs a target column.")
        self._fraction = entry.get("test_fraction", 0.2)
        require_number("test_fraction", self._fraction, below=1)
        options = {k: entry[k] for k in _READING_KEYS if k in entry}
        for key in _COLUMN_KEYS:
            options[key] = [str(name) for name in np.atleast_1d(entry.get(key, []))]
        runs = read_runs(
            folder / entry["table"],
            **options,
            notify=lambda note: warnings.warn(note, stacklevel=2),
        )
        whole = ~np.isnan(runs.values).any(axis=1)  # A solver trains on every value.
        counts = (
            len(runs.schema.categories.get(j, ())) for j in range(runs.x.shape[1])
        )
        x = Encoding(tuple(counts))(runs.x[whole])
        self._x, self._y = x, runs.values[whole]
        self._n_test = max(round(self._fraction * len(x)), 1)
        if len(x) - self._n_test < 2:
            raise ValueError(
                f"test_fraction={self._fraction} leaves under two of the {len(x)} rows "
                f"of {entry['table']!r} to train on."
            )
        self._digest = _digest(self._x, self._y)

    def load(self, seed: int) -> Dataset:
        """The training rows set the scales: x in [-1, 1], and y standardised."""
        order = np.random.default_rng(seed).permutation(len(self._x))
        test, train = order[: self._n_test], order[self._n_test :]
        low, span = self._x[train].min(axis=0), np.ptp(self._x[train], axis=0)
        x = 2 * (self._x - low) / np.where(span > 0, span, np.inf) - 1
        mean, std = self._y[train].mean(axis=0), self._y[train].std(axis=0)
        y = (self._y - mean) / np.where(std > 0, std, 1)
        return Dataset(x[train], y[train], x[test], y[test])

    def describe(self) -> dict[str, Any]:
        return {"data_digest": self._digest, "test_fraction": self._fraction}
