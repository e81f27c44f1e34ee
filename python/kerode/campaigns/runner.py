"""One call of ``Campaign.run``: keeps the workers busy, and decides what is retried."""

import tempfile
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from kerode.campaigns.recorder import Recorder
from kerode.campaigns.store.journal import Event, Run, State, new_id
from kerode.campaigns.store.store import Store
from kerode.campaigns.watch import safe_point
from kerode.execution.attempt import attempt
from kerode.execution.endings import Ending, Kind
from kerode.execution.program import Program
from kerode.execution.workers import Workers, is_dask

# Asks for up to so many runs, given how many are under way, with the fields to set.
Ask = Callable[[int, int, Event], list[Run]]


class Runner:
    def __init__(
        self,
        store: Store,
        simulator: Any,
        executor: Any,
        batch: int,
        timeout: float | None,
        stop: threading.Event,
    ) -> None:
        self._store, self._simulator, self._batch = store, simulator, batch
        self._timeout, self._stop = timeout, stop
        self._program = simulator if isinstance(simulator, Program) else None
        self._pool = (
            ThreadPoolExecutor(1000) if self._program and not executor else None
        )
        self._recorder = Recorder(store, batch, self._program)
        self._workers = Workers[str](executor or self._pool, self._recorder.record)
        if self._program and not store.folder:
            store.folder = Path(tempfile.mkdtemp(prefix="kerode-runs-"))
        self._owner = ""

    def run(self, budget: int, ask: Ask, show: Callable[[], None]) -> None:
        store = self._store
        store.save()  # A full disk shows before a run is paid for.
        self._owner = store.owners.enter()
        try:
            self._recorder.begin()
            while self._step(budget, ask):
                show()
            show()
            store.save()
        except BaseException as error:
            self._wind_up(error)
            raise
        store.owners.leave(self._owner)
        if self._pool:
            self._pool.shutdown()

    def _step(self, budget: int, ask: Ask) -> bool:
        """Whether there is more to do."""
        store, recorder = self._store, self._recorder
        self._require_going()
        self._take_up()
        with store.held():
            is_idle, n_events = not self._own, store.book.n_events
            n_started = len(store.book.having(State.STARTED))
            left = budget - store.space.spent(store.runs) - n_started
            room = min(self._batch - len(self._own), left)
            is_doubtful, due = recorder.review(is_idle), recorder.due()
        if is_doubtful:
            runs = self._check() if is_idle and room > 0 else []
        else:
            runs = self._retried(due[: max(room, 0)])
            if room > len(runs):
                runs += ask(room - len(runs), n_started + len(runs), self._started())
            if room > 0 and not runs and is_idle:  # Whole numbers may have run out.
                runs = self._retried(recorder.due(at_any_rate=True)[:1])
        for run in runs:
            self._launch(run)
        while not runs and store.book.having(State.STARTED):
            self._require_going()
            self._workers.wait()
            if store.book.n_events != n_events or self._orphans():
                return True
        while self._workers.keys and not self._own:  # Their records may have raised.
            self._workers.wait()
        return bool(runs) or n_started > 0

    @property
    def _own(self) -> list[Run]:
        started = self._store.book.having(State.STARTED)
        return [run for run in started if run.owner == self._owner]

    def _require_going(self) -> None:
        if self._stop.is_set():
            raise KeyboardInterrupt

    def _started(self) -> Event:
        return {"state": State.STARTED, "owner": self._owner, "folder": ""}

    def _orphans(self) -> list[Run]:
        is_alive = self._store.owners.is_alive
        return [
            r for r in self._store.book.having(State.STARTED) if not is_alive(r.owner)
        ]

    def _take_up(self) -> None:
        """A program's run goes on without the campaign that started it."""
        store = self._store
        if not self._orphans():
            return
        with store.held():
            orphans = self._orphans()
            going = [run for run in orphans if run.folder and self._program]
            lost = {"state": State.WAITING, "kind": Kind.INTERRUPTED}
            store.add(
                *({"id": run.id, "owner": self._owner} for run in going),
                *({"id": run.id} | lost for run in orphans if run not in going),
            )
        for run in orphans:
            store.owners.leave(run.owner)
        for run in going:
            self._recorder.note_start(run.id, is_taken_up=True)
            self._workers.start(run.id, self._call(run))

    def _retried(self, runs: list[Run]) -> list[Run]:
        with self._store.held():
            book = self._store.book
            runs = [run for run in runs if book.runs[run.id].state == State.WAITING]
            if runs:
                self._store.add(*({"id": run.id} | self._started() for run in runs))
        return runs

    def _check(self) -> list[Run]:
        store, space, watch = self._store, self._store.space, self._recorder.watch
        runs = store.runs
        unit = space.unit(runs.table)
        point = safe_point(
            space, unit[~runs.has_failed], unit[runs.has_failed], len(watch.checks)
        )
        inputs, *_ = space.records(
            np.vstack([point, space.design(1, np.random.default_rng(0))])
        )
        watch.checks.add(run := new_id())
        store.add({"id": run, "inputs": inputs} | self._started())
        return [store.book.runs[run]]

    def _launch(self, run: Run) -> None:
        store = self._store
        self._require_going()
        while run.id in self._workers.keys:  # Its last attempt has only just ended.
            self._workers.wait()
        if self._program and store.folder:
            with store.held():
                names = [each.folder for each in store.book.runs.values()]
                names += [path.name for path in store.folder.glob("*")]
                number = max((int(n) for n in names if n.isdecimal()), default=0) + 1
                store.add({"id": run.id, "folder": f"{number:04}"})
        self._recorder.note_start(run.id)
        self._workers.start(run.id, self._call(store.book.runs[run.id]))

    def _call(self, run: Run) -> Callable[[], Ending]:
        if not (self._program and self._store.folder):
            return partial(attempt, self._simulator, run.inputs, self._timeout)
        folder, outputs = self._store.folder / run.folder, self._store.schema.outputs
        return partial(self._program.make, folder, run.inputs, outputs, self._timeout)

    def _wind_up(self, error: BaseException) -> None:
        """Runs that have begun are still recorded. All others stay to be made."""
        store, workers = self._store, self._workers
        flying = workers.withdraw()
        is_interrupt = isinstance(error, KeyboardInterrupt)
        if isinstance(error, BrokenExecutor):
            error.add_note("The runs that were under way will be made again.")
            for run in self._own:
                self._recorder.record(run.id, Ending(Kind.MISHAP, "its worker died"))
        # A pool waits for its calls when it is closed, but a Dask client drops them.
        must_wait = bool(self._program) or is_dask(workers.executor)
        if must_wait and flying and not (is_interrupt and self._program):
            warnings.warn(
                f"Waiting for the {len(flying)} runs under way. Ctrl-C gives them up.",
                stacklevel=4,
            )
        try:
            while must_wait and not all(future.done() for future in flying):
                if (
                    self._program
                    and store.folder
                    and (is_interrupt or self._stop.is_set())
                ):
                    for run in self._own:
                        self._program.stop(store.folder / run.folder)
                with suppress(Exception):
                    workers.wait()
        finally:
            leave = partial(self._leave, flying)
            if all(future.done() for future in flying):
                leave()
            else:
                threading.Thread(target=leave, daemon=True).start()

    def _leave(self, flying: list[Any]) -> None:
        wait(flying)
        while flying and self._workers.keys:  # Until their callbacks have returned.
            with suppress(BaseException):
                self._workers.wait()
                self._workers.withdraw()
        self._store.owners.leave(self._owner)
        if self._pool:
            self._pool.shutdown()
