"""One line of a results file, in every version that a release has written.

Each line has its own version, so an old file is resumed without being rewritten. A new
field needs no new version. To change or drop one, add a reader for the next version,
make the earlier readers return today's record, and add a file of it to tests/sweeps.
A run must keep its ``id``, or a resumed sweep repeats it.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

Record = dict[str, Any]

_FORMAT = "kerode-sweep"
_OPENING = json.dumps({"format": _FORMAT}).removesuffix("}").encode()


def _read_version_1(stored: Record) -> Record:
    required = ("id", "problem", "solver", "options", "settings", "seed", "status")
    return {name: stored[name] for name in required} | stored


# A reader takes a line's fields, and raises KeyError if one is missing. None is ever
# removed. The last is that of the version which is written.
READERS: dict[int, Callable[[Record], Record]] = {1: _read_version_1}


def encode(record: Record) -> bytes:
    stamp = {"format": _FORMAT, "version": max(READERS)}
    return json.dumps(stamp | record).encode() + b"\n"


def decode(line: bytes, place: str) -> Record:
    """Today's record, from a line of any version. Errors name ``place``."""
    stored = _parse(line)
    if isinstance(stored, dict) and stored.pop("format", None) == _FORMAT:
        version = stored.pop("version", None)
        if isinstance(version, int) and version > max(READERS):
            raise ValueError(
                f"{place} has format version {version}, and this kerode reads up to "
                f"version {max(READERS)}. Upgrade kerode."
            )
        with suppress(KeyError, TypeError):
            return READERS[version](stored)
    raise ValueError(
        f"{place} is not a record of a sweep. Name another results file, or remove "
        "the line if it is damaged."
    )


def is_cut_short(line: bytes) -> bool:
    """Whether this is the start of a record, left by a sweep that was killed."""
    is_ours = _OPENING.startswith(line[: len(_OPENING)])
    return is_ours and not line.endswith(b"\n") and _parse(line) is None


def _parse(line: bytes) -> Any:
    with suppress(ValueError):
        return json.loads(line)
    return None
