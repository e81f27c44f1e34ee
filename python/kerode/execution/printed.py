"""A program's outputs, from what it printed or wrote, in time linear in its length."""

import ast
import json
import math
import re
from contextlib import suppress
from typing import Any

from kerode.data.names import REGIME, STATUS, gradient_name, matched
from kerode.data.screening import flags_failure, is_flag
from kerode.execution.endings import NOT_CONVERGED

# What C, Fortran and Microsoft's runtime print for a value that is none.
_NONE = r"[+-]?(?:nan(?:\(\w*\))?|inf(?:inity)?|1\.#[\w+]++|\*{2,}+)"
_NUMBER = rf"{_NONE}|[+-]?(?:\d++\.?+\d*+|\.\d++)(?:[ed][+-]?\d++)?+"
# Not the start of 1,5 or 1.2.3, 12:30, 1/2 or 1'000, nor Fortran's 1.5-100.
_VALUE = rf"({_NUMBER})(?![\w.#]|[,:/'+-]\d)"
_NAME = r"(?<![\w/.])([^\W\d][\w/.]*+)[ \t]*+[=:][ \t]*+"
_PAIR = re.compile(rf"(?i){_NAME}{_VALUE}")
_WORD_PAIR = re.compile(rf"(?i){_NAME}((?:not )?[\w.-]++)")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")
_is_number = re.compile(_NUMBER, re.IGNORECASE).fullmatch
_CLOSING_CHARACTERS = 2**16


class Unreadable(ValueError):
    """Its message is the whole reason."""


def printed_outputs(
    text: str, wanted: list[str], inputs: list[str], logs: str = ""
) -> dict[str, Any] | list[float]:
    """The ``wanted`` outputs or, if none are named, those that end the text.

    One that has no number is NaN if the text or the ``logs`` speak of it, and else
    absent. What the text says of the run's status and regime comes with them.
    """
    text = _COLOUR.sub("", text).replace("\u2212", "-").strip()
    if not text:
        raise Unreadable("it gave no output")
    slopes = [gradient_name(output, name) for output in wanted for name in inputs]
    if (found := _as_object(text, wanted)) is None:
        labelled, end = _labelled(text, wanted + slopes)
        row = labelled or _as_row(text, wanted)
        if verdict := NOT_CONVERGED.search(text, text.rfind("\n", 0, end) + 1):
            return {STATUS: f"not converged: it says {verdict[0]!r}"}
        if isinstance(row, list):
            return row
        found = _remarks(text) | row
    names = wanted + slopes or [name for name in found if name not in inputs]
    kept = {name: found[own] for name in names if (own := matched(name, found))}
    for name in wanted:
        spoken = rf"(?im)^.*?(?<!\w){re.escape(name)}(?!\w).*"
        lines = (
            m[0] for m in re.finditer(spoken, text[-_CLOSING_CHARACTERS:] + "\n" + logs)
        )
        if name not in kept and any(re.search("(?i)fail|error", s) for s in lines):
            kept[name] = math.nan
    remarks = {n: v for n, v in found.items() if is_flag(n) or n.lower() == REGIME}
    if not kept and not _has_failed(remarks):
        last = text[-80:].splitlines()[-1]
        fault = (
            f"has no number for {wanted[0]}" if wanted else f"ends in no result: {last}"
        )
        raise Unreadable(f"its output {fault}")
    return remarks | kept


def names_in(text: str) -> list[str]:
    """Those that could have been asked for."""
    text = _COLOUR.sub("", text).strip()
    found = _as_object(text, []) or dict(_PAIR.findall(text[-_CLOSING_CHARACTERS:]))
    with suppress(Unreadable):
        row = found or _as_row(text, [], header_anywhere=True)
        return [] if isinstance(row, list) else [n for n in row if not is_flag(n)]
    return []


def _as_object(text: str, wanted: list[str]) -> dict[str, Any] | None:
    """JSON that ends the text, or Python's print of a dict."""
    for part in text, text[text.rfind("\n{") + 1 :], text[text.rfind("\n") + 1 :]:
        stored: Any = None
        if part.lstrip().startswith("{"):
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                stored = _literal(ast.parse(part.strip(), mode="eval").body)
            with suppress(ValueError, RecursionError):
                stored = json.loads(part, parse_int=float)
        if isinstance(stored, dict) and (
            not wanted
            or any(matched(name, stored) for name in wanted)
            or _has_failed(stored)
        ):
            return stored
    return None


def _has_failed(named: dict[str, Any]) -> bool:
    return any(is_flag(name) and flags_failure(name, named[name]) for name in named)


def _literal(node: ast.expr) -> Any:
    """Nothing is run: np.float64(0.6) and array([1, 2]) stand for their argument."""
    match node:
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return {str(_literal(k)): _literal(v) for k, v in pairs if k}
        case ast.List(items) | ast.Tuple(items):
            return [*map(_literal, items)]
        case ast.Call(args=[first, *_]):
            return _literal(first)
        case ast.UnaryOp(ast.USub(), operand) if isinstance(
            x := _literal(operand), int | float
        ):
            return -x
        case ast.Attribute(attr="True_" | "False_" as word):
            return word == "True_"
        case ast.Constant(value):
            return value
    return None


def _remarks(text: str) -> dict[str, Any]:
    pairs = _WORD_PAIR.findall(text[-_CLOSING_CHARACTERS:])
    return {n: v for n, v in pairs if is_flag(n) or n.lower() == REGIME}


def _labelled(text: str, wanted: list[str]) -> tuple[dict[str, float], int]:
    """From "name = value", and where the last is. A name's last value counts."""
    found, end = dict[str, float](), 0
    for name in wanted:
        label = rf"(?<![\w/])(?<!\w[.-]){re.escape(name)}[ \t]*+[=:]\s*+(?i:{_VALUE})?"
        for last in [*re.finditer(label, text, _case_of(name, text))][-1:]:
            rest = text[last.end() : last.end() + 20]
            if not last[1] and re.match(r"[-+.]?\d", rest):
                raise Unreadable(f"its last {name} is not a plain number")
            found[name], end = _float(last[1] or "nan"), max(end, last.start())
    for line in [] if wanted else reversed(text[-_CLOSING_CHARACTERS:].splitlines()):
        if _PAIR.match(line.strip()):
            found = {name: _float(value) for name, value in _PAIR.findall(line)} | found
        elif line.strip() and not _remarks(line):
            break
    return found, end or len(text)


def _case_of(name: str, text: str) -> int:
    """One letter is another quantity in its other case, as T and t are."""
    is_spelled = len(name) == 1 and re.search(rf"\b{re.escape(name)}[ \t]*+[=:]", text)
    return 0 if is_spelled else re.IGNORECASE


def _as_row(
    text: str, wanted: list[str], header_anywhere: bool = False
) -> dict[str, float] | list[float]:
    """A last line of numbers, with the header of its table if it has one."""
    last = text[text.rfind("\n") + 1 :]
    if not all(map(_is_number, cells := _cells(last))):
        return {}
    values = [_float(cell) for cell in cells]
    lines = re.findall(
        r"(?m)^[^\w\n]*+[^\W\d].*", text
    )  # Those that begin with a word.
    words = [row for row in map(_cells, lines) if not any(map(_is_number, row))]
    # Without its commas, "Solver done" would pass for a header.
    is_table = len(words) == 1 and text.startswith(lines[0].strip()) and "," in lines[0]
    if wanted:  # Even a header with only some of them forbids taking them in order.
        named = [row for row in words if any(matched(name, row) for name in wanted)]
        words = named or words * is_table
    elif not header_anywhere:
        words *= is_table
    if headers := [row for row in words if len(row) == len(values)]:
        return dict(zip(headers[-1], values, strict=True))
    if not wanted and re.search(r"(?<![\d.])\d++,\d++(?![\d.])", last):
        raise Unreadable(f"{last[:80]} may have a decimal comma; print points")
    if wanted and len(wanted) != len(values):
        raise Unreadable(f"its last line has {len(values)} numbers for {len(wanted)}")
    return dict(zip(wanted, values, strict=True)) if wanted else values


def _cells(line: str) -> list[str]:
    """A unit after its name, as in "lift [N]", is no cell of its own."""
    line = re.sub(r"(?<=[^\W\d])\s++(\[[^]]{0,40}\]|\([^)]{0,40}\))", "", line)
    line = " ".join(line.strip("#%[]() \t").split())
    return [cell.strip('"') for cell in re.split(r" ?[,;] ?| ", line)]


def _float(text: str) -> float:
    is_none = re.fullmatch(_NONE, text, re.IGNORECASE)
    return math.nan if is_none else float(text.lower().replace("d", "e"))
