"""A store on disk, which any number of processes may share."""

import itertools
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode._base.files import atomic_write, naming_a_full_disk
from kerode.campaigns.space import Space
from kerode.campaigns.store.edits import edits
from kerode.campaigns.store.journal import Event, Journal, Run, State
from kerode.campaigns.store.lease import leased
from kerode.campaigns.store.owners import Owners
from kerode.campaigns.store.store import Store
from kerode.campaigns.store.table import Stamp, TableFile
from kerode.campaigns.store.view import as_runs
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.tables import settings


class FileStore(Store):
    def __init__(
        self,
        space: Space,
        schema: Schema,
        path: Path,
        inherits_rules: bool,
        goal: dict[str, Any] | None,
        options: dict[str, Any],
    ) -> None:
        super().__init__(space, schema)
        self._table, self.path = TableFile(path), path
        self._journal = Journal(path.with_name(f"{path.name}.journal"))
        self.owners, self.folder = Owners(path), path.with_name(f"{path.name}.d")
        self._inherits_rules = inherits_rules
        self._aim = goal, options
        self._stamp: Stamp = None
        self._edits: list[Event] = []
        self._written: tuple[Runs, Stamp] | None = None
        self._is_held = False
        self._open()

    @contextmanager
    def held(self) -> Iterator[None]:
        with super().held():
            if self._is_held:
                yield
                return
            name = self.path.with_name(f".{self.path.name}.lease")
            with naming_a_full_disk(str(self.path)), leased(name):
                try:
                    self._is_held = True
                    if self._edits:  # They were read while another may have written.
                        self._stamp = None
                    yield
                finally:
                    self._is_held = False

    def save(self) -> None:
        with self.held():
            self._write_arrays()
            outputs = self.schema.outputs
            is_new = (
                not settings.read_settings(self.path)
                and not self._journal.book.n_events
            )
            named = [{"outputs": outputs}] * (outputs != self._journal.book.outputs)
            if self._stamp and (is_new or self._table.has_more):
                self._table.keep_original()
                self._table.has_more = False
            if not self.path.exists():  # A journal without its table is a stale one.
                self.path.touch()
            if events := [*self._edits, *self._unsaved, *named]:
                self._journal.append(events)
            self._saved, self._book = self._journal.book, None
            self._edits, self._unsaved = [], []
            self._write_views()

    def arrays_of(self, run: Run) -> dict[str, Array]:
        if run.id in self._arrays or not run.arrays:
            return super().arrays_of(run)
        with np.load(self._array_file(run.id)) as stored:
            return {name: stored[f"arr_{i}"] for i, name in enumerate(run.arrays)}

    def _open(self) -> None:
        source = settings.settings_path(self.path)
        if not self.path.exists():
            if source.exists() and settings.FORMAT.encode() not in source.read_bytes():
                raise ValueError(
                    f"{source} is in the way. Move it, or name another table."
                )
            if source.exists() or self._journal.path.exists():
                with self.held():
                    if not self.path.exists():
                        self._set_aside()
        if stored := settings.read_settings(self.path):
            self._require_agreement(stored)
            self.history = stored.history
            self._schema = replace(
                self._schema, outputs=self._schema.outputs or stored.outputs
            )
        runs = self.runs
        if not stored and not self._journal.book.n_events and len(runs):
            rows = self._table.read(self.schema)
            if outside := self.space.first_outside(rows.table.set_axis(rows.rows)):
                raise ValueError(
                    f"{self.path}: {outside}. Check the bounds and their units. To "
                    "learn from runs outside them, tell() those to a campaign with a "
                    "new path."
                )

    def _set_aside(self) -> None:
        """Deleting the table starts afresh, but destroys no run."""
        settings.settings_path(self.path).unlink(missing_ok=True)
        if self._journal.catch_up():
            journal, n_runs = (
                self._journal.path,
                len(self._journal.book.having(State.ENDED)),
            )
            names = (
                journal.with_name(f"{journal.name}.{n}") for n in itertools.count(1)
            )
            journal.rename(aside := next(name for name in names if not name.exists()))
            warnings.warn(
                f"{self.path} is gone, so the campaign starts afresh. To get its "
                f"{n_runs} runs back, rename {aside.name} to {journal.name} and empty "
                "the table.",
                stacklevel=2,
            )

    def _require_agreement(self, stored: settings.Settings) -> None:
        if (space := Space.of(stored.bounds, stored.fidelities)) != self.space:
            raise ValueError(
                f"{self.path} was begun with the bounds {space.stored()}, but these "
                f"are {self.space.stored()}. Pass the same, or name another file. To "
                f"widen the bounds, delete {settings.settings_path(self.path).name}."
            )
        if (outputs := self._schema.outputs) and not {*stored.given} <= {*outputs}:
            raise ValueError(
                f"{self.path} has the outputs {stored.given}, not {outputs}. Pass the "
                "same, or name another file."
            )

    def _refresh(self) -> None:
        has_news = self._journal.catch_up()
        while (stamp := self._table.stamp()) != self._stamp or (
            has_news and self._edits
        ):
            self._edits = self._read_edits() if stamp else []
            # Another process may have written both while the table was being read.
            has_news, self._book = self._journal.catch_up(), None
            self._stamp = None if has_news else stamp
        if has_news or self._book is None:
            self._saved, self._book = self._journal.book.after(self._edits), None

    def _read_edits(self) -> list[Event]:
        book = self._journal.book
        schema = replace(self._schema, outputs=self._schema.outputs or book.outputs)
        if book.shown and self._table.is_cut(as_runs(schema, book.having(State.ENDED))):
            return []
        table = self._table.read(
            replace(schema, outputs=book.outputs or schema.outputs)
        )
        found = edits(book, self.space, table, self._table.spelled)
        kept = [event for event in found if event.get("state") != State.FORGOTTEN]
        if len(kept) < len(found) and self.owners.any_alive():
            # A spreadsheet takes no lock, and saves the table as it was when opened.
            if self._is_held:
                warnings.warn(
                    f"The campaign's table was saved without {len(found) - len(kept)} "
                    "finished runs, which are put back. To discard a result while runs "
                    "are under way, empty its cells.",
                    stacklevel=2,
                )
            found = kept or [{}]
        return found + [{"outputs": table.schema.outputs}] * (
            not schema.outputs and bool(found)
        )

    def _write_views(self) -> None:
        runs, axis = self.runs, self.space.fidelities
        stored = settings.read_settings(self.path)
        for measure, estimates in (stored.history if stored else {}).items():
            self.history[measure] = estimates | self.history.get(measure, {})
        rules = self.space.rules.texts if self.space.rules else []
        if stored and self._inherits_rules:
            rules = stored.rules
        aim = (
            (stored.goal, stored.options) if stored and not self._aim[0] else self._aim
        )
        current = settings.Settings(
            self.space.inputs.stored(),
            axis.cost_of if axis else None,
            runs.schema.outputs,
            self.history,
            runs.unseen,
            rules,
            *aim,
        )
        if not stored:
            settings.write_settings(self.path, current._replace(outputs=[]))
        if self._written != (runs, self._stamp):
            self._table.write(runs)
            self._stamp = self._table.stamp()
            self._journal.append([{"shown": True}])
            self._written = runs, self._stamp
            self._book = None
        if current != stored:
            with suppress(OSError):  # The runs are safe, and the journal names outputs.
                settings.write_settings(self.path, current)

    def _write_arrays(self) -> None:
        for run, arrays in list(self._arrays.items()):
            self._array_file(run).parent.mkdir(exist_ok=True)
            with atomic_write(self._array_file(run)) as temporary:
                np.savez(temporary, *arrays.values())
            del self._arrays[run]

    def _array_file(self, run: str) -> Path:
        return self.path.with_name(f"{self.path.name}.d") / f"arrays-{run}.npz"
