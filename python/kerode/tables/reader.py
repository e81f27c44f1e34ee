"""Reads a table in chunks of text cells, which keep their row numbers."""

import csv
import difflib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import numpy as np

from kerode._base.checks import Array, listed_rows
from kerode.data.inputs import Levels
from kerode.data.names import name_key, numbered_inputs, unescaped
from kerode.tables import Notify, Rows, TableError, TableOptions, source
from kerode.tables.layout import Layout, find_layout, pattern, split_rows, trimmed
from kerode.tables.numbers import NumberReader, is_missing, is_number

CHUNK_CELLS = 200_000
_LAST_LINES = 200
_RULE = re.compile(r"```\w*|(?=.*[-=]{4})[-=+: ]+")
TOTAL = "(grand |sub)?totals?|sum|summe|gesamt"
SUMMARY = TOTAL + r"|mean|average|avg|median|count|mittelwert|(min|max)(imum)?|\d\d?%"
SUMMARY += r"|(std?|standard)[ ._]*(dev(iation)?)?|sd|var(iance)?|moyenne|promedio"


@contextmanager
def open_table(
    path: Path, options: TableOptions, names: list[str], notify: Notify
) -> Iterator["Table"]:
    """Open ``path``, or stdin for "-". The ``names`` wanted help to find the header."""
    name = "stdin" if str(path) == "-" else str(path)

    def tell(message: str) -> None:
        notify(f"{name}: {message}")

    if path.suffix.lower() in source.BINARY_FORMATS:
        options = replace(options, sep=",", decimal=None)  # As pandas spells them.
    try:
        found = source.read(path, options, tell)
        head, lines = source.look_ahead(found.lines, options.header_row or 0)
        layout = find_layout(head, options, names)
        yield Table(layout, found._replace(lines=lines), options.decimal, tell)
    except (TableError, csv.Error) as error:
        raise ValueError(f"{name}: {error}") from None


class Table:
    def __init__(
        self, layout: Layout, found: source.Source, decimal: str | None, notify: Notify
    ) -> None:
        self.layout, self._lines, self.typed = layout, found.lines, found.typed
        self.columns = [*map(unescaped, layout.header)] or numbered_inputs(layout.width)
        self.skipped: list[int] = []  # Rows that hold something other than a run.
        self._n_passed = 0  # Rows that were read in blocks.
        self.separator, self.notify = layout.separator, notify
        self.numbers = NumberReader(decimal, self.separator)
        self.places: dict[str, list[int]] = {}
        for place, column in enumerate(self.columns):
            self.places.setdefault(name_key(column), []).append(place)

    def find(self, name: str) -> int:
        """The column that is spelled just so, or else up to letter case."""
        alike = self.places.get(name_key(name), [])
        found = [i for i in alike if self.columns[i] == name] or alike
        if len(found) > 1:
            raise TableError(f"{len(found)} columns are called {name!r}. Rename one.")
        if not found:
            close = difflib.get_close_matches(name_key(name), self.places, n=1)
            hint = (
                f" Is it {self.columns[self.places[close[0]][0]]!r}?" if close else ""
            )
            raise TableError(
                f"there is no column {name!r}.{hint} Pass --sep, --header-row or "
                f"--encoding if its columns are not {str(self.columns)[1:-1][:600]}."
            )
        return found[0]

    def select(self, names: Iterable[str]) -> list[int]:
        """The columns for names, lists such as "a,b" and patterns such as "p_*"."""
        found: list[int] = []
        for name in names:
            for part in [name] if name_key(name) in self.places else name.split(","):
                keys = filter(re.compile(pattern(part)).match, self.places)
                matches = [i for key in keys for i in self.places[key]]
                is_pattern = matches and name_key(part) not in self.places
                found += matches if is_pattern else [self.find(part.strip())]
        return list(dict.fromkeys(found))

    def runs(self, levels: Iterable[object] = ()) -> Rows:
        """All rows but closing statistics. A known level, such as "max", is none."""
        spared = "".join(f"(?!{re.escape(name_key(str(each)))}$)" for each in levels)
        (rows,) = self.chunks(f"{spared}(?:{SUMMARY})", whole=True, empty_ok=True)
        return rows

    def blocks(self) -> Iterator[str]:
        """The text of a long table below its header, some lines at a time.

        ``chunks`` goes on with a block at which the caller stopped, or else with the
        last lines, which may hold a summary.
        """
        head, held = [*islice(self._lines, self.layout.header_row)], list[str]()
        rest, n_rows = self._lines, CHUNK_CELLS // len(self.columns) + 1
        while True:
            held += islice(rest, n_rows + _LAST_LINES - len(held))
            self._lines, block = chain(head, held, rest), held[:-_LAST_LINES]
            if len(block) < (1 if self._n_passed else n_rows):
                return
            yield "".join(block)
            self._n_passed += len(block)
            held = held[-_LAST_LINES:]

    def chunks(
        self, summary: str = TOTAL, whole: bool = False, empty_ok: bool = False
    ) -> Iterator[Rows]:
        """The runs, but for closing rows with a ``summary`` label. Reads only once."""
        remarks: dict[str, list[int]] = defaultdict(list)
        rows: Rows = {}
        n = len(self.columns)
        for place, cells in enumerate(split_rows(self._lines, self.separator), 1):
            number = place + self._n_passed * (place > self.layout.header_row)
            if number == self.layout.header_row or not "".join(cells).strip():
                continue
            if reason := self._reason_to_skip(number, cells):
                remarks[f"skipped {{}} ({reason})"].append(number)
                continue
            # With spaces between cells, a missing one shifts the rest without a trace.
            if "".join(cells[n:]).strip() or (len(cells) < n and self.separator == " "):
                raise TableError(
                    f"row {number}: {len(trimmed(cells))} cells for {n} columns. Quote "
                    "cells that hold the separator, or pass --sep or --header-row."
                )
            if len(cells) < n:
                remarks["too few cells in {}; the last count as empty"].append(number)
            if len(rows) * n >= CHUNK_CELLS and not whole:
                yield rows
                rows = {}
            rows[number] = cells[:n] + [""] * (n - len(cells))
        while len(rows) > 1 and _ends_in_summary(rows, summary):
            remarks["skipped {} (a summary of the runs)"].insert(0, rows.popitem()[0])
        for remark, numbers in remarks.items():
            self.notify(remark.format(listed_rows(numbers)) + ".")
            self.skipped += numbers * remark.startswith("skipped")
        if not (rows or empty_ok or self._n_passed):
            raise TableError("it has no rows of data.")
        if rows or empty_ok:
            yield rows

    def _reason_to_skip(self, number: int, cells: list[str]) -> str | None:
        if number < self.layout.header_row:
            return "above the header"
        for cell in [cell for cell in cells if "\n" in cell]:
            parts = cell.replace("\n", self.separator).split(self.separator)
            if len(parts) >= len(self.columns) and any(map(is_number, parts)):
                raise TableError(
                    f'row {number}: a quotation mark (") takes the next rows into one '
                    "cell. If it is a ditto mark, write the text out."
                )
        if not any(map(is_number, cells)):
            header = self.layout.rows.get(self.layout.header_row, [])
            keys, own = ([*filter(None, map(name_key, row))] for row in (cells, header))
            is_rule = _RULE.fullmatch("".join(cells).strip())
            if is_rule or keys == own or self.layout.is_preamble(trimmed(cells)):
                return "units, a rule or a heading"
            if 2 * len({*keys} & {*own}) > max(len(keys), len(own)):
                raise TableError(
                    f"row {number} is a second header, with other columns or another "
                    "order. Give the joined tables the same columns."
                )
        return "a comment" if self.layout.is_comment(cells[0].strip()) else None

    def read(self, rows: Rows, columns: list[int], gaps: bool = False) -> Array:
        """These columns as a matrix. With ``gaps``, a missing value is NaN."""
        used = [cells[column] for cells in rows.values() for column in columns]
        self.numbers.learn(used, chain.from_iterable(rows.values()))
        values: list[float] = []
        try:
            for cell in used:
                text = (
                    "nan" if gaps and is_missing(cell) else self.numbers.respell(cell)
                )
                values.append(float(text))
        except ValueError as error:
            row, place = divmod(len(values), len(columns))
            name = self.columns[columns[place]]
            raise TableError(f"row {[*rows][row]}, column {name!r}: {error}") from None
        return np.reshape(values, (len(rows), len(columns)))

    def codes(self, rows: Rows, column: int, kind: Levels, gaps: bool = False) -> Array:
        """The number of each row's level. With ``gaps``, an unknown one is NaN."""
        cells = [row[column] for row in rows.values()]
        if not any(isinstance(level, str | bool) for level in kind.levels):
            self.numbers.learn(cells, chain.from_iterable(rows.values()))
            cells = [self.numbers.respell(c) if is_number(c) else c for c in cells]
        codes = kind.coded(cells)
        if not gaps and (unknown := np.flatnonzero(np.isnan(codes))).size:
            text = cells[unknown[0]].strip()
            fault = f"the level {text[:40]!r} is unknown" if text else "it is empty"
            raise TableError(
                f"row {[*rows][unknown[0]]}, column {self.columns[column]!r}: {fault}. "
                f"The known levels are {str(kind.stored())[1:-1][:400]}."
            )
        return codes


def _ends_in_summary(rows: Rows, labels: str) -> bool:
    """By a label that no other row has. Whatever closely follows a mean is one too."""
    return any(
        re.fullmatch(
            rf"{'(?!min|max)' * back}({labels})( values?)?[.:]?", name_key(cell)
        )
        and sum(cells[i] == cell for cells in rows.values()) == 1
        for back, row in zip(range(3), reversed(rows.values()), strict=False)
        for i, cell in enumerate(row)
    )
