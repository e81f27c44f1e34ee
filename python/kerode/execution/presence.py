"""Whether the process that wrote a file still lives, with no help from file locks.

The file names its process, which settles it on the same host. For other hosts the
process keeps touching it.
"""

import os
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

_TOUCH_SECONDS, _STALE_SECONDS = 5.0, 120.0


def claim(path: Path) -> threading.Event:
    """Raises FileExistsError if another was first. Setting the event ends the claim."""
    with path.open("x") as file:
        file.write(f"{socket.gethostname()} {os.getpid()}\n")
    done = threading.Event()

    def touch() -> None:
        while not done.wait(_TOUCH_SECONDS):
            with suppress(OSError):
                os.utime(path)

    threading.Thread(target=touch, daemon=True).start()
    return done


def is_held(path: Path) -> bool:
    try:
        owner, touched = path.read_text(), path.stat().st_mtime
        host, _, number = owner.partition(" ")
        if host != socket.gethostname() or not owner.endswith("\n"):
            patience = _STALE_SECONDS if owner else _TOUCH_SECONDS
            return time.time() - touched < patience
        process = psutil.Process(int(number))
        is_reused = process.create_time() > touched + _STALE_SECONDS
        return process.status() != psutil.STATUS_ZOMBIE and not is_reused
    except (FileNotFoundError, psutil.NoSuchProcess):
        return False
