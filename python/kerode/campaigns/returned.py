"""Sorts out what one call of a simulator returned, so that nothing costs the run."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.data.names import (
    REGIME,
    STATUS,
    is_gradient_name,
    is_position_name,
    matched,
    mean_name,
    name_key,
    numbered_outputs,
    one_line,
)
from kerode.data.screening import flags_failure, is_flag
from kerode.tables.numbers import is_missing

_MOST_OUTPUTS = 1000


class Returned(NamedTuple):
    values: dict[str, float | str]  # Results and notes. What is not finite is left out.
    arrays: dict[str, Array]
    names: list[str]  # Of all that could be outputs, finite or not.
    reason: str | None = None  # Why it has failed, whatever numbers it gave.


def sorted_out(result: Any, inputs: Mapping[str, Any], known: list[str]) -> Returned:
    """``known`` are the campaign's outputs, if it has any yet."""
    if (named := _by_name(result, known)) is None:
        return _unnamed(result, known)
    values, arrays, names, complaints = dict[str, Any](), dict[str, Array](), [], []
    for key, given in named.items():
        name = matched(str(key), [*known, *inputs, REGIME]) or one_line(str(key))
        name = name if name in named.keys() & {key} or name not in named else str(key)
        is_label = name not in known and (is_flag(name) or name == REGIME)
        value = _label(given) if is_label else _scalar(given)
        if value is None:
            arrays |= _as_array(name, given)
            continue
        if name in inputs and value == inputs[name]:
            continue
        if name_key(name) == STATUS or name in inputs:
            name = f"simulator_{name}"
        elif isinstance(value, float) and not is_gradient_name(name):
            names.append(name)
        if isinstance(value, str) and name not in known and value:
            is_error = name_key(name) == "error" and not is_missing(value)
            if is_error or (is_flag(name) and flags_failure(str(key), value)):
                complaints.append(f"{key}: {value}")
        if value != "" and (isinstance(value, str) or math.isfinite(value)):
            values[name] = value
    has_numbers = bool(names)
    # A table needs a number for each run, so a curve alone is shown by its mean.
    for name, array in arrays.items():
        is_due = mean_name(name) in known if known else not is_position_name(name)
        if is_due and (known or not has_numbers) and array.dtype.kind == "f":
            names = [*dict.fromkeys([*names, mean_name(name)])]
            if (finite := array[np.isfinite(array)]).size:
                values.setdefault(mean_name(name), float(finite.mean()))
    texts = [f"{n}: {v}" for n, v in values.items() if isinstance(v, str)]
    numbers = [
        f"{n} = {values[n]}" for n in known or names if n in {*values} & {*names}
    ]
    if complaints or (texts and not {*values} & {*names}):
        return Returned({}, arrays, names, "; ".join((complaints or texts) + numbers))
    return Returned(values, arrays, names)


def _unnamed(result: Any, known: list[str]) -> Returned:
    if isinstance(value := _scalar(result), str):
        return Returned({}, {}, known, value)
    arrays = _as_array("returned", result if value is None else value)
    numbers = arrays.get("returned", np.empty(0)).squeeze()
    if not np.isfinite(numbers).any():
        return Returned({}, {}, known, None if arrays else f"it returned {result!r}")
    if numbers.ndim > 1 or numbers.size != (
        len(known) or min(numbers.size, _MOST_OUTPUTS)
    ):
        shown = np.array2string(numbers, threshold=6)
        return Returned(
            {}, arrays, known, f"it returned {shown} for the outputs {known}"
        )
    names = known or numbered_outputs(numbers.size)
    pairs = zip(names, numbers.ravel().tolist(), strict=True)
    return Returned({name: x for name, x in pairs if math.isfinite(x)}, {}, names)


def _by_name(result: Any, known: list[str]) -> dict[Any, Any] | None:
    if isinstance(result, pd.DataFrame) and len(result) == 1:
        result = result.iloc[0]
    if isinstance(result, Mapping | pd.Series | pd.DataFrame):
        named = dict(result)
        return named if any(isinstance(name, str) for name in named) else None
    if dataclasses.is_dataclass(result):
        return {f.name: getattr(result, f.name) for f in dataclasses.fields(result)}
    fields = getattr(result, "_fields", ())  # A named tuple is a sequence too.
    return result._asdict() if {*fields} & {*(known or fields)} else None


def _scalar(value: Any) -> float | str | None:
    """None for anything that a cell cannot hold."""
    if value is None or value is np.ma.masked or value is pd.NA:
        return math.nan
    # Python's power of a negative number is complex, where NumPy's is NaN.
    if type(value) is complex:
        return value.real if value.imag == 0 else math.nan
    try:
        return float(np.asarray(value).item())
    except (TypeError, ValueError, OverflowError):
        return one_line(value) if isinstance(value, str) else None


def _label(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}" if math.isfinite(value) else ""
    return "" if value is None else one_line(str(value))


def _as_array(name: str, value: Any) -> dict[str, Array]:
    try:
        array = np.ma.asarray(value)
        is_complex = array.dtype.kind == "c"
        return {
            name: np.ma.filled(array if is_complex else array.astype(float), np.nan)
        }
    except (TypeError, ValueError, OverflowError):
        return {}
