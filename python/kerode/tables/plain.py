"""A quick way through a long table, for as long as its lines need no interpreting."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson

from kerode._base.checks import Array
from kerode.data.inputs import Levels
from kerode.tables import Rows
from kerode.tables.reader import Table
from kerode.tables.runs import inputs_in

# A number with a decimal point, or a word: neither needs quotes or an escape.
_CELL = r"(?:-?\d{1,99}+(?:\.\d++)?+(?:[eE][+-]?\d\d)?+|[A-Za-z][\w.-]*+)"


def pieces(
    table: Table, kinds: Mapping[int, Any], *, as_text: bool
) -> Iterator[tuple[Rows | str, Array]]:
    """Some rows and their inputs. With ``as_text``, plain rows come as their lines."""
    sep, width = re.escape(table.separator), len(table.columns)
    plain = re.compile(rf"(?a)(?:(?:{_CELL}{sep}){{{width - 1}}}{_CELL}\n)*+")
    for text in table.blocks() if as_text else ():
        if not plain.fullmatch(text) or (x := _inputs(table, text, kinds)) is None:
            break
        yield text, x
    for rows in table.chunks():
        yield rows, inputs_in(table, rows, kinds)


def _inputs(table: Table, text: str, kinds: Mapping[int, Any]) -> Array | None:
    """None if anything is amiss, which the careful way will then explain."""
    cells = text.replace("\n", table.separator).split(table.separator)[:-1]
    table.numbers.learn(cells[:1000], ())
    if table.numbers.mark != ".":
        return None
    columns = []
    for column, kind in kinds.items():
        own = cells[column :: len(table.columns)]
        try:
            is_level = isinstance(kind, Levels)
            columns.append(kind.coded(own) if is_level else _numbers(own))
        except ValueError:
            return None
    x = np.column_stack(columns)
    return x if np.isfinite(x).all() else None


def _numbers(cells: list[str]) -> Array:
    """As exact as ``float``, and several times as fast."""
    if "true" in (text := ",".join(cells)) or "false" in text:
        raise ValueError
    return np.array(orjson.loads(f"[{text}]"), float)
