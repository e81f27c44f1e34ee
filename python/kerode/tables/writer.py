"""Writes cells so that a spreadsheet or a terminal takes text for text."""

import csv
import re
from collections.abc import Iterable, Sequence
from types import SimpleNamespace
from typing import TextIO

from kerode.tables.numbers import is_number

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]\s*\S")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def escape_formula(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match.group())[1:-1], text)


def write_rows(file: TextIO, rows: Iterable[Sequence[str]], separator: str) -> None:
    if file.isatty():
        rows = ([printable(cell) for cell in row] for row in rows)
    # csv quotes a carriage return only if its line end has one, so we swap it later.
    sink = SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n"))
    csv.writer(sink, delimiter=separator, lineterminator="\r\n").writerows(rows)
