"""The results file: a line of JSON for each finished run. See docs/sweeps.md."""

import fcntl
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

from kerode._files import require_writable

if TYPE_CHECKING:
    import pandas as pd

Record = dict[str, Any]

FAILED = "failed"
_STAMP = {"format": "kerode-sweep", "version": 1}
_OPENING = json.dumps(_STAMP).removesuffix("}").encode()
_REQUIRED = {"id", "problem", "solver", "options", "settings", "seed", "status"}
_MEASURES = ("n_iter", "seconds", "objective", "residual", "train_error", "test_error")


def load_results(path: str | os.PathLike[str]) -> "pd.DataFrame":
    """A row for each run in a results file, which a sweep may still be writing."""
    with open(path, "rb") as file:
        return as_frame(_read(file, path)[0].values())


@contextmanager
def open_results(
    path: str | os.PathLike[str],
) -> Iterator[tuple[dict[str, Record], Callable[[Record], None]]]:
    """Yield the records so far by id, and a function that appends one."""
    require_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        raise ValueError(f"{path} must be a regular file, so that a sweep can resume.")
    with open(path, "a+b") as file:
        _lock(file, path)
        file.seek(0)
        records, end = _read(file, path)
        file.truncate(end)
        file.seek(max(end - 1, 0))
        if file.read() not in (b"", b"\n"):
            file.write(b"\n")

        def append(record: Record) -> None:
            file.write(json.dumps(_STAMP | record).encode() + b"\n")
            file.flush()

        yield records, append


def _lock(file: BinaryIO, path: object) -> None:
    with suppress(OSError):  # Some network file systems have no locks.
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(
                f"Another sweep is writing {path}. Wait for it, or name another file."
            ) from None


def _read(file: BinaryIO, path: object) -> tuple[dict[str, Record], int]:
    """The last record of each run, and the offset where whole records end."""
    records, end = {}, 0
    for number, line in enumerate(file, start=1):
        if line.strip():
            try:
                record = json.loads(line)
            except ValueError:
                is_ours = _OPENING.startswith(line[: len(_OPENING)])
                if is_ours and not line.endswith(b"\n"):
                    break  # A kill cut the last record short.
                record = None
            _require_record(record, f"{path}, line {number}")
            records[record["id"]] = record
        end += len(line)
    return records, end


def _require_record(record: Any, place: str) -> None:
    is_ours = isinstance(record, dict) and record.get("format") == _STAMP["format"]
    if is_ours and record.get("version") != _STAMP["version"]:
        raise ValueError(
            f"{place} has format version {record.get('version')!r}, and this kerode "
            f"reads version {_STAMP['version']}. Upgrade kerode."
        )
    if not is_ours or not record.keys() >= _REQUIRED:
        raise ValueError(
            f"{place} is not a record of a sweep. Name another results file, or "
            "remove the line if it is damaged."
        )


def as_frame(records: Iterable[Record]) -> "pd.DataFrame":
    import pandas as pd  # Workers do without it.

    rows = [_flat(record) for record in records]
    first = ["problem", "solver", "label", "seed", "status", *_MEASURES]
    frame = pd.DataFrame(rows)
    frame = frame.reindex(columns=first + [c for c in frame.columns if c not in first])
    return frame.astype(dict.fromkeys(_MEASURES[1:], float) | {"n_iter": "Int64"})


def _flat(record: Record) -> Record:
    options = ", ".join(f"{key}={value}" for key, value in record["options"].items())
    nested = ("settings", "options", "environment", *_STAMP)
    return {
        "label": record["solver"] + (f" ({options})" if options else ""),
        **record["settings"],
        **{f"solver_{key}": value for key, value in record["options"].items()},
        "history": None,
        **{key: value for key, value in record.items() if key not in nested},
        **record.get("environment", {}),
    }
