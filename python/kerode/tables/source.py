"""Any file that holds a table, as lines of text."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd
from ftfy import guess_bytes

from kerode._base.checks import require_memory
from kerode.tables import MAX_LINE, Notify, TableError, TableOptions
from kerode.tables.dialects import as_plain_table

BINARY_FORMATS = (".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PIECE_BYTES = 2**24
_PIECE = re.compile(
    r"(?s).{1,99999}+(?:(?<=\r)\n|[^\r\n]*+(?:\r\n?|\n)?)"
)  # Whole lines.


class Source(NamedTuple):
    lines: Iterator[str]
    typed: pd.DataFrame | None = None  # A binary format's own cells, by row number.


def read(path: Path, options: TableOptions, notify: Notify) -> Source:
    try:
        if path.suffix.lower() == ".parquet":
            return _parquet(path)
        if path.suffix.lower() in BINARY_FORMATS:
            return _workbook(path, options.sheet, notify)
        return Source(as_plain_table(_lines(_text(path, options.encoding, notify))))
    except UnicodeError:
        raise TableError("it is not text, or else it needs --encoding.") from None
    except (TableError, FileNotFoundError, ImportError, MemoryError):
        raise
    except Exception as error:  # Each format has its own errors for a damaged file.
        raise TableError(f"it cannot be read: {error}") from None


def look_ahead(lines: Iterator[str], at_least: int) -> tuple[list[str], Iterator[str]]:
    """The first lines, in which to find the layout, and all of them again."""
    head, size = [*islice(lines, at_least)], 0
    while len(head) < at_least + 200 and size < MAX_LINE and (line := next(lines, "")):
        head.append(line)
        size += len(line)
    if not any(map(str.strip, head)):
        raise TableError("it is empty.")
    return head, chain(head, lines)


@contextmanager
def _zipped(path: Path, mode: str) -> Iterator[IO[bytes]]:
    with zipfile.ZipFile(
        path, "w" if "w" in mode else "r", zipfile.ZIP_DEFLATED
    ) as box:
        names = [path.stem] if "w" in mode else box.namelist()
        if len(names) != 1:
            raise TableError(f"it holds {len(names)} files, and must hold one.")
        with box.open(names[0], "w" if "w" in mode else "r", force_zip64=True) as file:
            yield file


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _zipped,
}


def opened(path: Path, mode: str) -> Any:
    """A file of bytes, compressed as its suffix says."""
    return _OPENERS.get(path.suffix.lower(), open)(path, mode)


def _text(path: Path, encoding: str | None, notify: Notify) -> str:
    if str(path) == "-":
        data = _whole(sys.stdin.buffer)
    else:
        with opened(path, "rb") as file:
            data = _whole(file)
    encoding = encoding or ("ascii" if data.isascii() else None)  # A guess is slow.
    text, found = (data.decode(encoding), "") if encoding else guess_bytes(data)
    if text.count("\0") > len(text) / 100 + 9:
        raise UnicodeError
    if found and not found.startswith("utf") and not data.isascii():
        notify("read as Western European text; if names look wrong, pass --encoding.")
    return text


def _whole(file: IO[bytes]) -> bytes:
    pieces: list[bytes] = []
    while piece := file.read(_PIECE_BYTES):
        if b"\n" not in piece and b"\r" not in piece and len(piece) > 4 * MAX_LINE:
            raise TableError(f"a line has over {MAX_LINE:,} characters.")
        pieces.append(piece)
        require_memory(sum(map(len, pieces)) / 2, "Its text", "Split the table.")
    return b"".join(pieces)


def _lines(text: str) -> Iterator[str]:
    for piece in _PIECE.finditer(text):
        ended = piece[0] if piece[0].endswith(("\r", "\n")) else piece[0] + "\n"
        lines = io.StringIO(ended, newline=None).readlines()
        if max(map(len, lines)) > MAX_LINE:
            raise TableError(f"a line has over {MAX_LINE:,} characters.")
        is_marked = "\ufeff" in ended
        yield from (s.removeprefix("\ufeff") for s in lines) if is_marked else lines


def _parquet(path: Path) -> Source:
    frame = pd.read_parquet(path.absolute(), dtype_backend="pyarrow")
    frame = frame.reset_index(drop=not any(frame.index.names))
    typed = frame.set_axis(range(2, len(frame) + 2))
    return Source(_lines(frame.to_csv(index=False)), typed)


def _workbook(path: Path, sheet: str | None, notify: Notify) -> Source:
    with pd.ExcelFile(path.absolute(), engine="calamine") as book:
        first, *others = book.sheet_names
        if others and not sheet:
            notify(f"read {first!r}; --sheet chooses among {book.sheet_names}.")
        cells = pd.read_excel(
            book, sheet or first, header=None, dtype=object, na_filter=False
        )
    typed = cells.set_axis(range(1, len(cells) + 1))
    return Source(_lines(cells.to_csv(header=False, index=False)), typed)
