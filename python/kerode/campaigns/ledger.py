"""What a campaign knows: its runs, its pending ones, and the estimates on the way."""

import math
import os
import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.campaigns.file import CampaignFile, History
from kerode.campaigns.lock import locked
from kerode.campaigns.runs import Runs
from kerode.campaigns.space import Space

_ROUNDED = 0.01  # A run this near a pending one, in the unit cube, is that one.
_RESAVED = 1e-3  # Nor does a spreadsheet's rounding move a run farther than this.
_guard = threading.RLock()  # For all campaigns, since two may share a file.


class Ledger:
    """Safe to use from several threads. Other processes' runs come in from the file."""

    def __init__(
        self, space: Space, outputs: list[str], path: str | os.PathLike[str] | None
    ) -> None:
        self.history: History = {}
        self._file = None if path is None else CampaignFile(path)
        self._saved = self._runs = Runs.none(space, outputs)
        self._unsaved: list[Runs] = []  # Kept through a full disk, for the next write.
        self._pending = np.zeros((0, len(space.axes)))
        self._is_running = False
        self._resumed = Counter(self.runs.signatures())

    def state(self) -> tuple[Runs, Array]:
        """The runs, and the pending points in the unit cube, at one moment."""
        with _guard:
            if self._file and self._file.has_changed():
                before = self._saved
                self._saved, history = self._file.read(before.space, before.outputs)
                if self._is_running:
                    self._restore(before)
                self._runs, self.history = self._saved, history | self.history
                for more in self._unsaved:
                    self._runs = self._runs.plus(more)
            return self._runs, self._pending

    @property
    def runs(self) -> Runs:
        return self.state()[0]

    def is_saved(self, inputs: dict[str, Any]) -> bool:
        return inputs in self._saved.inputs.to_dict("records")

    def expect(self, points: Array) -> None:
        with _guard:
            self._pending = np.vstack([self._pending, points])

    def forget(self, points: Array) -> None:
        """Each point takes the nearest pending one off the list."""
        with _guard:
            for point in points:
                gaps = cdist(self._pending, point[None], "chebyshev")[:, 0]
                if gaps.min(initial=np.inf) <= _ROUNDED:
                    self._pending = np.delete(self._pending, gaps.argmin(), axis=0)

    def add_unless_resumed(self, more: Runs) -> int:
        """A script that is run again tells its old table again. Gives how many."""
        with _guard:
            is_new, left = np.ones(len(more), bool), self._resumed.copy()
            for row, signature in enumerate(more.signatures()):
                is_new[row] = left[signature] <= 0
                left[signature] -= 1
            self.forget(more.space.unit(more.only(~is_new).inputs))
            self.add(more.only(is_new))
            self._resumed = +left
            return int(np.sum(~is_new))

    def add(self, more: Runs) -> None:
        with _guard:
            # After a failed write, users tell the same runs again.
            if not any(more.table.equals(held.table) for held in self._unsaved):
                self._runs = self.runs.plus(more)
                self._unsaved.append(more)
            self.forget(more.space.unit(more.inputs))
            try:
                self.save()
            except (OSError, ValueError) as error:
                held = pd.concat([runs.table for runs in self._unsaved])
                table = held.to_csv(index=False)
                error.add_note(f"These runs are not on disk yet:\n{table:.2000}")
                raise

    def note(self, measure: str, n_runs: int, error: float) -> None:
        with _guard:
            if math.isfinite(error):
                self.history.setdefault(measure, {})[n_runs] = error

    def save(self) -> None:
        with _guard, self._reserved():
            runs = self.runs
            if self._file:
                self._file.write(runs, self.history)
            self._saved, self._unsaved = runs, []

    def held(self) -> AbstractContextManager[object]:
        """No other thread changes the runs meanwhile."""
        return _guard

    @contextmanager
    def running(self) -> Iterator[None]:
        with self._reserved():
            self.state()
            self._is_running = True
            try:
                yield
            finally:
                self._is_running = False

    def _restore(self, before: Runs) -> None:
        """A spreadsheet takes no lock, and saves the table as it was when opened."""
        old, new = (runs.space.unit(runs.inputs) for runs in (before, self._saved))
        gaps = cdist(old, new, "chebyshev").min(axis=1, initial=np.inf)
        if len(lost := before.only((gaps > _RESAVED) & ~before.has_failed)):
            self._unsaved.insert(0, lost)
            warnings.warn(
                f"The campaign's file was saved without {len(lost)} finished runs, "
                "which are put back. To discard a result, empty its cells.",
                stacklevel=2,
            )

    def _reserved(self) -> AbstractContextManager[None]:
        return locked(self._file.path) if self._file else nullcontext()
