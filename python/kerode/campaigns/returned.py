"""Sorts out what one call of a simulator returned, so that no extra costs the run."""

import dataclasses
import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kerode.campaigns.names import STATUS, one_line, slope_names
from kerode.tables.layout import name_key
from kerode.tables.numbers import is_missing, says_failed


class Returned(NamedTuple):
    outputs: Any  # As ``tell`` takes them for one run.
    notes: dict[str, float | str]  # Kept in the table, but not learned from.
    reason: str | None  # What the simulator said, in case it gave no number.


def sorted_out(result: Any, inputs: dict[str, Any], known: list[str]) -> Returned:
    """``known`` are the campaign's outputs. Without any, every number is one."""
    if (named := _by_name(result, known)) is None:
        if isinstance(result, str) and is_missing(result):
            return Returned(None, {}, result)
        return Returned(_real(result), {}, None)
    values = {name: _scalar(value) for name, value in named.items()}
    if others := [name for name, value in values.items() if value is None]:
        warnings.warn(
            f"The simulator's {others} are neither numbers nor text, and are not kept.",
            stacklevel=2,
        )
    kept = {
        name: value
        for name, value in values.items()
        if value is not None and (name not in inputs or value != inputs[name])
    }
    texts = {name: value for name, value in kept.items() if isinstance(value, str)}
    numbers = {name: value for name, value in kept.items() if isinstance(value, float)}
    has_failed = "error" in texts or any(map(says_failed, texts.values()))
    if {*known} & {*kept} or (known and has_failed):  # Else a name is misspelled.
        wanted = {*known, *slope_names(known, [*inputs])}
        numbers = {name: value for name, value in numbers.items() if name in wanted}
    reason = "; ".join(f"{name}: {text}" for name, text in texts.items()) or None
    if not any(map(math.isfinite, numbers.values())):
        return Returned(numbers or None, {}, reason)
    notes = {
        f"simulator_{name}" if name_key(name) == STATUS else name: value
        for name, value in kept.items()
        if isinstance(name, str) and name not in {*numbers, *known}
    }
    return Returned(numbers, notes, None)


def _by_name(result: Any, known: list[str]) -> dict[Any, Any] | None:
    if isinstance(result, pd.DataFrame) and len(result) == 1:
        result = result.iloc[0]
    if isinstance(result, Mapping | pd.Series):
        named = dict(result)
        return named if any(isinstance(name, str) for name in named) else None
    if dataclasses.is_dataclass(result):
        return {f.name: getattr(result, f.name) for f in dataclasses.fields(result)}
    fields = getattr(result, "_fields", ())  # A named tuple is a sequence too.
    return result._asdict() if {*fields} & {*(known or fields)} else None


def _scalar(value: Any) -> float | str | None:
    """None for anything that a cell cannot hold."""
    try:
        return math.nan if value is None else float(np.asarray(_real(value)).item())
    except (TypeError, ValueError, OverflowError):
        return one_line(value) if isinstance(value, str) else None


def _real(value: Any) -> Any:
    """Python's power of a negative number is complex, where NumPy's is NaN."""
    if type(value) is complex:
        return value.real if value.imag == 0 else math.nan
    return math.nan if value is np.ma.masked or value is pd.NA else value
