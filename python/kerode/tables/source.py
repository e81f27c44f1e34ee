"""Any file that holds a table, as lines of text."""

import io
import re
import sys
from collections.abc import Generator, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes
from pandas.io.common import get_handle

from kerode.tables import MAX_LINE, Notify, TableError, TableOptions

BINARY_FORMATS = (".parquet", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_SAMPLE_BYTES = 2**22
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_lines(path: Path, options: TableOptions, notify: Notify) -> Generator[str]:
    try:
        with _open_text(path, options, notify) as file:
            while line := file.readline(MAX_LINE + 1):
                if len(line) > MAX_LINE:
                    raise TableError(f"a line has over {MAX_LINE:,} characters.")
                yield line.removeprefix("\ufeff")
    except UnicodeError:
        raise TableError("it is not text, or else it needs --encoding.") from None
    except (TableError, FileNotFoundError, ImportError, MemoryError):
        raise
    except Exception as error:  # Each format has its own errors for a damaged file.
        raise TableError(f"it cannot be read: {error}") from None


def _open_text(path: Path, options: TableOptions, notify: Notify) -> io.TextIOBase:
    if path.suffix.lower() == ".parquet":
        frame = pd.read_parquet(path.absolute())
        return io.StringIO(frame.to_csv(index=any(frame.index.names)), newline=None)
    if path.suffix.lower() in BINARY_FORMATS:
        with pd.ExcelFile(path.absolute(), engine="calamine") as book:
            sheet = options.sheet or book.sheet_names[0]
            if len(book.sheet_names) > 1 and not options.sheet:
                notify(f"read {sheet!r}; --sheet chooses among {book.sheet_names}.")
            frame = pd.read_excel(book, sheet, header=None, dtype=str, na_filter=False)
        return io.StringIO(frame.to_csv(header=False, index=False), newline=None)
    source: Any = sys.stdin.buffer if str(path) == "-" else path.absolute()
    handles = get_handle(source, "rb", compression="infer", is_text=False)
    data: Any = io.BufferedReader(handles.handle, _SAMPLE_BYTES)
    if options.encoding:
        return io.TextIOWrapper(data, options.encoding)
    if len(sample := data.peek()) == _SAMPLE_BYTES:
        sample = sample.rpartition(b"\n")[0]  # Whole lines hold whole characters.
    # One chunk of one byte: scoring a table's few letters takes "Δp" for Cyrillic.
    match = from_bytes(sample, 1, 1, threshold=9, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise UnicodeError
    if match.encoding == "cp1252":
        notify("read as Western European text; if names look wrong, pass --encoding.")
    return io.TextIOWrapper(data, match.encoding)


def look_ahead(lines: Iterator[str], at_least: int) -> tuple[list[str], Iterator[str]]:
    """The first lines, in which to find the layout, and all of them again."""
    head, size = [*islice(lines, at_least)], 0
    while len(head) < at_least + 200 and size < MAX_LINE and (line := next(lines, "")):
        head.append(line)
        size += len(line)
    if not any(map(str.strip, head)):
        raise TableError("it is empty.")
    if any(re.match(r"(?i)\s*VARIABLES\s*=", line) for line in head):
        return look_ahead(_without_tecplot_records(chain(head, lines)), at_least)
    return head, chain(head, lines)


def _without_tecplot_records(lines: Iterator[str]) -> Iterator[str]:
    """Tecplot's VARIABLES as a plain header, and its other records as blank lines."""
    names: list[str] = []
    for line in lines:
        if re.search(r"(?i)\b(F|DATAPACKING|ZONETYPE) *= *(BLOCK|FE)", line):
            raise TableError("only ordered Tecplot zones in POINT format are tables.")
        if listed := re.match(r'(?i)\s*(?:VARIABLES\s*=|(?="))(.*)', line):
            names.append(" ".join(re.findall(r'"[^"]*"|[^\s,]+', listed[1])))
            continue
        if names:
            yield from [" ".join(names) + "\n", *["\n"] * (len(names) - 1)]
            names = []
        is_record = re.match(r"(?i)\s*(ZONE\b|\w*AUXDATA\b|\w+\s*=)", line)
        yield "\n" if is_record else line.replace(",", " ")
