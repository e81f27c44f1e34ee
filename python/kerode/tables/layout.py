"""Finds a table's separator and header among its first lines."""

import csv
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import NamedTuple

from kerode._checks import require_count
from kerode.tables.numbers import is_number

HEAD_LINES = 200
_SEPARATORS = (",", "\t", ";", "|", " ")
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class TableOptions:
    """What the user has settled. The rest is found from the file."""

    sep: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # Counted from 1; 0 is a table without a header.
    encoding: str = "utf-8-sig"

    def __post_init__(self) -> None:
        sep = _SEPARATOR_NAMES.get(self.sep or "", self.sep)
        if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
            raise ValueError(
                f"--sep must be one character, 'tab' or 'space', got {self.sep!r}."
            )
        object.__setattr__(self, "sep", sep)
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', got {self.decimal!r}.")
        if self.header_row is not None:
            require_count("--header-row", self.header_row, minimum=0)


class Layout(NamedTuple):
    separator: str
    header: list[str] | None
    n_rows_above: int  # Above the first row of data, the header included.
    n_lines_above: int  # More than the rows, if a quoted cell holds a line end.
    titles: list[int]  # The rows above the header that hold something.
    n_columns: int


def name_key(name: str) -> str:
    """Names match whatever their case and spacing, and a comment sign before them."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().lstrip("#").split())


def for_separator(line: str, separator: str) -> str:
    return line.strip().replace("\t", " ") + "\n" if separator == " " else line


def filled_width(row: Sequence[str]) -> int:
    return max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0)


def find_layout(
    lines: Sequence[str], options: TableOptions, wanted: Sequence[str]
) -> Layout:
    """Choose the reading that finds most ``wanted`` names, then the tidiest one."""
    separators = _SEPARATORS if options.sep is None else (options.sep,)
    splits = [_Split(lines, sep, options.header_row, wanted) for sep in separators]
    return max(splits, key=_Split.merit).layout()


class _Split:
    """The first lines, as one separator splits them."""

    def __init__(
        self,
        lines: Sequence[str],
        separator: str,
        header_row: int | None,
        wanted: Sequence[str],
    ) -> None:
        reader = csv.reader(
            (for_separator(line, separator) for line in lines),
            delimiter=separator,
            skipinitialspace=separator == " ",
        )
        self.separator, self.header_row = separator, header_row
        # "a,b" may be one name or two.
        parts = [part for name in wanted for part in name.split(",")]
        self.wanted = set(map(name_key, [*wanted, *parts]))
        self.rows, self.last_lines = [], []
        for row in reader:
            self.rows.append([cell.strip().strip('"') for cell in row])
            self.last_lines.append(reader.line_num)
        self.n_numbers = [sum(map(is_number, row)) for row in self.rows]
        most = max(self.n_numbers)
        self.data = [i for i, n in enumerate(self.n_numbers) if 2 * n > most]
        body = [self.rows[i] for i in self.data] or self.rows[-1:]
        self.width = median_high(map(filled_width, body))
        if header_row is None:
            self.index = max(range(len(self.rows)), key=self._merit_as_header)
        elif header_row > len(self.rows):
            raise ValueError(f"--header-row {header_row} is past the end.")
        else:
            self.index = header_row - 1

    def _names(self, index: int) -> list[str]:
        row = self.rows[index][: filled_width(self.rows[index])]
        return row[1:] if self.separator == " " and row[:1] == ["#"] else row

    def _merit_as_header(self, index: int) -> tuple[int, bool, bool, int, int]:
        names = self._names(index)
        n_filled = sum(map(bool, names))
        n_found = len(self.wanted & set(map(name_key, names)))
        return (
            n_found,
            bool(names) and index <= min(self.data, default=index),
            len(names) == self.width and n_filled > self.n_numbers[index],
            n_filled - self.n_numbers[index],
            index if n_found else -index,  # A title may mention a column too.
        )

    def merit(self) -> tuple[int, bool, float, int]:
        n_found, spans = 0, True
        if self.index >= 0:
            n_found = self._merit_as_header(self.index)[0]
            spans = len(self._names(self.index)) >= self.width
        n_cells = sum(bool(cell) for row in self.rows[self.index + 1 :] for cell in row)
        purity = sum(self.n_numbers[self.index + 1 :]) / max(n_cells, 1)
        return n_found, spans and purity > 0, purity, self.width

    def layout(self) -> Layout:
        if self.index < 0:
            return Layout(self.separator, None, 0, 0, [], self.width)
        names, row = self._names(self.index), self.index + 1
        if not names:
            raise ValueError(f"row {row} is empty, so it is not the header.")
        if self.header_row is None:
            self._require_no_lost_data()
        titles = [i + 1 for i in range(self.index) if any(self.rows[i])]
        n_lines = self.last_lines[self.index]
        return Layout(self.separator, names, row, n_lines, titles, len(names))

    def _require_no_lost_data(self) -> None:
        n_numbers = [self.n_numbers[i] for i in self.data]
        for index in self.data:
            cells = self.rows[index]
            is_like_data = (
                index <= self.index
                and self.n_numbers[index] >= median_high(n_numbers)
                and filled_width(cells) == self.width
                and not cells[0].startswith("#")
            )
            is_named = index == self.index and self._merit_as_header(index)[0]
            if is_like_data and not is_named:
                raise ValueError(
                    f"row {index + 1} holds numbers, with no header above it. Add "
                    "one, pass --header-row 0 to call the columns x1, x2 and so on, "
                    "or pass --header-row with the header's row."
                )
