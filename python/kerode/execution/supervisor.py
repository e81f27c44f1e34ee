"""Runs one program in the current folder, and writes down how it ended.

It is a process of its own that outlives kerode, and a script, since importing the
package would cost more than many a run.
"""

import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from runpy import run_path
from typing import Any

import psutil

JOB, CLAIM, STOP, ENDING = ".job.json", ".claim", ".stop", ".ending.json"
LOGS = "stdout.log", "stderr.log"
_POLL_SECONDS, _GRACE_SECONDS = 0.05, 3.0
_SET_PARENT_DEATH_SIGNAL, _SET_CHILD_SUBREAPER = 1, 36  # Of Linux's prctl.


def main() -> None:
    signals: list[int] = []
    for number in signal.SIGTERM, signal.SIGINT, signal.SIGHUP:
        signal.signal(number, lambda caught, _: signals.append(caught))
    try:
        run_path(str(Path(__file__).with_name("presence.py")))["claim"](Path(CLAIM))
    except FileExistsError:
        return
    try:
        ending = _supervised(json.loads(Path(JOB).read_bytes()), signals)
    except OSError as error:
        ending = {"outage": str(error)}
    _end_descendants()
    with open(ENDING + "~", "w") as file:
        json.dump(ending, file)
        file.flush()
        os.fsync(file.fileno())
    os.replace(ENDING + "~", ENDING)


def _supervised(job: dict[str, Any], signals: list[int]) -> dict[str, Any]:
    """The output passes through here, since a solver ignores a write that fails."""
    if signals or os.path.exists(STOP):
        return {"interrupted": True}
    _prctl(_SET_CHILD_SUBREAPER, 1)  # So that no child can get away.
    process = subprocess.Popen(
        job["command"],
        env=os.environ | {"PWD": os.getcwd()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: _prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL),
    )
    end = time.monotonic() + (job["timeout"] or float("inf"))
    with open(LOGS[0], "wb") as stdout, open(LOGS[1], "wb") as stderr:
        logs = {process.stdout: stdout, process.stderr: stderr}
        while True:
            status = process.poll()
            was_busy = _copy(logs, _POLL_SECONDS if status is None else 0)
            if signals or (status is None and os.path.exists(STOP)):
                return {"interrupted": True}
            if not shutil.disk_usage(".").free:
                return {"outage": "No space left on device"}
            if status is None and time.monotonic() > end:
                return {"timed_out": job["timeout"]}
            if status is not None:
                _end_descendants()
                if not was_busy:
                    break
            elif not logs:
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        for log in stdout, stderr:
            os.fsync(log.fileno())
    return {"status": status}


def _copy(logs: dict[Any, Any], patience: float) -> bool:
    ready = select.select([*logs], [], [], patience)[0] if logs else []
    for pipe in ready:
        if piece := os.read(pipe.fileno(), 2**16):
            logs[pipe].write(piece)
            logs[pipe].flush()
        else:
            del logs[pipe]
    return bool(ready)


def _end_descendants() -> None:
    """First gently, since a launcher such as mpirun has ranks to take down."""
    for number in signal.SIGTERM, signal.SIGKILL, signal.SIGKILL:
        children = psutil.Process().children(recursive=True)
        for child in children:
            with suppress(psutil.Error):
                child.send_signal(number)
        psutil.wait_procs(children, _GRACE_SECONDS)
        if not children:
            return


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, int(value), 0, 0, 0)


if __name__ == "__main__":
    main()
