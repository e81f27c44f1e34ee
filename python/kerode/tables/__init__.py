"""Tables as people, spreadsheets and solvers save them."""

from collections.abc import Callable
from dataclasses import dataclass

from kerode._base.checks import require_count

MAX_LINE, MAX_COLUMNS = 4_000_000, 100_000
Notify = Callable[[str], None]
Rows = dict[int, list[str]]  # Cells by row number, as in a spreadsheet.


class TableError(ValueError):
    """A fault in a table. ``open_table`` puts the file's name before the message."""


@dataclass
class TableOptions:
    """What the user has settled. The rest is found from the file."""

    sep: str | None = None
    decimal: str | None = None
    header_row: int | None = None  # Counted from 1; 0 is a table without a header.
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        sep = {"tab": "\t", r"\t": "\t", "space": " "}.get(self.sep or "", self.sep)
        if sep is not None and (len(sep) != 1 or sep in '"\r\n'):
            raise ValueError(f"--sep must be a character, tab or space, got {sep!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"--decimal must be '.' or ',', got {self.decimal!r}.")
        require_count("--header-row", self.header_row or 0, minimum=0)
        self.sep = sep
