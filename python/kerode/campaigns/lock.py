"""One process at a time changes a campaign's file."""

import errno
import fcntl
import os
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 5.0  # Seconds: far longer than a write, and far shorter than a simulation.

# A POSIX lock is not inherited, so a worker that outlives its parent holds none. But
# closing any descriptor drops it, so each process keeps one for each file.
_descriptors: dict[tuple[int, Path], int] = {}
_users: Counter[tuple[int, Path]] = Counter()
_registry = threading.Lock()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other processes out. This one may enter again, from any thread."""
    key = os.getpid(), path
    with _registry:
        if not _users[key]:
            _descriptors[key] = _acquire(path)
        _users[key] += 1
    try:
        yield
    finally:
        with _registry:
            _users[key] -= 1
            if not _users[key]:
                os.close(_descriptors.pop(key))


def _acquire(path: Path) -> int:
    name = path.with_name(f".{path.name}.lock")
    descriptor = os.open(name, os.O_RDWR | os.O_CREAT, 0o666)
    end = time.monotonic() + PATIENCE
    while time.monotonic() < end:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Some network file systems have no locks at all.
            if error.errno in (errno.EACCES, errno.EAGAIN):
                time.sleep(0.005)
                continue
        return descriptor
    os.close(descriptor)
    raise ValueError(
        f"Another process is running the campaign in {path}. Wait for it, or name "
        "another file."
    )
