"""The names of a campaign's columns, which must survive a trip through its file."""

from collections.abc import Iterable
from typing import Any

from kerode.tables.layout import name_key
from kerode.tables.numbers import is_number
from kerode.tables.writer import escape_formula

STATUS, OK, FIDELITY = "status", "ok", "fidelity"


def slope_names(outputs: Iterable[str], inputs: list[str]) -> list[str]:
    """The columns of gradients, in the order of a flattened (q, d) matrix."""
    return [f"d_{output}_d_{name}" for output in outputs for name in inputs]


def without_slopes(names: list[str], inputs: list[str]) -> list[str]:
    slopes = {*slope_names(names, inputs)}
    return [name for name in names if name not in slopes]


def one_line(text: str) -> str:
    """A short line that any reader takes as one cell."""
    text = "".join(c if c.isprintable() else "?" for c in " ".join(text.split())[:300])
    # The table reader takes (1 2 3) for a vector of three cells.
    return text.translate(str.maketrans('()"', "[]'"))


def require_text(what: str, text: Any) -> None:
    if not (
        isinstance(text, str)
        and text.isprintable()
        and text == text.strip().strip('"') == escape_formula(text)
        and text[:1] not in "#%"
        and not is_number(text)
    ):
        raise ValueError(
            f"{what} must be a line of text that is no number and does not begin with "
            f'a space or one of = + - @ # % "; got {text!r}.'
        )


def require_names(names: Iterable[Any]) -> None:
    seen = {STATUS: STATUS}
    for name in names:
        require_text("A column's name", name)
        if other := seen.get(name_key(name)):
            raise ValueError(
                f"The name {name!r} is too like the column {other!r} for a table to "
                "tell them apart. Choose another."
            )
        seen[name_key(name)] = name
