"""How columns are named, and which names say what a column is."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

STATUS, OK, FIDELITY, REGIME = "status", "ok", "fidelity", "regime"
# A spreadsheet runs a cell that begins so, unless an apostrophe stands before it.
FORMULA = re.compile(r"[\t\r\0]|\s*[=+\-@＝＋－＠]\s*\S")
FILE, COORDINATES = "file", "coordinates"  # Of a run's field.
_UNIT = r"([ _]?[(\[/].*|[ _](s|ms|h|hz|m|mm))?"
_AXIS = rf"[xyz]([ _-]?coord(inate)?)?{_UNIT}|points[:_][012]"
_TIME = rf"(t|(?i:times?|freq(uency)?))(?i:{_UNIT})"  # T is a temperature.


def unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell, 1) else cell


def name_key(name: str) -> str:
    """Names match whatever their case and spacing, and a comment sign before them."""
    folded = unicodedata.normalize("NFKC", unescaped(name)).casefold()
    return " ".join(folded.lstrip("#%").split())


def matched(name: str, names: Iterable[str]) -> str | None:
    """The one that is spelled just so, or else the only one with the same key."""
    names = list(names)
    alike = [name] * (name in names) or [
        other for other in names if name_key(other) == name_key(name)
    ]
    return alike[0] if len(alike) == 1 else None


def gradient_name(output: str, variable: str) -> str:
    return f"d_{output}_d_{variable}"


def is_gradient_name(name: str) -> bool:
    return bool(re.fullmatch(gradient_name(".+", ".+"), name_key(name)))


def gradient_places(
    names: Iterable[Any], outputs: Sequence[str], inputs: Sequence[str]
) -> dict[str, tuple[int, int]]:
    """For each of the names that is a gradient's, its output's and input's places."""
    wanted = [n for n in names if isinstance(n, str) and is_gradient_name(n)]
    places = {
        gradient_name(output, variable): (k, j)
        for k, output in enumerate(outputs if wanted else ())
        for j, variable in enumerate(inputs)
    }
    alike = {name_key(name): place for name, place in places.items()}
    found = {name: places.get(name, alike.get(name_key(name))) for name in wanted}
    return {name: place for name, place in found.items() if place}


def numbered_inputs(count: int) -> list[str]:
    return [f"x{i + 1}" for i in range(count)]


def numbered_outputs(count: int) -> list[str]:
    return ["y"] if count == 1 else [f"y{i + 1}" for i in range(count)]


def one_line(text: str) -> str:
    """A short line that any reader takes as one cell."""
    text = "".join(c if c.isprintable() else "?" for c in " ".join(text.split())[:300])
    # The table reader takes (1 2 3) for a vector of three cells.
    return text.translate(str.maketrans('()"', "[]'"))


def failure(reason: str | None) -> str:
    """The status of a failed run."""
    return "failed: " + one_line(reason or "no finite result")


def is_axis_name(name: str) -> bool:
    return bool(re.fullmatch(_AXIS, name_key(name)))


def is_time_name(name: str) -> bool:
    return bool(re.fullmatch(_TIME, name.strip()))


def is_position_name(name: str) -> bool:
    is_plain = name_key(name) in (COORDINATES, "points", "position", "positions")
    return is_plain or is_axis_name(name) or is_time_name(name)


def mean_name(field: str) -> str:
    """The output that stands for a field in a table."""
    return f"{field}_mean"
