"""The calls of ``run`` that are still alive, in this process or in any other."""

import glob
import threading
from pathlib import Path

from kerode.campaigns.store.journal import new_id
from kerode.execution.presence import claim, is_held

_HERE: dict[str, threading.Event] = {}


class Owners:
    def __init__(self, table: Path | None) -> None:
        self._stem = table and table.with_name(f".{table.name}.running-")

    def enter(self) -> str:
        owner = new_id()
        _HERE[owner] = claim(self._file(owner)) if self._stem else threading.Event()
        return owner

    def leave(self, owner: str) -> None:
        """Also for one that has died."""
        _HERE.pop(owner, threading.Event()).set()
        if self._stem:
            self._file(owner).unlink(missing_ok=True)

    def is_alive(self, owner: str) -> bool:
        return owner in _HERE or (bool(self._stem) and is_held(self._file(owner)))

    def any_alive(self) -> bool:
        return any(
            is_held(Path(f)) for f in glob.glob(glob.escape(str(self._stem)) + "*")
        )

    def _file(self, owner: str) -> Path:
        return Path(f"{self._stem}{owner}")
