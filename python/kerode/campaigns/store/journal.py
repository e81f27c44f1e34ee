"""A file of events, a line of JSON each, that is only ever added to."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from kerode._base.files import naming_a_full_disk

_HEADER = {"format": "kerode journal", "version": 1}

Event = dict[str, Any]


class State(StrEnum):
    ASKED = "asked"
    STARTED = "started"
    WAITING = "waiting"  # To be made again.
    ENDED = "ended"  # With a result, or with the reason why it has none.
    FORGOTTEN = "forgotten"


@dataclass(frozen=True)
class Run:
    """An event names a run, and sets some of these."""

    id: str
    inputs: dict[str, Any] = field(default_factory=dict)
    state: State = State.ASKED
    values: dict[str, Any] = field(default_factory=dict)  # Results and notes, by name.
    arrays: list[str] = field(default_factory=list)
    status: str = ""
    kind: str = ""  # Of its last attempt's ending, if a campaign made it.
    n_mishaps: int = 0
    owner: str = ""  # The call of ``run`` that started it.
    folder: str = ""
    place: int = 0  # Of its last event that counts for the table's order.
    line: int = 0  # Of its last event.


@dataclass
class Book:
    """What a series of events amounts to."""

    runs: dict[str, Run] = field(default_factory=dict)
    outputs: list[str] = field(default_factory=list)
    n_events: int = 0
    shown: int = 0  # The events up to this one have been written to the table.

    def after(self, events: Iterable[Event]) -> "Book":
        book = replace(self, runs=dict(self.runs))
        for event in events:
            book.n_events = line = book.n_events + 1
            book.outputs = event.get("outputs", book.outputs)
            book.shown = line if event.get("shown") else book.shown
            if "id" in event:
                old = book.runs.get(event["id"]) or Run(event["id"])
                place = old.place if old.state == State.ENDED else line
                book.runs[old.id] = replace(old, **event, place=place, line=line)
        return book

    def having(self, *states: State) -> list[Run]:
        found = (run for run in self.runs.values() if run.state in states)
        return sorted(found, key=lambda run: run.place)

    @property
    def pending(self) -> list[Run]:
        return self.having(State.ASKED, State.STARTED, State.WAITING)


class Journal:
    def __init__(self, path: Path) -> None:
        self.path, self.book, self._offset, self._inode = path, Book(), 0, 0

    def catch_up(self) -> bool:
        """Read what has been added, by any process. Gives whether there was any."""
        try:
            with self.path.open("rb") as file:
                found = os.fstat(file.fileno())
                if found.st_ino != self._inode or found.st_size < self._offset:
                    self.book, self._offset, self._inode = Book(), 0, found.st_ino
                file.seek(self._offset)
                added = file.read()
        except FileNotFoundError:
            had_any, self.book, self._offset = self._offset > 0, Book(), 0
            return had_any
        # A line without its end is being written, or was cut short by a crash.
        whole = added[: added.rfind(b"\n") + 1]
        try:
            events = [json.loads(line) for line in whole.splitlines()]
            if events and not self._offset and events[0] != _HEADER:
                raise ValueError(f"it begins with {events[0]!r:.80}")
            book = self.book.after(events[not self._offset :])
        except (ValueError, TypeError, AttributeError) as error:
            raise ValueError(
                f"{self.path} is damaged, or no journal that this kerode can read "
                f"({error}). Move it away; the finished runs are in the table."
            ) from None
        self.book, self._offset = book, self._offset + len(whole)
        return bool(whole)

    def append(self, events: list[Event]) -> None:
        """Under the campaign's lock. All of them reach the disk, or none."""
        self.catch_up()
        lines = [
            json.dumps(e, allow_nan=False)
            for e in [_HEADER] * (not self._offset) + events
        ]
        with naming_a_full_disk(str(self.path)), self.path.open("ab", 0) as file:
            file.truncate(self._offset)
            try:
                data = "".join(f"{line}\n" for line in lines).encode()
                while data:
                    data = data[file.write(data) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(self._offset)
                raise
        self.catch_up()


def new_id() -> str:
    return os.urandom(6).hex()
