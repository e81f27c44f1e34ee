"""Writes a table in the format of its suffix, so that text stays text."""

import csv
import io
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import orjson
import pandas as pd

from kerode._base.checks import Array
from kerode._base.files import atomic_write
from kerode._base.text import printable
from kerode.data.names import FORMULA
from kerode.tables.numbers import is_number
from kerode.tables.source import opened

Row = list[str] | str  # Its cells, or in a text format whole lines that are ready.

TYPED_FORMATS = ".xlsx", ".parquet"
# Not 007 or a twenty-digit id, which a number would change.
_WHOLE = r"-?(0|[1-9]\d{0,14})"
_FLOAT = r"(-?(0|[1-9]\d{0,14}|\d+(?=\.))(\.\d+)?([eE][+-]?\d+)?)?"
_WRITTEN = r"(\.(csv|tsv|tab|txt|dat|data|out|log|\d+))?|\.(gz|bz2|xz|zip|xlsx|parquet)"


def require_table_name(path: Path) -> None:
    if not re.fullmatch(_WRITTEN, suffix := path.suffix.lower()):
        raise ValueError(
            f"Cannot write {suffix}. Use .csv, .tsv, .txt, .dat, .xlsx or .parquet."
        )


def separator_for(path: Path | None) -> str:
    suffixes = {suffix.lower() for suffix in path.suffixes[-2:]} if path else set()
    return "\t" if suffixes & {".tsv", ".tab"} else ","


def write_table(path: Path, rows: Iterable[Row], separator: str) -> None:
    """The first row is the header. Text is written as the rows arrive."""
    if path.suffix.lower() in TYPED_FORMATS:
        header, *body = rows
        write_frame(path, pd.DataFrame(body, columns=[*header]).apply(typed))
        return
    with (
        atomic_write(path) as temporary,
        opened(temporary, "wb") as file,
        io.TextIOWrapper(file, "utf-8", newline="") as text,
    ):
        write_rows(text, rows, separator)


def write_rows(file: TextIO, rows: Iterable[Row], separator: str) -> None:
    writer = csv.writer(file, delimiter=separator, lineterminator="\n")
    is_terminal = file.isatty()
    for row in rows:
        if isinstance(row, str):
            file.write(row)
        else:
            cells = map(escape_formula, row)
            writer.writerow(map(printable, cells) if is_terminal else cells)


def with_columns(text: str, columns: Iterable[Array], separator: str) -> str:
    """Whole lines, each with a cell from every one of these columns at its end."""

    @cache
    def quoted(value: object) -> str:
        write_rows(line := io.StringIO(), [[str(value)]], separator)
        return line.getvalue()[:-1]

    def cells(column: Array) -> Iterable[str]:
        if column.dtype.kind in "fi" and np.isfinite(column).all():
            return (
                orjson.dumps(column.tolist())[1:-1].decode().split(",")
            )  # Beats repr.
        return map(str if column.dtype.kind == "f" else quoted, column.tolist())

    rows = zip(text.splitlines(), *map(cells, columns), strict=True)
    return "\n".join(map(separator.join, rows)) + "\n"


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    with atomic_write(path) as temporary:
        is_parquet = path.suffix.lower() == ".parquet"
        temporary.write_bytes(_parquet(frame) if is_parquet else _workbook(frame))


def escape_formula(cell: str) -> str:
    return f"'{cell}" if FORMULA.match(cell) and not is_number(cell) else cell


def typed(cells: "pd.Series[str]") -> "pd.Series[Any]":
    if cells.str.fullmatch(_WHOLE).all():
        return cells.astype(int)
    is_numeric = cells.str.fullmatch(_FLOAT).all()
    return cells.replace("", "nan").astype(float) if is_numeric else cells


def _parquet(frame: pd.DataFrame) -> bytes:
    def uniform(cells: "pd.Series[Any]") -> "pd.Series[Any]":
        """A workbook's column may mix numbers and text, which Parquet cannot."""
        cells = cells.mask(cells == "").infer_objects()
        return cells.astype("string") if cells.dtype == object else cells

    mixed = {str(name): uniform(c) for name, c in frame.items() if c.dtype == object}
    return frame.assign(**mixed).to_parquet(index=False)


def _workbook(frame: pd.DataFrame) -> bytes:
    file, settings = io.BytesIO(), {"options": {"in_memory": True}}
    with pd.ExcelWriter(file, engine="xlsxwriter", engine_kwargs=settings) as writer:
        sheet = writer.book.add_worksheet("Sheet1")
        # Left to itself, XlsxWriter makes formulas and links of some text.
        sheet.add_write_handler(str, lambda s, *a: s.write_string(*a) if a[2] else 0)
        frame.to_excel(writer, index=False)
    return file.getvalue()
