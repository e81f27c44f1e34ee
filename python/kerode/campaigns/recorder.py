"""From the ending of an attempt to the journal: a result, a failure, or a retry."""

import difflib
import itertools
import json
from collections import Counter

from kerode.campaigns.returned import Returned, sorted_out
from kerode.campaigns.store.journal import Event, Run, State
from kerode.campaigns.store.store import Store
from kerode.campaigns.watch import Watch
from kerode.data.names import failure, one_line
from kerode.errors import CampaignStopped
from kerode.execution.endings import Ending, Kind
from kerode.execution.program import Program
from kerode.execution.supervisor import ENDING
from kerode.execution.workers import Crash

_MOST_TRIES = 4  # Of one run, in one call.
_MOST_WITHOUT = 8  # Results in one call, while an output has never had a value.


class Recorder:
    def __init__(self, store: Store, width: int, program: Program | None) -> None:
        self._store, self._program, self.watch = store, program, Watch(width)
        self._numbers, self._counter = dict[str, int](), itertools.count()
        self._tries, self._taken_up = Counter[str](), set[str]()
        self._unproven = {run.id for run in store.book.having(State.WAITING)}
        self._n_results, self._last, self._misnamed = 0, "", ""

    @property
    def has_success(self) -> bool:
        return not self._store.runs.has_failed.all()

    def begin(self) -> None:
        """With what this call's command and outputs make of earlier calls' runs."""
        store, outputs = self._store, self._store.schema.outputs
        self._take_up_format_1()
        absent = self._store.runs.unseen
        for run in store.book.having(State.WAITING, *[State.ENDED] * bool(absent)):
            ending = Ending(Kind.RETURNED, result=run.values)
            if self._program and store.folder and run.folder:
                ending = self._program.collect(
                    store.folder / run.folder, [*run.inputs], outputs
                )
            if ending.kind is Kind.RETURNED and ending.result:
                found = sorted_out(ending.result, run.inputs, outputs)
                if {*(outputs or found.names)} & {*found.values} - {*run.values} or (
                    run.state == State.WAITING
                    and {*(outputs or found.names)} & {*found.values}
                ):
                    store.add(
                        *self._result(
                            run, found._replace(values=found.values | run.values)
                        )
                    )
        if not self.has_success:  # Nothing has shown that the simulator works.
            self._acquit(
                [run.id for run in store.book.having(State.ENDED)], [Kind.CRASHED]
            )

    def note_start(self, run: str, *, is_taken_up: bool = False) -> None:
        self._numbers[run] = next(self._counter)
        self._tries[run] += not is_taken_up
        self._taken_up = (
            self._taken_up | {run} if is_taken_up else self._taken_up - {run}
        )

    def record(self, id: str, ending: Ending | Crash) -> None:
        """In the executor's thread, so that a refit cannot keep a run from the disk."""
        if isinstance(ending, Crash):
            ending = Ending(Kind.CRASHED, "it killed its worker")
        with self._store.guard:
            run = self._store.book.runs[id]
            if run.state == State.STARTED:  # Else it was told meanwhile.
                self._store.add(*self._events(run, ending))

    def review(self, is_idle: bool) -> bool:
        """Whether only a safe run may be started. Raises if none should be."""
        if self._misnamed:
            raise ValueError(self._misnamed)
        if is_idle and self.watch.is_hopeless(self.has_success):
            runs = [*self.watch.unvouched]
            self._acquit(runs, [Kind.CRASHED, *[Kind.FAILED] * self.has_success])
            raise CampaignStopped(
                f"{len(runs)} runs in a row gave no result, which their inputs do not "
                f"explain. The last: {self._last}. Mend the cause and start again; no "
                "run is lost."
            )
        return self.watch.is_doubtful(self.has_success)

    def due(self, at_any_rate: bool = False) -> list[Run]:
        """The runs to make again. Most wait until the simulator has worked since."""
        return [
            run
            for run in self._store.book.having(State.WAITING)
            if self._tries[run.id] < _MOST_TRIES
            and self._store.space.admits(run.inputs)
            and (
                run.kind == Kind.INTERRUPTED
                or run.id not in self._unproven
                or at_any_rate
            )
        ]

    def _events(self, run: Run, ending: Ending) -> list[Event]:
        kind, reason, values = ending.kind, ending.reason, {}
        outputs, others = self._store.schema.outputs, [*ending.others]
        if kind is Kind.RETURNED:
            found = sorted_out(ending.result, run.inputs, outputs)
            others += [name for name in found.names if name not in outputs]
            if found.arrays:
                self._store.keep_arrays(run.id, found.arrays)
            if any(
                isinstance(found.values.get(n), float) for n in outputs or found.names
            ):
                self._check_names(found, others)
                return self._result(run, found) + self._vouched_for(run)
            if found.reason is None and others and not {*outputs} & {*found.names}:
                kind, values = Kind.MISHAP if outputs else Kind.FAILED, found.values
                reason = f"it returned {found.values!r:.200}, for the outputs {outputs}"
            else:
                kind, reason = (
                    Kind.FAILED,
                    (found.reason or "no finite result") + reason,
                )
            run = Run(run.id, n_mishaps=run.n_mishaps, arrays=[*found.arrays])
        if kind is Kind.MISHAP and others and outputs and not self.has_success:
            self._misnamed = _misnamed(outputs[0], others, reason)
        if not (kind is Kind.INTERRUPTED and run.id in self._taken_up):
            is_explained = kind is Kind.FAILED
            self.watch.note_failure(
                run.id, self._numbers[run.id], is_explained=is_explained
            )
            self._last = one_line(reason)
        event = {
            "id": run.id,
            "kind": kind,
            "status": failure(reason),
            "values": values,
        }
        is_failure = kind in (Kind.FAILED, Kind.CRASHED)
        if self._program and kind is not Kind.INTERRUPTED:
            self._program.notify(
                f"A run {'failed' if is_failure else 'is to be made again'}: {reason}"
            )
        if is_failure:
            return [event | {"state": State.ENDED, "arrays": run.arrays}]
        self._unproven.add(run.id)
        n_mishaps = run.n_mishaps + (kind is Kind.MISHAP and self.has_success)
        return [event | {"state": State.WAITING, "n_mishaps": n_mishaps}]

    def _result(self, run: Run, found: Returned) -> list[Event]:
        event: Event = {
            "id": run.id,
            "state": State.ENDED,
            "kind": Kind.RETURNED,
            "status": "",
        }
        event |= {"values": found.values, "arrays": [*found.arrays] or run.arrays}
        if found.arrays:
            self._store.keep_arrays(run.id, found.arrays)
        return (
            [event] if self._store.schema.outputs else [{"outputs": found.names}, event]
        )

    def _vouched_for(self, success: Run) -> list[Event]:
        """A mishap that comes twice, while other runs succeed, is the inputs' fault."""
        book = self._store.book
        self.watch.unvouched.pop(success.id, None)
        runs, was_outage = self.watch.note_success(self._numbers[success.id])
        self._unproven &= self.watch.unvouched.keys()
        if was_outage:
            return _acquitted(
                [book.runs[id] for id in runs], [Kind.CRASHED, Kind.FAILED]
            )
        return [
            {"id": id, "state": State.ENDED}
            for id in runs
            if book.runs[id].state == State.WAITING and book.runs[id].n_mishaps >= 2
        ]

    def _acquit(self, ids: list[str], kinds: list[Kind]) -> None:
        if events := _acquitted([self._store.book.runs[id] for id in ids], kinds):
            self._unproven |= {event["id"] for event in events}
            self._store.add(*events)

    def _check_names(self, found: Returned, others: list[str]) -> None:
        """An output may be missing from some runs, but a misspelled one is from all."""
        self._n_results += 1
        for name in (
            name for name in self._store.runs.unseen if name not in found.names
        ):
            rivals = (
                others if self._program else difflib.get_close_matches(name, others)
            )
            if rivals or self._n_results >= _MOST_WITHOUT:
                given = [name for name in found.names if name in found.values]
                self._misnamed = _misnamed(name, [*dict.fromkeys(given + others)], "")

    def _take_up_format_1(self) -> None:
        """Its campaigns marked the runs that a full disk kept from the table."""
        store = self._store
        for mark in sorted(store.folder.glob("*/.unsaved")) if store.folder else ():
            inputs = json.loads(mark.with_name("inputs.json").read_bytes())
            if self._program and {*inputs} == {*store.space.names}:
                mark.with_name(ENDING).write_text('{"status": 0}')
                event = {"inputs": inputs, "folder": mark.parent.name}
                store.add(
                    {"id": f"folder-{mark.parent.name}", "state": State.WAITING} | event
                )
                mark.unlink()


def _acquitted(runs: list[Run], kinds: list[Kind]) -> list[Event]:
    return [
        {"id": run.id, "state": State.WAITING, "kind": Kind.OUTAGE}
        for run in runs
        if run.state == State.ENDED and run.kind in kinds
    ]


def _misnamed(output: str, names: list[str], reason: str) -> str:
    return (
        f"No run has given {output!r}{f' ({reason})' * bool(reason)}. The names found "
        f"are {', '.join(names[-30:])}. Correct it and start again; the runs are kept."
    )
