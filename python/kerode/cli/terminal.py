"""What the commands print. A user's text is never taken for markup or control codes."""

import importlib.util
import io
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console
from rich.table import Table
from rich.text import Text

from kerode._base.files import naming_a_full_disk
from kerode._base.text import printable


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def stdout_as_file() -> Iterator[TextIO]:
    """A table on stdout is UTF-8 whatever the locale, as it is in a file."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    with naming_a_full_disk("stdout"):
        yield sys.stdout
        sys.stdout.flush()


def shows_progress() -> bool:
    return sys.stderr.isatty()


def as_text(value: object) -> str:
    if isinstance(value, float):
        return "-" if math.isnan(value) else f"{value:.4g}"
    return "-" if value is None else printable(str(value))


def print_table(
    header: Sequence[str] | None,
    rows: Iterable[Sequence[object]],
    file: TextIO | None = None,
) -> None:
    table = Table(box=None, pad_edge=False, show_header=header is not None)
    for title in header or ():
        table.add_column(Text(printable(title)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(as_text(cell)) for cell in row))
    # In a pipe or a file, a row stays on one line.
    Console(file=file, width=None if (file or sys.stdout).isatty() else 10_000).print(
        table
    )


def can_plot() -> bool:
    return importlib.util.find_spec("matplotlib") is not None


NO_MATPLOTLIB = "Pictures need the plot extra: pip install matplotlib."
