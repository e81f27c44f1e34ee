"""A program's outputs, from what it printed or wrote."""

import json
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from kerode.campaigns.attempt import RunFailed
from kerode.campaigns.names import slope_names

_NUMBER = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[ed][+-]?\d+)?|nan|inf(?:inity)?)"
# Not the start of 1,5 or 1.2.3, 12:30, 1/2 or 1'000, nor Fortran's 1.5-100.
_VALUE = rf"({_NUMBER})(?![\w.]|[,:/'+-]\d)"
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_PAIR = re.compile(rf"(?i)(?<![\w/.])([^\W\d][\w/.]*+)\s*[=:]\s*{_VALUE}")
_is_number = re.compile(_NUMBER, re.IGNORECASE).fullmatch


def printed_outputs(
    text: str, wanted: list[str], inputs: list[str]
) -> dict[str, float] | list[float]:
    """The ``wanted`` outputs or, if none are named, those that end the text."""
    text = _COLOUR.sub("", text).replace("\u2212", "-")
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        raise RunFailed("it gave no output")
    slopes = slope_names(wanted, inputs)
    objects = text, text[text.rfind("\n{") + 1 :], lines[-1]
    parsed = (_as_json(each, wanted) for each in objects)
    named = next((p for p in parsed if _matched(wanted or [*p], p)), None)
    found = named or _labelled(lines, wanted + slopes) or _as_row(lines, wanted)
    if isinstance(found, list):
        return found
    found = {name: found[key] for name, key in _matched(wanted, found).items()} | found
    if missing := [name for name in wanted if name not in found]:
        raise RunFailed(f"its output has no number for {missing[0]}")
    names = wanted + slopes or [name for name in found if name not in inputs]
    kept = {name: found[name] for name in names if name in found}
    if not kept:
        raise RunFailed(f"its output ends in no result: {lines[-1][:80]}")
    return kept


def _matched(wanted: list[str], names: Iterable[str]) -> dict[str, str]:
    """For each that is wanted, the name that is spelled just so, or up to case."""
    exact = {name: name for name in names}
    alike = {name.casefold(): name for name in exact}
    found = {name: exact.get(name, alike.get(name.casefold())) for name in wanted}
    return {name: own for name, own in found.items() if own is not None}


def _as_json(text: str, wanted: list[str]) -> dict[str, float]:
    """Python's print of a dict counts too."""
    stored: Any = None
    for spelling in (text, text.replace("'", '"').replace(": None", ": null")):
        with suppress(ValueError, RecursionError):
            stored = json.loads(spelling, parse_int=float)
            break
    pairs = stored.items() if isinstance(stored, dict) else ()
    return {
        name: math.nan if value is None else value
        for name, value in pairs
        if isinstance(value, float) or (value is None and name in wanted)
    }


def _labelled(lines: list[str], wanted: list[str]) -> dict[str, float]:
    """From "name = value". A solver's last word on a name counts."""
    found, text = dict[str, float](), "\n".join(lines)
    for name in wanted:
        label = rf"(?<![\w/])(?<!\w[.-]){re.escape(name)}\s*[=:]\s*(?i:{_VALUE})?"
        values = re.findall(label, text, _case_of(name, text))
        if values and not values[-1]:  # An earlier iterate must not stand in for it.
            raise RunFailed(f"its last {name} is not a plain number")
        if values:
            found[name] = _float(values[-1])
    for line in [] if wanted else reversed(lines):
        if not _PAIR.match(line):
            break
        found = {name: _float(value) for name, value in _PAIR.findall(line)} | found
    return found


def _case_of(name: str, text: str) -> int:
    """One letter is another quantity in its other case, as T and t are."""
    is_spelled = len(name) == 1 and re.search(rf"\b{re.escape(name)}\s*[=:]", text)
    return 0 if is_spelled else re.IGNORECASE


def _as_row(lines: list[str], wanted: list[str]) -> dict[str, float] | list[float]:
    """A last line of numbers, with the header of its table if it has one."""
    rows = [_cells(line) for line in lines]
    if not all(map(_is_number, cells := rows[-1])):
        return {}
    values = [_float(cell) for cell in cells]
    words = [row for row in rows if not any(map(_is_number, row))]
    if wanted:  # Even a header with only some of them forbids taking them in order.
        headers = [row for row in words if _matched(wanted, row)]
    else:  # Without names to look for, "Solver done" would pass for a header.
        headers = words * (words == rows[:1] and "," in lines[0])
    if headers := [row for row in headers if len(row) == len(values)]:
        return dict(zip(headers[-1], values, strict=True))
    if not wanted and re.search(r"(?<![\d.])\d+,\d+(?![\d.])", lines[-1]):
        raise RunFailed(f"{lines[-1][:80]} may have a decimal comma; print points")
    if wanted and len(wanted) != len(values):
        raise RunFailed(f"its last line has {len(values)} numbers for {len(wanted)}")
    return dict(zip(wanted, values, strict=True)) if wanted else values


def _cells(line: str) -> list[str]:
    """A unit after its name, as in "lift [N]", is no cell of its own."""
    line = re.sub(r"(?<=[^\W\d])\s+(\[[^]]*\]|\([^)]*\))", "", line).strip("#%[]() ")
    return [cell.strip('"') for cell in re.split(r"\s*[,;]\s*|\s+", line)]


def _float(text: str) -> float:
    return float(text.lower().replace("d", "e"))
