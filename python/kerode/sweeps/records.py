"""The results file: a line of JSON for each finished run. See docs/sweeps.md."""

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from kerode._base.files import require_writable
from kerode.sweeps.record_format import Record, decode, encode, is_cut_short

if TYPE_CHECKING:
    import pandas as pd

FAILED = "failed"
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
            file.write(encode(record))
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
        if is_cut_short(line):
            break
        if line.strip():
            record = decode(line, f"{path}, line {number}")
            records[record["id"]] = record
        end += len(line)
    return records, end


def as_frame(records: Iterable[Record]) -> "pd.DataFrame":
    import pandas as pd  # Workers do without it.

    rows = [_flat(record) for record in records]
    first = ["problem", "solver", "label", "seed", "status", *_MEASURES]
    frame = pd.DataFrame(rows)
    if "solver_code" in frame:  # Solvers of one name and options get their code too.
        code = (" #" + frame["solver_code"].astype("string")).fillna("")
        shared = code.groupby(frame["label"]).transform("nunique") > 1
        frame["label"] += code.where(shared, "").astype(str)
    frame = frame.reindex(columns=first + [c for c in frame.columns if c not in first])
    return frame.astype(dict.fromkeys(_MEASURES[1:], float) | {"n_iter": "Int64"})


def _flat(record: Record) -> Record:
    options = ", ".join(f"{key}={value}" for key, value in record["options"].items())
    nested = ("settings", "options", "environment")
    return {
        "label": record["solver"] + (f" ({options})" if options else ""),
        **record["settings"],
        **{f"solver_{key}": value for key, value in record["options"].items()},
        "history": None,
        **{key: value for key, value in record.items() if key not in nested},
        **record.get("environment", {}),
    }
