"""Turns at writing, by a lock that is a file: some file systems have no other."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import SoftFileLease, Timeout

_PATIENCE_SECONDS = 5.0


@contextmanager
def leased(path: Path) -> Iterator[None]:
    lease = SoftFileLease(path, poll_interval=0.01)
    while True:
        # A process that is killed before it signs the file leaves it empty, and
        # filelock would wait for such an owner for ever.
        with suppress(FileNotFoundError):
            found = path.stat()
            if not found.st_size and time.time() - found.st_mtime > _PATIENCE_SECONDS:
                path.unlink()
        with suppress(Timeout):
            lease.acquire(timeout=1)
            break
    try:
        yield
    finally:
        lease.release()
