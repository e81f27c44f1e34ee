"""Reads a table in chunks of text cells, which keep their row numbers."""

import csv
import difflib
import io
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from kerode._checks import Array
from kerode.tables.layout import (
    HEAD_LINES,
    TableOptions,
    filled_width,
    find_layout,
    for_separator,
    name_key,
)
from kerode.tables.numbers import BadCell, NumberReader, is_number

Notify = Callable[[str], None]

_CHUNK_CELLS = 200_000
_SPARE_COLUMNS = 8  # Room for trailing separators.
_SHORT_ROWS = "too few cells in {}; the last columns are taken to be empty there"
_UNIT = re.compile(r"\[.*\]|\(.*\)")


@contextmanager
def open_table(
    path: Path, options: TableOptions, wanted: Sequence[str], notify: Notify
) -> Iterator["Table"]:
    """Open ``path``, or stdin for "-". The ``wanted`` names help to find the header."""
    is_stdin = str(path) == "-"
    name = "stdin" if is_stdin else str(path)
    try:
        "".encode(options.encoding)
    except LookupError:
        raise ValueError(
            f"--encoding {options.encoding!r} is unknown. Try cp1252 or utf-16."
        ) from None
    source = sys.stdin.fileno() if is_stdin else path
    with open(
        source, encoding=options.encoding, newline="", closefd=not is_stdin
    ) as file:
        try:
            yield Table(name, file, options, wanted, notify)
        except (UnicodeDecodeError, _NotText):
            raise ValueError(
                f"{name} is not {options.encoding.removesuffix('-sig')} text. Save it "
                "as CSV in UTF-8, or pass --encoding, such as cp1252 or utf-16."
            ) from None
        except (pd.errors.ParserError, csv.Error) as error:
            raise ValueError(
                f"{name} cannot be split into cells: {error}. Look for a stray "
                "separator or an unclosed quotation mark, or pass --sep."
            ) from None


def _listed(rows: Sequence[int]) -> str:
    more = f" and {len(rows) - 5:,} more" if len(rows) > 5 else ""
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(map(str, rows[:5]))}{more}"


def _are_units(cells: Sequence[str]) -> bool:
    filled = {cell.strip() for cell in cells} - {"", "-"}
    return bool(filled) and all(
        _UNIT.fullmatch(cell) and not is_number(cell[1:-1]) for cell in filled
    )


class _NotText(Exception):
    pass


class _Lines(io.TextIOBase):
    """Lines as a file, so that pandas can go on from a pipe that we have begun."""

    def __init__(self, lines: Iterator[str]) -> None:
        self._lines = lines

    def readline(self, size: int = -1, /) -> str:  # type: ignore[override]
        return next(self._lines, "")


class Table:
    def __init__(
        self,
        name: str,
        lines: Iterator[str],
        options: TableOptions,
        wanted: Sequence[str],
        notify: Notify,
    ) -> None:
        head = list(islice(lines, HEAD_LINES + (options.header_row or 0)))
        if any("\0" in line for line in head):
            raise _NotText
        if not any(map(str.strip, head)):
            raise ValueError(f"{name} is empty.")
        try:
            self._layout = layout = find_layout(head, options, wanted)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
        self.name, self.separator, self._notify = name, layout.separator, notify
        self.columns = layout.header or [f"x{i + 1}" for i in range(layout.n_columns)]
        self.has_header = layout.header is not None
        self.numbers = NumberReader(options.decimal, self.separator)
        self._widest = max(line.count(self.separator) + 1 for line in head)
        self._lines = chain(head[layout.n_lines_above :], lines)
        self._remarks: dict[str, list[int]] = defaultdict(list)
        if layout.titles:
            self._remarks["skipped {} (above the header)"] = layout.titles

    def find(self, names: Sequence[str]) -> list[int]:
        """Each name's column: the one spelled just so, or else up to letter case."""
        found = [self._find(name) for name in names]
        for name, index in zip(names, found, strict=True):
            if found.count(index) > 1:
                raise ValueError(
                    f"{self.name}: column {self.columns[index]!r} would serve twice, "
                    f"as {name!r} and as another. Give each name its own column."
                )
        return found

    def _find(self, name: str) -> int:
        keys = list(map(name_key, self.columns))
        found = [i for i, column in enumerate(self.columns) if column == name]
        found = found or [i for i, key in enumerate(keys) if key == name_key(name)]
        if len(found) > 1:
            raise ValueError(
                f"{self.name}: columns {found[0] + 1} and {found[1] + 1} are both "
                f"called {name!r}. Rename one."
            )
        if not found:
            close = difflib.get_close_matches(name_key(name), keys, n=1)
            hint = f" Is it {self.columns[keys.index(close[0])]!r}?" if close else ""
            raise ValueError(
                f"{self.name} has no column {name!r}.{hint} Its columns are "
                f"{str(self.columns)[1:-1][:600]}; if those are wrong, pass --sep or "
                "--header-row."
            )
        return found[0]

    def chunks(self) -> Iterator[pd.DataFrame]:
        """Text cells, indexed by row number as in a spreadsheet. Reads only once."""
        width = max(len(self.columns), self._widest) + _SPARE_COLUMNS
        # Stand-ins for the rows above keep pandas's line numbers those of the file.
        above = ["#\n"] * (self._layout.n_rows_above or 1)
        first_row = 1 if self._layout.n_rows_above else 0
        lines = (for_separator(line, self.separator) for line in self._lines)
        n_rows = 0
        # The C engine cuts long rows short where a chunk begins.
        for raw in pd.read_csv(
            _Lines(chain(above, lines)),
            sep=self.separator,
            header=None,
            names=range(width),
            dtype=object,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=self.separator == " ",
            engine="python",
            chunksize=max(_CHUNK_CELLS // width, 1),
        ):
            kept = {}
            for number, cells, is_short in zip(
                raw.index + first_row,
                raw.to_numpy(na_value="").tolist(),
                raw[len(self.columns) - 1].isna(),
                strict=True,
            ):
                if number > self._layout.n_rows_above and self._is_data(number, cells):
                    kept[number] = cells[: len(self.columns)]
                    if is_short:
                        self._remarks[_SHORT_ROWS].append(number)
            if kept:
                n_rows += len(kept)
                yield pd.DataFrame(list(kept.values()), list(kept), dtype=object)
        if not n_rows:
            raise ValueError(f"{self.name} has no rows of data.")
        for remark, rows in self._remarks.items():
            self._notify(f"{self.name}: {remark.format(_listed(rows))}.")

    def _is_data(self, number: int, cells: list[str]) -> bool:
        n_columns, first = len(self.columns), cells[0].strip()
        if not first and not "".join(cells).strip():
            return False
        if reason := self._reason_to_skip(number, first, cells):
            self._remarks[f"skipped {{}} ({reason})"].append(number)
            return False
        # With spaces between cells, a missing one shifts the rest without a trace.
        is_short = self.separator == " " and not cells[n_columns - 1]
        if is_short or "".join(cells[n_columns:]).strip():
            raise ValueError(
                f"{self.name}, row {number}: {filled_width(cells)} cells, but the "
                f"table has {n_columns} columns. Give each a name and a cell, quote "
                "cells that hold the separator, or pass --sep or --header-row."
            )
        return True

    def _reason_to_skip(self, number: int, first: str, cells: list[str]) -> str | None:
        if first.startswith(("#", "```")):
            # Not an id such as #12 beside its numbers, nor a spreadsheet's #N/A.
            has_no_number = not any(map(is_number, cells)) and not first.isupper()
            if has_no_number or (first == "#" and self.separator == " "):
                return "a comment"
        if first.lstrip("\ufeff") == self.columns[0] and (
            [cell.strip() for cell in cells[1 : len(self.columns)]] == self.columns[1:]
        ):
            return "the header again"
        if number == self._layout.n_rows_above + 1 and _are_units(cells):
            return "units"
        return None

    def read_numbers(
        self, chunk: pd.DataFrame, columns: Sequence[int]
    ) -> tuple[Array, dict[int, Sequence[str]]]:
        """These columns as a matrix, and their cells in Python's spelling."""
        cells = {column: chunk[column].tolist() for column in columns}
        self.numbers.learn(list(chain.from_iterable(cells.values())))
        values, respelled = np.empty((len(chunk), len(columns))), {}
        for place, column in enumerate(columns):
            try:
                values[:, place], respelled[column] = self.numbers.read(cells[column])
            except BadCell as bad:
                row, hint = chunk.index[bad.index], ""
                if row == self._layout.n_rows_above + 1 and not any(
                    map(is_number, chunk.iloc[bad.index])
                ):
                    hint = (
                        " A row of units is skipped if they are in brackets, and "
                        "--header-row names the header's row."
                    )
                name = self.columns[column]
                raise ValueError(
                    f"{self.name}, row {row}, column {name!r}: {bad}{hint}"
                ) from None
        return values, respelled
