"""Any program as a simulator: each run gets its own folder and logs, and no shell."""

import json
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from kerode._base.checks import require_memory, require_number
from kerode._base.text import log
from kerode.data.names import STATUS, matched
from kerode.errors import Mishap
from kerode.execution import supervisor
from kerode.execution.deck import Deck, Files, Source, within_a_run
from kerode.execution.endings import NOT_CONVERGED, Ending, Kind, kind_of_crash
from kerode.execution.field_file import FieldFile
from kerode.execution.presence import is_held
from kerode.execution.printed import Unreadable, names_in, printed_outputs
from kerode.execution.supervisor import CLAIM, ENDING, JOB, LOGS, STOP

_POLL_SECONDS = 0.1
_CLOSING_LINES = 5
_SIGNALS = {signal.SIGKILL: Kind.MISHAP, signal.SIGXFSZ: Kind.OUTAGE}
_SIGNALS |= dict.fromkeys(
    [signal.SIGTERM, signal.SIGINT, signal.SIGHUP], Kind.INTERRUPTED
)
# A shell's "cannot run" and "not found", and sysexits.h's "try again".
_STATUSES = dict.fromkeys([126, 127, 75], Kind.OUTAGE)
_STATUSES |= {code: k for n, k in _SIGNALS.items() for code in (-n, 128 + n)}


class Program:
    """A solver that reads files or arguments, as a simulator for ``Campaign.run``.

    Calling it with the inputs as keywords makes one run, and gives what it printed.

    Args:
        command: the program and its arguments, in which {name} is an input's value.
        templates: maps each file with {name}s to its name in a run's folder.
        copy: other files and folders that each run gets a copy of.
        result: the file in a run's folder that holds the outputs; by default stdout.
        field: the mesh file or table in a run's folder that holds a field, and its
            name there, as ("out.vtu", "T"). Its coordinates' names may follow.
        timeout: seconds, after which a run is ended as failed.
        fail_on: regular expressions. A run whose output has one has failed.
        notify: is told of each run that fails.
    """

    def __init__(
        self,
        command: Sequence[Source],
        *,
        templates: Files = (),
        copy: Files = (),
        result: Source | None = None,
        field: Sequence[str] = (),
        timeout: float | None = None,
        fail_on: str | Sequence[str] = (),
        notify: Callable[[str], None] = log,
    ) -> None:
        if timeout is not None:
            require_number("timeout, unless None,", timeout)
        self._result = None if result is None else within_a_run("The result", result)
        self._field = FieldFile.of(field) if field else None
        written = [self._result, self._field and self._field.place]
        self._deck = Deck(command, templates, copy, [p for p in written if p])
        self._timeout, self.notify = timeout, notify
        patterns = [fail_on] if isinstance(fail_on, str) else fail_on
        try:
            self._fail_on = [re.compile(each, re.MULTILINE) for each in patterns]
        except re.error as error:
            raise ValueError(
                f"{error.pattern!r} is no regular expression: {error}."
            ) from None

    def __call__(self, /, **inputs: Any) -> Any:
        self.check([*inputs])
        scratch = Path(tempfile.mkdtemp(prefix="kerode-"))
        try:
            ending = self.make(scratch / "run", inputs, [])
        finally:
            self.stop(scratch / "run")
        if ending.kind is Kind.MISHAP and ending.others:  # A banner follows them.
            ending = self.collect(scratch / "run", [*inputs], [*ending.others])
        if ending.kind is not Kind.RETURNED:
            is_failure = ending.kind in (Kind.FAILED, Kind.CRASHED)
            raise (RuntimeError if is_failure else Mishap)(ending.reason)
        shutil.rmtree(scratch)
        return ending.result

    def check(self, inputs: list[str]) -> None:
        """Refuse a command and templates that do not take these inputs."""
        self._deck.check(inputs, self.notify)

    def make(
        self,
        folder: Path,
        inputs: dict[str, Any],
        outputs: list[str],
        timeout: float | None = None,
    ) -> Ending:
        """See the run in ``folder`` to its end. However often it is called, the program
        starts once.
        """
        try:
            if not folder.exists():
                self._prepare(folder, inputs, timeout or self._timeout)
            if not (folder / CLAIM).exists():
                subprocess.run(
                    [sys.executable, "-P", supervisor.__file__],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                    check=False,
                )
        except OSError as error:
            return Ending(Kind.OUTAGE, str(error))
        while not has_ended(folder) and is_held(folder / CLAIM):
            time.sleep(_POLL_SECONDS)
        return self.collect(folder, [*inputs], outputs)

    def stop(self, folder: Path) -> None:
        """Have the run in ``folder`` ended, on whichever host it is."""
        with suppress(OSError):
            (folder / STOP).touch()

    def collect(self, folder: Path, inputs: list[str], outputs: list[str]) -> Ending:
        """What a run's folder says."""
        ending = self._ending(folder, inputs, outputs)
        return ending._replace(reason=f"{ending.reason[:200]}; see {_shown(folder)}")

    def _prepare(self, folder: Path, inputs: dict[str, Any], timeout: Any) -> None:
        """Under another name, so that a folder is whole or absent."""
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
            (draft := Path(scratch, "run")).mkdir()
            job = {"command": self._deck.fill(draft, inputs), "timeout": timeout}
            (draft / JOB).write_text(json.dumps(job))
            draft.rename(folder)

    def _ending(self, folder: Path, inputs: list[str], outputs: list[str]) -> Ending:
        if not has_ended(folder):
            return Ending(Kind.INTERRUPTED, "it left no record of its end")
        found = json.loads((folder / ENDING).read_bytes())
        if "interrupted" in found:
            return Ending(Kind.INTERRUPTED, "it was interrupted")
        if "outage" in found:
            return Ending(Kind.OUTAGE, found["outage"])
        if "timed_out" in found:
            return Ending(Kind.FAILED, f"timed out after {found['timed_out']:g} s")
        source = folder / (self._result or LOGS[0])
        texts = {path: _text(path) for path in [*(folder / n for n in LOGS), source]}
        stdout, stderr = (_closing(texts[folder / name]) for name in LOGS)
        status, said = found["status"], "\n".join(stdout + stderr)
        for pattern in () if status in _STATUSES else self._fail_on:
            if match := next(filter(None, map(pattern.search, texts.values())), None):
                return Ending(Kind.FAILED, f"its output has {match[0]!r}")
        if status:
            how = (
                f"exit status {status}" if status > 0 else f"killed by signal {-status}"
            )
            reason = ": ".join([how, *(stderr or stdout)[-1:]])
            return Ending(_STATUSES.get(status) or kind_of_crash(said), reason)
        logs = "\n".join(stderr + stdout * bool(self._result))
        if verdict := NOT_CONVERGED.search(logs):
            return Ending(Kind.FAILED, f"it says {verdict[0]!r}")
        others = tuple(n for n in names_in(texts[source]) if n not in inputs + outputs)
        try:
            if not source.is_file():
                raise Unreadable(f"it wrote no {source.name}")
            result = self._results(folder, texts[source], inputs, outputs, said)
        except Unreadable as error:
            kind = kind_of_crash(said)
            kind = Kind.MISHAP if kind is Kind.CRASHED else kind
            return Ending(kind, str(error), others=others)
        return Ending(Kind.RETURNED, result=result, others=others)

    def _results(
        self, folder: Path, text: str, inputs: list[str], outputs: list[str], said: str
    ) -> Any:
        if not self._field:
            return printed_outputs(text, outputs, inputs, said)
        # Beside a field, only the numbers that were asked for are results.
        if wanted := [n for n in outputs if not matched(n, [self._field.output])]:
            printed: Any = printed_outputs(text, wanted, inputs, said)
            is_named = isinstance(printed, dict)
            numbers = printed if is_named else dict(zip(wanted, printed, strict=False))
            return numbers | self._field.read(folder)
        if verdict := NOT_CONVERGED.search(said):
            return {STATUS: f"not converged: it says {verdict[0]!r}"}
        return self._field.read(folder)


def has_ended(folder: Path) -> bool:
    return (folder / ENDING).exists()


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    require_memory(path.stat().st_size, f"Reading {path}", "Have it print less.")
    return path.read_text("utf-8-sig", errors="replace")


def _closing(text: str) -> list[str]:
    lines = [line.strip() for line in text[-4000:].splitlines() if line.strip()]
    return lines[-_CLOSING_LINES:]


def _shown(folder: Path) -> str:
    return str(
        folder.relative_to(Path.cwd()) if Path.cwd() in folder.parents else folder
    )
