"""What a column's cells say: its levels, and which runs failed."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import pandas as pd

from kerode.data.inputs import Levels, level_text
from kerode.data.levels import are_few, are_labels
from kerode.data.names import STATUS, failure, name_key
from kerode.data.screening import flags_failure, is_flag, says_failed
from kerode.tables import Rows, TableError
from kerode.tables.numbers import is_missing, is_number
from kerode.tables.reader import Table

_NO_CLASS = "", "nan", "#n/a"  # But "failed" and "none" may be classes.

_WITH_UNIT = r"[^\w#]{0,2}\d+([.,]\d+)?(?!-|(st|nd|rd|th)\b)(\D{1,7}\d?)?"


def is_quantity(text: str) -> bool:
    """5 kg is no level or note, but a slip. 10-Mar and 2nd try are no quantities."""
    return is_number(text) or bool(re.fullmatch(_WITH_UNIT, text))


def holds_levels(table: Table, rows: Rows, column: int) -> bool:
    """Mostly text, or numerals that are labels. Else a word is a slip among numbers."""
    texts = {cells[column].strip() for cells in rows.values()} - {""}
    n_words = sum(not (is_quantity(text) or is_missing(text)) for text in texts)
    if 2 * n_words >= len(texts) > 0:
        return are_few(len(texts), len(rows))
    return _are_labels(table, texts, len(rows), column)


def find_levels(table: Table, rows: Rows, column: int) -> tuple[Any, ...]:
    """Numbers if every cell is one, so that 2 and 2.0 agree. "none" is a level."""
    texts = {level_text(cells[column]) for cells in rows.values()} - {""}
    name, levels = table.columns[column], dict[str, Any](zip(texts, texts, strict=True))
    if {text.lower() for text in texts} <= {"true", "false"}:
        return tuple(sorted({text.lower() == "true" for text in texts}))
    if all(map(is_number, texts)) and not _are_labels(table, texts, len(rows), column):
        filled = {i: cells for i, cells in rows.items() if cells[column].strip()}
        values = table.read(filled, [column])[:, 0].tolist()
        for cells, value in zip(filled.values(), values, strict=True):
            levels[level_text(cells[column])] = int(value) if value % 1 == 0 else value
    first: dict[str, str] = {}
    for text, level in sorted(levels.items()):
        if (other := first.setdefault(name_key(str(level)), text)) != text:
            verdict = "one level" if levels[other] == level else "two levels"
            table.notify(f"{other!r} and {text!r} count as {verdict} of {name!r}.")
    if not are_few(count := len({*levels.values()}), len(rows)):
        raise TableError(
            f"column {name!r} has {count:,} levels in {len(rows):,} rows, too many to "
            "learn from. Leave it out, or merge levels."
        )
    return tuple(sorted({*levels.values()}))


def require_distinct(name: str, levels: Sequence[Any]) -> None:
    """Where nobody has said that a column holds levels, "Steel." is a slip."""
    first: dict[str, Any] = {}
    for level in levels:
        if (
            other := first.setdefault(name_key(str(level)).rstrip(".\0"), level)
        ) != level:
            raise TableError(
                f"column {name!r} has both {other!r} and {level!r}. Spell them alike "
                "or, if they are two levels, name the column in --categorical."
            )


def classes_in(table: Table, rows: Rows, outputs: list[int]) -> Levels | None:
    """Of a single target that holds words and no number."""
    if len(outputs) != 1:
        return None
    (column,) = outputs
    texts = {cells[column].strip() for cells in rows.values()}
    if all(map(is_missing, texts)) or any(
        text[:1] in "+-.0123456789" for text in texts - {""}
    ):
        return None
    known = {
        i: r for i, r in rows.items() if r[column].strip().lower() not in _NO_CLASS
    }
    return Levels(find_levels(table, known, column))


def failure_reasons(
    table: Table, rows: Rows, outputs: Sequence[int], classes: Levels | None = None
) -> dict[int, str]:
    """The status of each run that has no result, or is flagged as failed."""
    flags = {
        i: n for i, n in enumerate(table.columns) if is_flag(n) and i not in outputs
    }
    found = {}
    for number, cells in rows.items():
        results = [cells[i].strip() for i in outputs]
        is_empty = bool(results) and all(
            text.lower() in _NO_CLASS if classes else is_missing(text)
            for text in results
        )
        if is_empty:
            found[number] = ""
        for i, name in flags.items():
            if flags_failure(name, text := cells[i].strip()):
                is_own = name_key(name) == STATUS and says_failed(text)
                found[number] = text if is_own else failure(f"{name}: {text}")
    return found


def _are_labels(table: Table, texts: set[str], n_rows: int, column: int) -> bool:
    """Parquet states which columns are text."""
    if table.typed is not None and 2 * len(texts) <= n_rows:
        dtype = table.typed.dtypes.iloc[column]
        if (
            isinstance(dtype, pd.ArrowDtype)
            and dtype.kind in "UO"
            and dtype.type is not Decimal
        ):
            return True
    return are_labels(texts, n_rows)
