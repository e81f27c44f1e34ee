"""The campaign's table: written from the journal, and read for a person's edits."""

import io
import itertools
import math
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kerode._base.files import atomic_write, is_replaced, require_writable
from kerode.data.names import REGIME, STATUS, gradient_places, name_key, unescaped
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.tables import Rows, TableOptions
from kerode.tables.cells import holds_levels
from kerode.tables.default_inputs import counts, why_no_input
from kerode.tables.reader import Table, open_table
from kerode.tables.runs import levels_of, runs_in
from kerode.tables.writer import (
    require_table_name,
    separator_for,
    write_rows,
    write_table,
)

Stamp = tuple[int, ...] | None


class TableFile:
    def __init__(self, path: Path) -> None:
        self.path, self._separator, self._mark = path, separator_for(path), "."
        self.has_more = False  # Than runs: a title, comments, statistics or sheets.
        require_table_name(path)
        if not path.exists():
            require_writable(path)
        elif not is_replaced(path):
            raise ValueError(f"{path} must be a regular file, so that runs can resume.")

    def stamp(self) -> Stamp:
        """None if it is absent or empty."""
        found = self.path.stat() if self.path.exists() else None
        if not found or not found.st_size:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def read(self, schema: Schema) -> Runs:
        """Without outputs in ``schema``, its other columns of numbers are those."""
        names = schema.names + schema.outputs
        with open_table(self.path, TableOptions(), names, lambda _: None) as table:
            rows = table.runs(levels_of(schema))
            settings = [
                *schema.names,
                *([schema.fidelity.column] if schema.fidelity else []),
            ]
            taken = {*map(table.find, settings), *table.places.get(STATUS, [])}
            outputs = schema.outputs or _outputs(table, rows, taken)
            outputs = [name for name in outputs if name_key(name) in table.places]
            slopes = [*gradient_places(table.columns, outputs, schema.names)]
            runs = runs_in(table, rows, replace(schema, outputs=outputs), slopes)
            taken |= {*map(table.find, outputs + slopes)}
            notes = {
                table.columns[table.find(name)] or f"column {i + 1}": np.array(
                    cells, object
                )
                for i, name in enumerate(table.columns)
                if i not in taken
                and any(cells := [unescaped(rows[row][i]) for row in runs.rows])
            }
            if table.separator in ";\t|":
                self._separator, self._mark = table.separator, table.numbers.mark or "."
            is_whole = len(runs) == len(rows) and table.typed is None
            self.has_more = bool(table.skipped) or not is_whole
        return replace(runs, notes=notes)

    def is_cut(self, runs: Runs) -> bool:
        """Whether it is these runs' table, broken off within a line."""
        write_rows(whole := io.StringIO(), self._cells(runs.table), self._separator)
        expected, found = whole.getvalue().encode(), self.path.read_bytes()
        around = expected[len(found) - 1 : len(found) + 1]
        return expected.startswith(found) and b"\n" not in around

    def write(self, runs: Runs) -> None:
        write_table(self.path, self._cells(runs.table), self._separator)

    def keep_original(self) -> None:
        """A user's own table may have a title, formulas or a code page to lose."""
        prefixes = (f"original{n or ''}-" for n in itertools.count())
        copies = (self.path.with_name(prefix + self.path.name) for prefix in prefixes)
        with atomic_write(next(c for c in copies if not c.exists())) as temporary:
            shutil.copyfile(self.path, temporary)

    def spelled(self, value: Any) -> str:
        if isinstance(value, float):
            return "" if math.isnan(value) else repr(value).replace(".", self._mark)
        return "" if value is None else str(value)

    def _cells(self, table: pd.DataFrame) -> Iterator[list[str]]:
        yield list(table.columns)
        for row in table.itertuples(index=False):
            yield [self.spelled(value) for value in row]


def _outputs(table: Table, rows: Rows, taken: set[int]) -> list[str]:
    """An empty column may be waiting for its first result."""
    found = [
        i
        for i, name in enumerate(table.columns)
        if i not in taken
        and name_key(name) not in ("", REGIME)
        and why_no_input(table, rows, i) in (None, "is empty")
        and not holds_levels(table, rows, i)
    ]
    if (
        found[:1] == [0]
        and found[1:]
        and counts(table.read(rows, [0], gaps=True)[:, 0])
    ):
        del found[0]
    return [table.columns[i] for i in found]
