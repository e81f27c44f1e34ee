"""Finds a table's separator and header among its first lines."""

import csv
import fnmatch
import re
from collections.abc import Iterable, Iterator
from statistics import median_high

from kerode.data.names import name_key
from kerode.data.screening import says_failed
from kerode.tables import MAX_COLUMNS, MAX_LINE, TableError, TableOptions
from kerode.tables.numbers import is_missing, is_number

# OpenFOAM's (0.1 0.2 0), and (Ux Uy Uz) in its headers.
_PART = r"([-+.\deE]*\d|-?nan|\w*[xyz])"
_VECTOR = re.compile(rf'(?<![^\s,;])"?\({_PART} +{_PART} +{_PART}\)"?(?![^\s,;])')
_LIST = re.compile(r'^\((".*")\)$')  # Fluent's header: ("Iteration" "drag")
_COMMENT_SIGNS = ["#"], ["%"]


class NoHeader(TableError):
    """The table begins with numbers."""


def pattern(name: str) -> str:
    """A regular expression for a name with * and ?. Brackets are units, not sets."""
    return fnmatch.translate(name_key(name).replace("[", "[[]"))


def split_rows(lines: Iterable[str], sep: str) -> Iterator[list[str]]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = (_VECTOR.sub(lambda v: sep.join(v.groups()), line) for line in lines)
    if sep == " ":
        lines = (_LIST.sub(r"\1", s.strip()).replace("\t", " ") + "\n" for s in lines)
    return csv.reader(lines, delimiter=sep, skipinitialspace=sep == " ")


def trimmed(row: list[str]) -> list[str]:
    cells = [cell.strip().strip('"') for cell in row]
    return cells[: max((i + 1 for i, cell in enumerate(cells) if cell), default=0)]


class Layout:
    """The first lines under one separator. ``top`` is the header's row, if given."""

    def __init__(self, lines: list[str], sep: str, top: int | None, names: str) -> None:
        self.separator, self._lines, self._wanted = sep, lines, re.compile(names)
        self.rows = rows = dict(enumerate(map(trimmed, split_rows(lines, sep)), 1))
        shapes = {i: (sum(map(is_number, row)), len(row)) for i, row in rows.items()}
        most = max(shapes.values())[0]
        runs = [i for i in rows if 2 * shapes[i][0] > most] or [len(rows)]
        runs = [i for i in runs if rows[i][:1] not in _COMMENT_SIGNS] or runs
        self.n_numbers, self.width = usual = median_high(shapes[i] for i in runs)
        self.first_run = next(i for i in runs if shapes[i] == usual)
        self._labels = [c for i in runs for c in rows[i][:1] if not c.startswith("#")]
        self.header_row = max(rows, key=self._merit_as_header) if top is None else top
        self.header = self._names_in(self.header_row)
        self.n_found = self._merit_as_header(self.header_row)[0]
        spans = most > 0 and (top == 0 or len(self.header) >= self.width)
        self.merit = self.n_found, spans, usual[0] / max(self.width, 1), self.width

    def _merit_as_header(self, row: int) -> tuple[int, ...]:
        names = self._names_in(row)
        found = {*filter(self._wanted.match, map(name_key, names))}
        n_words = sum(any(map(str.isalpha, name)) for name in names)
        fits = n_words > 0 and len(names) == self.width
        # A title above may mention a column too. A short name may be a unit below.
        place = row if any(len(name) > 3 for name in found) else -row
        return len(found), row <= self.first_run, fits, n_words, place

    def _names_in(self, row: int) -> list[str]:
        """Of the ways to read a row as names, the first with one for each column."""
        if not (cells := self.rows.get(row)):
            return []
        readings = [[re.sub(r"^[#%] +", "", cells[0]), *cells[1:]]]
        if self.separator == " ":  # "#" may be a name or none, and "T (K)" one or two.
            text = self._lines[row - 1].strip().lstrip("#% ")
            wider = re.split(r"\s\s+|\t", text), re.split(r"(?<=\S)\s++(?![(\[])", text)
            readings = [cells[cells[:1] in _COMMENT_SIGNS :], *wider, cells]
        elif len(cells) > self.width:  # After a space, a quote may hide a separator.
            line = self._lines[row - 1]
            quoted = csv.reader([line], delimiter=self.separator, skipinitialspace=True)
            readings += map(trimmed, quoted)
        readings.append(self._with_components(readings[0]))
        return next((r for r in readings if len(r) == self.width), readings[0])

    def _with_components(self, names: list[str]) -> list[str]:
        """A vector called U has three columns: U_x, U_y and U_z."""
        marked = _VECTOR.sub("()", self._lines[self.first_run - 1])
        cells = trimmed(next(split_rows([marked], self.separator)))
        ends = {i: ("_x", "_y", "_z") for i, cell in enumerate(cells) if cell == "()"}
        return [name + end for i, name in enumerate(names) for end in ends.get(i, [""])]

    def is_preamble(self, row: list[str]) -> bool:
        """Whether a row of words is one of those above the runs, such as the units."""
        is_above = any(row == self.rows[i] for i in range(1, self.first_run))
        is_above &= not any(map(says_failed, row))  # A run whose inputs are all levels.
        return is_above and ("-" in row or not all(map(is_missing, row[1:] or row)))

    def is_comment(self, cell: str) -> bool:
        """By a row's first cell, which may also be #N/A, or an id such as #12."""
        if not cell.startswith(("#", "%")) or is_missing(cell):
            return False
        if not self._labels:  # Every run begins with one.
            return not re.fullmatch(r"#\S+", cell)
        return not cell[1:].isdecimal() or all(map(is_number, self._labels))


def find_layout(lines: list[str], options: TableOptions, names: list[str]) -> Layout:
    """Choose the reading whose header has most ``names``, then the tidiest one."""
    separators = options.sep or ",\t;| "
    if any(len(row) > MAX_COLUMNS for s in separators for row in split_rows(lines, s)):
        raise TableError(f"it has over {MAX_COLUMNS:,} columns.")
    wanted = "|".join(pattern(part) for n in names for part in (n, *n.split(",")))
    layouts = (Layout(lines, sep, options.header_row, wanted) for sep in separators)
    best = max(layouts, key=lambda layout: layout.merit)
    is_lost = best.n_numbers and best.first_run + bool(best.n_found) <= best.header_row
    if is_lost and options.header_row is None:
        raise NoHeader(
            f"row {best.first_run} holds numbers, with no header above it. Pass "
            "--header-row 0 to call the columns x1, x2, ..., or the header's row."
        )
    if best.header_row and not best.header:
        raise TableError(f"row {best.header_row} is empty, so it is not the header.")
    return best
