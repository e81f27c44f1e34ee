"""Any program as a simulator: each run gets its own folder and logs, and no shell."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from kerode.campaigns.attempt import NotRun, RunFailed
from kerode.campaigns.printed import printed_outputs

_TAIL_BYTES = 2**20
_GRACE_SECONDS = 2.0
_UNSAVED = ".unsaved"
_ENDINGS = -signal.SIGINT, -signal.SIGTERM, -signal.SIGHUP


class Program:
    def __init__(
        self,
        command: list[str],
        *,
        inputs: list[str],
        outputs: Callable[[], list[str]],
        folder: Path,
        result: Path | None,
        timeout: float | None,
        notify: Callable[[str], None],
    ) -> None:
        self._marks = re.compile("|".join(re.escape(f"{{{name}}}") for name in inputs))
        used = {mark[1:-1] for part in command for mark in self._marks.findall(part)}
        _check_marks(command, inputs, notify)
        if not used:
            notify("No argument has a {name}, so the program must read inputs.json.")
        elif unused := [name for name in inputs if name not in used]:
            raise ValueError(f"No argument of the command has {{{unused[0]}}}. Add it.")
        if result and (result.is_absolute() or ".." in result.parts):
            raise ValueError(f"--result must lie within a run's folder, got {result}.")
        if not (program := shutil.which(command[0])):
            raise ValueError(
                f"Cannot run {command[0]!r}. Check its path and that it is executable. "
                "There is no shell, so each argument is a word of its own."
            )
        for part in command[1:]:
            if os.path.isdir(part) and not os.path.isabs(part) and Path(part).name:
                notify(
                    f"Runs start in folders of their own, so {part} will not be the "
                    "folder here. If it should be, give its absolute path."
                )
        self._program, self._arguments = os.path.abspath(program), command[1:]
        self._inputs, self._outputs, self._folder = inputs, outputs, folder
        self._result, self._timeout, self._notify = result, timeout, notify
        self._numbers, self._stopped = itertools.count(1), threading.Event()
        self._running: set[subprocess.Popen[bytes]] = set()
        self._finished: list[tuple[Path, dict[str, Any]]] = []
        self._guard = threading.Lock()

    def __call__(self, /, **inputs: Any) -> dict[str, float] | list[float]:
        try:
            folder, process = self._start(inputs)
        except OSError as error:
            raise NotRun(error.errno, error.strerror, error.filename) from None
        try:
            self._finish(process, folder)
            outputs = self._read(folder)
        except RunFailed as failure:
            self._notify(f"The run in {folder} failed: {failure}")
            raise RunFailed(f"{failure}; see {folder}") from None
        self._finished.append((folder, inputs))
        return outputs

    def mark_unsaved(self, is_saved: Callable[[dict[str, Any]], bool]) -> None:
        """An empty file needs no room, so even a full disk takes it."""
        for folder, inputs in self._finished:
            if not is_saved(inputs):
                with suppress(OSError):
                    (folder / _UNSAVED).touch()

    def recover(self, record: Callable[[dict[str, Any], Any], None]) -> None:
        """The runs that an earlier call made, and could not put in the table."""
        for mark in sorted(self._folder.glob(f"*/{_UNSAVED}")):
            inputs = json.loads(mark.with_name("inputs.json").read_bytes())
            if {*inputs} == {*self._inputs}:
                with suppress(RunFailed):
                    record(inputs, self._read(mark.parent))
                    self._notify(f"Took up the run in {mark.parent}.")
            mark.unlink()

    def _read(self, folder: Path) -> dict[str, float] | list[float]:
        source = folder / (self._result or "stdout.log")
        if not source.is_file():
            raise RunFailed(f"it wrote no {source.name}")
        return printed_outputs(_tail(source), self._outputs(), self._inputs)

    def stop(self) -> None:
        """End the runs under way. They are not failures, and are not recorded."""
        with self._guard:
            self._stopped.set()
            running = list(self._running)
        for process in running:
            _end(process)

    def _start(self, inputs: dict[str, Any]) -> tuple[Path, "subprocess.Popen[bytes]"]:
        arguments = [self._program, *(self._filled(a, inputs) for a in self._arguments)]
        with self._guard:
            if self._stopped.is_set():
                raise KeyboardInterrupt
            folders = (self._folder / f"{number:04}" for number in self._numbers)
            folder = next(each for each in folders if not each.exists())
            folder.mkdir(parents=True)
            (folder / "inputs.json").write_text(json.dumps(inputs) + "\n")
            with (
                (folder / "stdout.log").open("wb") as stdout,
                (folder / "stderr.log").open("wb") as stderr,
            ):
                process = subprocess.Popen(
                    arguments,
                    cwd=folder,
                    env=os.environ | {"PWD": str(folder.absolute())},
                    stdin=subprocess.DEVNULL,
                    stdout=stdout,
                    stderr=stderr,
                    start_new_session=True,  # So that its children can be ended too.
                )
            self._running.add(process)
        return folder, process

    def _filled(self, argument: str, inputs: dict[str, Any]) -> str:
        """With the run's values, and a file that is here named so that it is found."""
        option = re.match(r"-[\w.-]+=|", argument)[0]  # type: ignore[index]
        written = argument.removeprefix(option)
        text = self._marks.sub(lambda mark: str(inputs[mark[0][1:-1]]), written)
        is_file = os.path.isfile(text) and not self._marks.fullmatch(written)
        is_input = is_file and Path(text) != self._result
        return option + (os.path.abspath(text) if is_input else text)

    def _finish(self, process: "subprocess.Popen[bytes]", folder: Path) -> None:
        try:
            status = process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            _end(process)
            raise RunFailed(f"timed out after {self._timeout:g} s") from None
        finally:
            with self._guard:
                self._running.discard(process)
        # A batch system signals all of a job's processes, in no fixed order.
        if self._stopped.wait(_GRACE_SECONDS if status in _ENDINGS else 0):
            raise KeyboardInterrupt
        if status:
            how = (
                f"exit status {status}" if status > 0 else f"killed by signal {-status}"
            )
            last = _tail(folder / "stderr.log").strip().splitlines()[-1:]
            raise RunFailed(": ".join([how, *last])[:200])


def _check_marks(
    command: list[str], inputs: list[str], notify: Callable[[str], None]
) -> None:
    """A slip may not stop the program: awk and atof read {mahc} as 0."""
    for mark in re.finditer(
        r"(?<!\$)\{([^\W\d]\w*)([:!][^{}\s]*)?\}", " ".join(command)
    ):
        if mark[0][1:-1] in inputs:
            continue
        if mark[1] in inputs:
            raise ValueError(
                f"{mark[0]} would give the program another value than the table holds. "
                f"Write {{{mark[1]}}}."
            )
        notify(f"Warning: {mark[0]} is not an input, and is passed on as it is.")


def _end(process: "subprocess.Popen[bytes]") -> None:
    """First gently, since a launcher such as mpirun has ranks to take down."""
    for number in signal.SIGTERM, signal.SIGKILL:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(_GRACE_SECONDS)


def _tail(path: Path) -> str:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        return file.read().decode("utf-8-sig", errors="replace")
