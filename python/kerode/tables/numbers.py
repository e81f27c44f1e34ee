"""Cells to numbers, without guessing what 1,234 means."""

import math
import re
from collections.abc import Sequence

import numpy as np

from kerode._checks import Array

_OTHER_MARK = {".": ",", ",": "."}
# The minus sign, no-break and thin spaces, Swiss apostrophes, Fortran's exponent, and
# the full-width forms of ASCII.
_SPELLINGS = str.maketrans("\u2212\u00a0\u202f\u2009\u2019dD", "-   'ee") | {
    code + 0xFEE0: code for code in range(0x21, 0x7F)
}


def _grammar(mark: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{_OTHER_MARK[mark]} ']\d{{3}})+"
    digits = rf"(?:{grouped}|\d+)(?:[{mark}]\d*)?|[{mark}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:[eE][+-]?\d+)?", re.ASCII)


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}
_NOT_PLAIN = {mark: re.compile(rf"[^0-9eE+\-{mark}]") for mark in ".,"}


class BadCell(ValueError):
    def __init__(self, index: int, complaint: str) -> None:
        super().__init__(complaint)
        self.index = index


def _tidy(cell: str) -> str:
    return cell.strip().strip('"').translate(_SPELLINGS)


def readings(cell: str) -> dict[str, str]:
    """The cell in Python's spelling, under each decimal mark that makes it a number."""
    text = _tidy(cell)
    return {
        mark: re.sub(f"[{_OTHER_MARK[mark]} ']", "", text).replace(",", ".")
        for mark, grammar in _GRAMMARS.items()
        if grammar.fullmatch(text)
    }


def is_number(cell: str) -> bool:
    text = _tidy(cell)
    return any(grammar.fullmatch(text) for grammar in _GRAMMARS.values())


class NumberReader:
    """Holds a table's decimal mark: given, or shown by a cell that has one reading."""

    def __init__(self, mark: str | None, separator: str) -> None:
        self.mark, self._separator = mark, separator
        # Under a known mark, whether the other one is known to group thousands.
        self._groups = mark is not None

    @property
    def written_mark(self) -> str:
        return self.mark or ("," if self._separator == ";" else ".")

    def learn(self, cells: Sequence[str]) -> None:
        if self._groups or (self.mark and self._are_plain(cells, self.mark)):
            return
        marked = [cell for cell in cells if "." in cell or "," in cell]
        if self.mark is None:
            shown = (found for cell in marked if len(found := readings(cell)) == 1)
            self.mark = next(iter(next(shown, {})), None)
        if self.mark is not None:
            other = _OTHER_MARK[self.mark]
            self._groups = any(
                list(readings(cell)) == [self.mark] for cell in marked if other in cell
            )

    def read(self, cells: Sequence[str]) -> tuple[Array, Sequence[str]]:
        """The values, and the cells respelled with a decimal point and no grouping."""
        # Semicolons go with decimal commas, so there 1.234 alone settles nothing.
        mark = self.mark or (None if self._separator == ";" else ".")
        if mark and self._are_plain(cells, mark):
            plain = cells if mark == "." else [c.replace(",", ".") for c in cells]
            try:
                values = np.array(list(map(float, plain)))
            except ValueError:
                pass  # The slow route names the cell.
            else:
                if np.isfinite(values).all():
                    return values, plain
        plain = [self._respell(index, cell, mark) for index, cell in enumerate(cells)]
        return np.array(list(map(float, plain))), plain

    @staticmethod
    def _are_plain(cells: Sequence[str], mark: str) -> bool:
        return not _NOT_PLAIN[mark].search("".join(cells))

    def _respell(self, index: int, cell: str, mark: str | None) -> str:
        found, shown = readings(cell), repr(cell.strip()[:40])
        if not cell.strip():
            raise BadCell(index, "the cell is empty. Fill it in or remove the row.")
        if not found:
            raise BadCell(
                index, f"{shown} is not a plain number. Correct it or remove the row."
            )
        if mark is not None and mark not in found:
            raise BadCell(
                index,
                f"{shown} does not have the table's decimal mark, {mark!r}. Use one "
                "mark throughout; --decimal names it.",
            )
        may_be_grouped = mark is None or _OTHER_MARK[mark] in cell
        if len(set(found.values())) > 1 and may_be_grouped and not self._groups:
            raise BadCell(
                index,
                f"{shown} is {found['.']} with --decimal . and {found[',']} with "
                "--decimal , so pass one of them.",
            )
        text = found[mark or "."]
        if not math.isfinite(float(text)):
            raise BadCell(index, f"{shown} is too large for double precision.")
        return text
