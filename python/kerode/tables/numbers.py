"""Cells to numbers, without guessing what 1,234 means."""

import math
import re
from collections.abc import Iterable

_OTHER = {".": ",", ",": "."}
# The minus sign, no-break and thin spaces, Swiss apostrophes, Fortran's exponent, and
# the full-width forms of ASCII.
_SPELLINGS = str.maketrans("\u2212\u00a0\u202f\u2009\u2019dD", "-   'ee") | {
    code + 0xFEE0: code for code in range(0x21, 0x7F)
}
# What solvers, scripts and spreadsheets write where a run gave no result.
is_missing = re.compile(
    r"(?i)\s*+([-*?]*|[+-]?(nan(\(\w+\))?|inf(inity)?|1\.#[\w+]+)|n/?a|null|none"
    r"|#(n/a|div/0!|value!|num!|ref!|name\?)|failed|crashed|diverged|error)\s*+"
).fullmatch


def _grammar(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER[mark]} ']\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+)?", re.ASCII)


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}
_PLAIN = {m: re.compile(rf"(?a)-?\d{{1,99}}([{m}]\d+)?([eE][+-]?\d\d)?") for m in ".,"}


def _marks(cell: str) -> tuple[str, list[str]]:
    """The cell in ASCII, and each decimal mark that makes it a number."""
    text = cell.strip().strip('"').translate(_SPELLINGS)
    return text, [mark for mark in ".," if _GRAMMARS[mark].fullmatch(text)]


def is_number(cell: str) -> bool:
    return bool(_marks(cell)[1])


class NumberReader:
    """Holds a table's decimal mark: given, or shown by a cell that has one reading."""

    def __init__(self, mark: str | None, separator: str) -> None:
        self.mark = mark
        self._groups = mark is not None  # Whether the other mark groups thousands.
        # Semicolons go with decimal commas, so there 1.234 alone settles nothing.
        self._default = None if separator == ";" else "."

    def learn(self, cells: list[str], others: Iterable[str]) -> None:
        """``cells`` are about to be read. If they show no mark, ``others`` may."""
        self.mark = self.mark or _shown_mark(cells) or _shown_mark(others)
        if self.mark and not self._groups:
            marked = (cell for cell in cells if _OTHER[self.mark] in cell)
            self._groups = any(_marks(cell)[1] == [self.mark] for cell in marked)
        elif not self.mark and any("." in cell for cell in cells):
            self.mark = self._default  # Later rows must agree with these.

    def respell(self, cell: str) -> str:
        """The cell with a decimal point and no grouping. Raises if it is in doubt."""
        if self.mark and _PLAIN[self.mark].fullmatch(cell):  # Most are; this is quick.
            return cell.replace(",", ".")
        text, marks = _marks(cell)
        point = re.sub("[, ']", "", text)
        comma = re.sub("[. ']", "", text).replace(",", ".")
        may_group = not self._groups and (not self.mark or _OTHER[self.mark] in text)
        if not marks:
            fault = "is not a plain number. Correct it, or leave out its row or column."
        elif self.mark and self.mark not in marks:
            fault = f"lacks the table's decimal mark, {self.mark!r}; see --decimal."
        elif len(marks) == 2 and point != comma and may_group:
            fault = f"is ambiguous. Pass --decimal . for {point}, or , for {comma}."
        elif math.isinf(float(plain := comma if self.mark == "," else point)):
            fault = "is too large for double precision."
        else:
            return plain
        raise ValueError(f"{repr(cell[:40]) if text else 'an empty cell'} {fault}")


def _shown_mark(cells: Iterable[str]) -> str | None:
    found = (_marks(cell)[1] for cell in cells if "." in cell or "," in cell)
    return next((marks[0] for marks in found if len(marks) == 1), None)
