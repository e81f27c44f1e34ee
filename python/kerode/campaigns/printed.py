"""A program's outputs, from what it printed or wrote."""

import json
import re
from contextlib import suppress
from typing import Any

from kerode.campaigns.attempt import RunFailed
from kerode.campaigns.names import slope_names

_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][+-]?\d+)?|nan|inf(?:inity)?)"
# Not the start of 1,5 or 1.2.3 or 12:30, nor Fortran's 1.5-100.
_VALUE = rf"({_NUMBER})(?![\w.]|[,:+-]\d)"
_PAIR = re.compile(rf"(?i)(?<![\w/.])([^\W\d][\w/.]*+)\s*[=:]\s*{_VALUE}")
_is_number = re.compile(_NUMBER, re.IGNORECASE).fullmatch


def printed_outputs(
    text: str, wanted: list[str], inputs: list[str]
) -> dict[str, float] | list[float]:
    """The ``wanted`` outputs or, if none are named, those that end the text."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        raise RunFailed("it gave no output")
    slopes = slope_names(wanted, inputs)
    named = _as_json(text) or _as_json(lines[-1]) or _labelled(lines, wanted + slopes)
    found = named or _as_row(lines, wanted)
    if isinstance(found, list):
        return found
    if missing := [name for name in wanted if name not in found]:
        raise RunFailed(f"its output has no number for {missing[0]}")
    names = wanted + slopes or [name for name in found if name not in inputs]
    kept = {name: found[name] for name in names if name in found}
    if not kept:
        raise RunFailed(f"its output ends in no result: {lines[-1][:80]}")
    return kept


def _as_json(text: str) -> dict[str, float]:
    stored: Any = None
    with suppress(ValueError, RecursionError):
        stored = json.loads(text, parse_int=float)
    pairs = stored.items() if isinstance(stored, dict) else ()
    return {name: value for name, value in pairs if isinstance(value, float)}


def _labelled(lines: list[str], wanted: list[str]) -> dict[str, float]:
    """From "name = value". A solver's last word on a name counts."""
    found: dict[str, float] = {}
    for name in wanted:
        label = re.compile(rf"(?i)(?<![\w/]){re.escape(name)}\s*[=:]\s*(?:{_VALUE})?")
        values = label.findall("\n".join(lines))
        if values and not values[-1]:  # An earlier iterate must not stand in for it.
            raise RunFailed(f"its last {name} is not a plain number")
        if values:
            found[name] = _float(values[-1])
    for line in [] if wanted else reversed(lines):
        if not _PAIR.match(line):
            break
        found = {name: _float(value) for name, value in _PAIR.findall(line)} | found
    return found


def _as_row(lines: list[str], wanted: list[str]) -> dict[str, float] | list[float]:
    """A last line of numbers, with the header of its table if it has one."""
    rows = [re.split(r"\s*[,;]\s*|\s+", line.strip("#[]() ")) for line in lines]
    if not all(map(_is_number, cells := rows[-1])):
        return {}
    values = [_float(cell) for cell in cells]
    header = next((row for row in reversed(rows) if not all(map(_is_number, row))), [])
    # Without names to look for, a line such as "Solver done" would pass for a header.
    is_named = (
        {*wanted} <= {*header} if wanted else "," in lines[0] and header is rows[0]
    )
    if is_named and len(header) == len(values):
        return dict(zip(header, values, strict=True))
    if not wanted and re.search(r"(?<![\d.])\d+,\d+(?![\d.])", lines[-1]):
        raise RunFailed(f"{lines[-1][:80]} may have a decimal comma; print points")
    if wanted and len(wanted) != len(values):
        raise RunFailed(f"its last line has {len(values)} numbers for {len(wanted)}")
    return dict(zip(wanted, values, strict=True)) if wanted else values


def _float(text: str) -> float:
    return float(text.lower().replace("d", "e"))
