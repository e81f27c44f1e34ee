"""Writes a table in the format of its suffix, so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO

import pandas as pd
from pandas.io.common import get_handle

from kerode._base.files import atomic_write
from kerode._base.text import printable
from kerode.tables.numbers import is_number

_FORMULA = re.compile(r"[\t\r\0]|\s*[=+\-@＝＋－＠]\s*\S")
# Not 007 or a twenty-digit id, which a float would change.
_FLOAT = r"(-?(0|[1-9]\d{0,14}|\d+(?=\.))(\.\d+)?([eE][+-]?\d+)?)?"
_NOT_WRITTEN = r"\.(xls[mb]?|ods|jsonl?|xml|html?|h5|hdf5?|np[yz]|mat|pkl|feather)"


def write_table(path: Path, rows: Iterable[list[str]], separator: str) -> None:
    """The first row is the header. Text is written as the rows arrive."""
    if re.fullmatch(_NOT_WRITTEN, suffix := path.suffix.lower()):
        raise ValueError(f"Cannot write {suffix}. Use .csv, .tsv, .xlsx or .parquet.")
    with atomic_write(path) as temporary:
        if suffix in (".xlsx", ".parquet"):
            temporary.write_bytes(_encoded(list(rows), suffix))
            return
        with get_handle(temporary, "w", compression="infer") as handles:
            write_rows(handles.handle, rows, separator)


def write_rows(file: TextIO, rows: Iterable[list[str]], separator: str) -> None:
    rows = ([escape_formula(cell) for cell in row] for row in rows)
    if file.isatty():
        rows = ([printable(cell) for cell in row] for row in rows)
    csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)


def escape_formula(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def _encoded(rows: list[list[str]], suffix: str) -> bytes:
    frame = pd.DataFrame(rows[1:], columns=rows[0]).apply(_typed)
    if suffix == ".parquet":
        return frame.to_parquet(index=False)
    file, settings = io.BytesIO(), {"options": {"in_memory": True}}
    with pd.ExcelWriter(file, engine="xlsxwriter", engine_kwargs=settings) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        # Left to itself, XlsxWriter makes formulas and links of some text.
        sheet.add_write_handler(str, lambda s, *a: s.write_string(*a) if a[2] else 0)
        frame.to_excel(writer, index=False)
    return file.getvalue()


def _typed(cells: "pd.Series[str]") -> "pd.Series[Any]":
    is_numeric = cells.str.fullmatch(_FLOAT).all()
    return cells.replace("", "nan").astype(float) if is_numeric else cells
