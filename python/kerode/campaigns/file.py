"""A campaign on disk: a plain table, and beside it a JSON file with its settings.

Both are replaced whole, so a crash or a full disk leaves the earlier ones.
"""

import json
import math
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from kerode._base.files import atomic_write, is_replaced, require_writable
from kerode.campaigns.names import OK, STATUS, without_slopes
from kerode.campaigns.reading import read_inputs, read_results
from kerode.campaigns.runs import Runs, failure
from kerode.campaigns.space import Space
from kerode.tables import Rows, TableOptions
from kerode.tables.layout import name_key
from kerode.tables.reader import Table, open_table
from kerode.tables.training import note_failed_results, numbers_the_rows, why_no_input
from kerode.tables.writer import write_table

FORMAT, VERSION = "kerode campaign", 1
History = dict[str, dict[int, float]]  # For each measure, its estimates by run count.


def settings_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def read_settings(path: Path) -> dict[str, Any] | None:
    """Those of the table at ``path``. Without a table they are stale."""
    if not (path.exists() and (source := settings_path(path)).exists()):
        return None
    try:
        stored = json.loads(source.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError(f"its format is {stored['format']!r}")
        if not (is_newer := stored["version"] > VERSION):
            stored["fidelities"] = dict(stored.get("fidelities", [])) or None
            stored["space"] = Space.of(stored["bounds"], stored["fidelities"])
            stored["outputs"] = [str(name) for name in stored["outputs"]]
            stored["history"] = {
                measure: {int(n): float(error) for n, error in estimates}
                for measure, estimates in stored["history"].items()
            }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{source} does not hold a campaign's settings ({error!r}). Move it away; "
            f"the runs are in {path}."
        ) from None
    if is_newer:
        raise ValueError(
            f"{source} has version {stored['version']}, and this kerode reads up to "
            f"{VERSION}. Upgrade kerode."
        )
    return stored


class CampaignFile:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).resolve()
        self._separator, self._mark = "\t" if self.path.suffix == ".tsv" else ",", "."
        self._seen: tuple[int, ...] | None = None
        if not self.path.exists():
            require_writable(path)
        elif not is_replaced(Path(path)):
            raise ValueError(f"{path} must be a regular file, so that runs can resume.")

    def has_changed(self) -> bool:
        return self._stamp() not in (self._seen, None)

    def read(self, space: Space, outputs: list[str]) -> tuple[Runs, History]:
        """``outputs`` may be empty, to take those of the file."""
        stamp, stored, notes = self._stamp(), read_settings(self.path), list[str]()
        if stored:
            self._require_agreement(stored, space, outputs)
        known = stored["outputs"] if stored else []
        names = space.names + (outputs or known)
        with open_table(self.path, TableOptions(), names, notes.append) as table:
            (rows,) = table.chunks(whole=True, summary="(?!)", empty_ok=True)
            runs = self._runs(table, rows, space, outputs or known)
            note_failed_results(table, rows, [*map(table.find, runs.outputs)], _warn)
            if table.separator in ";\t|":
                self._separator, self._mark = table.separator, table.numbers.mark or "."
        if lost := [note for note in notes if " skipped " in note or "--sheet" in note]:
            raise ValueError(
                f"{lost[0]} A campaign rewrites its file, and would lose that. Keep "
                "only a header and runs in it, or tell() its runs to one with a new "
                "path."
            )
        if not stored and (outside := space.first_outside(runs.inputs)):
            raise ValueError(
                f"{self.path}: {outside}. Check the bounds and their units. To learn "
                "from runs outside them, tell() those to a campaign with a new path."
            )
        self._seen = stamp
        runs = replace(runs, table=runs.table.reset_index(drop=True))
        return runs, stored["history"] if stored else {}

    def write(self, runs: Runs, history: History) -> None:
        """The settings never name an output that the table lacks."""
        if not read_settings(self.path):
            self._keep_original()
            self._write_settings(runs, [], history)
        write_table(self.path, self._cells(runs.table), self._separator)
        self._seen = self._stamp()
        with suppress(OSError):  # The runs are safe, and the table names their outputs.
            self._write_settings(runs, runs.outputs, history)

    def _keep_original(self) -> None:
        """A user's own table may have formulas, styles or a code page to lose."""
        copy = self.path.with_name(f"original-{self.path.name}")
        if self._stamp() and not copy.exists():
            with atomic_write(copy) as temporary:
                shutil.copyfile(self.path, temporary)

    def _write_settings(self, runs: Runs, outputs: list[str], history: History) -> None:
        stored = {
            "format": FORMAT,
            "version": VERSION,
            "bounds": runs.space.inputs.stored(),
            "outputs": outputs,
            "history": {name: sorted(found.items()) for name, found in history.items()},
        }
        if axis := runs.space.fidelities:
            stored["fidelities"] = list(zip(axis.levels, axis.costs, strict=True))
        with atomic_write(settings_path(self.path)) as temporary:
            temporary.write_text(json.dumps(stored) + "\n")

    def _stamp(self) -> tuple[int, ...] | None:
        found = self.path.stat() if self.path.exists() else None
        if not found or not found.st_size:
            return None
        return found.st_ino, found.st_mtime_ns, found.st_size

    def _require_agreement(
        self, stored: dict[str, Any], space: Space, outputs: list[str]
    ) -> None:
        if stored["space"] != space:
            raise ValueError(
                f"{self.path} was begun with the bounds {stored['space'].stored()}, "
                f"but these are {space.stored()}. Pass the same, or name another file. "
                f"To widen the bounds, delete {settings_path(self.path).name}."
            )
        if outputs and stored["outputs"] and {*outputs} != {*stored["outputs"]}:
            raise ValueError(
                f"{self.path} has the outputs {stored['outputs']}, not {outputs}. Pass "
                "the same, or name another file."
            )

    def _runs(self, table: Table, rows: Rows, space: Space, outputs: list[str]) -> Runs:
        status = table.find(STATUS) if name_key(STATUS) in table.places else None
        if rows and status == len(table.columns) - 1:
            self._drop_torn_row(rows)
        taken = {table.find(name): name for name in space.names + outputs}
        others = [i for i in range(len(table.columns)) if i not in {*taken, status}]
        if not outputs:
            numeric = [i for i in others if why_no_input(table, rows, i) in _OF_OUTPUTS]
            if numeric[:1] == [0] and numbers_the_rows(table, rows):
                del numeric[0]
            outputs = [table.columns[i] for i in numeric if table.columns[i]]
            outputs = without_slopes(outputs, space.names)
        results = read_results(table, rows, space, outputs)
        frame = read_inputs(table, rows, space).join(results)
        for i in others:
            notes = [cells[i] for cells in rows.values()]
            if (name := table.columns[i]) not in results and (name or any(notes)):
                frame[table.columns[table.find(name)]] = notes
        given = ["" if status is None else cells[status] for cells in rows.values()]
        failed = frame[outputs].isna().all(axis=1)
        frame[STATUS] = [
            failure(None) if has_failed and text in ("", OK) else text or OK
            for text, has_failed in zip(given, failed, strict=True)
        ]
        return Runs(space, outputs, frame)

    def _drop_torn_row(self, rows: Rows) -> None:
        """A copy that was cut short may end within a number."""
        number, cells = next(reversed(rows.items()))
        is_text = self.path.suffix in (".csv", ".tsv", ".txt")
        if is_text and cells[-1] in ("", "o") and self.path.read_bytes()[-1] != 10:
            del rows[number]
            warnings.warn(
                f"{self.path} ends within row {number}, which is left out: {cells}. A "
                "whole row ends with its status or a line break.",
                stacklevel=2,
            )

    def _cells(self, table: pd.DataFrame) -> Iterator[list[str]]:
        def spelled(value: Any) -> str:
            if not isinstance(value, float):
                return str(value)
            return "" if math.isnan(value) else repr(value).replace(".", self._mark)

        yield list(table.columns)
        for row in table.itertuples(index=False):
            yield [spelled(value) for value in row]


def _warn(message: str) -> None:
    warnings.warn(f"In the campaign's file, {message}", stacklevel=2)


_OF_OUTPUTS = None, "is empty"  # An empty column may be waiting for its first result.
