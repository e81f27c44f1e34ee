"""The cells of a categorical column, as levels and as their numbers."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from kerode.tables import Rows, TableError
from kerode.tables.layout import name_key
from kerode.tables.numbers import is_number
from kerode.tables.reader import Table
from kerode.tables.training import has_failed
from kerode.tables.writer import escape_formula


def find_levels(table: Table, rows: Rows, column: int) -> list[Any]:
    """Numbers if every cell is one, so that 2 and 2.0 agree. "none" is a level."""
    texts = {_text(cells[column]) for cells in rows.values()} - {""}
    name, levels = table.columns[column], dict[str, Any](zip(texts, texts, strict=True))
    if all(map(is_number, texts)):
        filled = {i: cells for i, cells in rows.items() if _text(cells[column])}
        values = table.read(filled, [column])[:, 0].tolist()
        for cells, value in zip(filled.values(), values, strict=True):
            levels[_text(cells[column])] = int(value) if value.is_integer() else value
    first: dict[str, str] = {}
    for text, level in sorted(levels.items()):
        if (other := first.setdefault(name_key(str(level)), text)) != text:
            count = "one level" if levels[other] == level else "two levels"
            table.notify(f"{other!r} and {text!r} count as {count} of {name!r}.")
    return sorted(set(levels.values()))


def coded(
    table: Table,
    rows: Rows,
    levels: Mapping[int, list[Any]],
    outputs: Sequence[int] = (),
) -> Rows:
    """The rows with each level's number in its cell. A failed run needs no level."""
    if not levels:
        return rows
    recoded = {row: list(cells) for row, cells in rows.items()}
    for column, known in levels.items():
        name, codes = table.columns[column], _codes(known)
        if not any(isinstance(level, str) for level in known):
            own = [cells[column] for cells in rows.values()]
            table.numbers.learn(own, (c for cells in rows.values() for c in cells))
        for row, cells in recoded.items():
            text = _text(cells[column])
            if text not in codes and (number := _number(table, text)) in codes:
                codes[text] = codes[number]
            if text not in codes and not has_failed(cells, outputs):
                fault = f"the level {text[:40]!r} is unknown" if text else "it is empty"
                raise TableError(
                    f"row {row}, column {name!r}: {fault}. The known levels are "
                    f"{str(known)[1:-1][:400]}."
                )
            cells[column] = codes.get(text, "")
    return recoded


def _codes(levels: list[Any]) -> dict[Any, str]:
    """By the level itself, and as this program or a spreadsheet would write it."""
    codes: dict[Any, str] = {}
    for code, level in enumerate(levels):
        text = _text(str(level))
        if isinstance(level, bool):
            codes |= dict.fromkeys([text, text.upper(), text.lower()], str(code))
        elif isinstance(level, str):
            codes |= dict.fromkeys([text, escape_formula(text)], str(code))
    return codes | {level: str(code) for code, level in enumerate(levels)}


def _number(table: Table, text: str) -> float | None:
    try:
        return float(table.numbers.respell(text))
    except ValueError:
        return None


def _text(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFC", cell).split())
