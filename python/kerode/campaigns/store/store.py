"""A campaign's runs and pending ones, for any number of threads."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from kerode._base.checks import Array
from kerode.campaigns.space import Space
from kerode.campaigns.store.journal import Book, Event, Run, State
from kerode.campaigns.store.owners import Owners
from kerode.campaigns.store.view import as_runs
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.tables import settings

_guard = threading.RLock()  # For all campaigns, so that they can still be pickled.


class Store:
    """Events take effect at once, and a full disk keeps them for the next save."""

    def __init__(self, space: Space, schema: Schema) -> None:
        self.space, self._schema = space, schema
        self.history: settings.History = {}
        self.owners = Owners(None)
        self.folder: Path | None = None  # For the folders of a program's runs.
        self._saved, self._unsaved = Book(), list[Event]()
        self._book: Book | None = None
        self._runs: tuple[Any, Runs] | None = None
        self._arrays: dict[str, dict[str, Array]] = {}

    @property
    def book(self) -> Book:
        with _guard:
            self._refresh()
            self._book = self._book or self._saved.after(self._unsaved)
            return self._book

    @property
    def schema(self) -> Schema:
        return replace(self._schema, outputs=self._schema.outputs or self.book.outputs)

    @property
    def runs(self) -> Runs:
        """The same object until a run ends or changes."""
        with _guard:
            schema, ended = self.schema, self.book.having(State.ENDED)
            if not self._runs or self._runs[0] != (schema.outputs, ended):
                self._runs = (schema.outputs, ended), as_runs(schema, ended)
            return self._runs[1]

    @property
    def guard(self) -> AbstractContextManager[object]:
        """No other thread adds events meanwhile."""
        return _guard

    @contextmanager
    def held(self) -> Iterator[None]:
        """No other thread or process adds events meanwhile."""
        with _guard:
            yield

    def add(self, *events: Event) -> None:
        with _guard:
            self._unsaved, self._book = [*self._unsaved, *events], None
            self.save()

    def save(self) -> None:
        with _guard:
            self._saved, self._unsaved = self.book, []

    def keep_arrays(self, run: str, arrays: dict[str, Array]) -> None:
        self._arrays[run] = arrays

    def arrays_of(self, run: Run) -> dict[str, Array]:
        return self._arrays.get(run.id, {})

    def _refresh(self) -> None:
        """Take in what others have done."""
