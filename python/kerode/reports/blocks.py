"""What a report's sections are made of. All their text is escaped by the template."""

import base64
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from kerode.plots._canvas import Figure

MOST_OUTPUTS = 4  # That get pictures. Tables have them all.


@dataclass(frozen=True)
class Text:
    text: str
    style: Literal["", "lead", "alert"] = ""


@dataclass(frozen=True)
class Bar:
    """A cell of a table."""

    share: float

    def __str__(self) -> str:
        return f"{self.share:.0%}"


class Table:
    def __init__(self, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
        self.header = header
        self.rows = [[c if isinstance(c, Bar) else shown(c) for c in r] for r in rows]


@dataclass(frozen=True)
class Picture:
    svg: str  # In base 64.
    caption: str

    @classmethod
    def of(cls, axes: Any, caption: str) -> Self:
        import matplotlib

        # Text stays text, so that the browser finds a font for any script.
        with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "kerode"}):
            axes.figure.savefig(
                file := io.BytesIO(), format="svg", dpi=130, metadata={"Date": None}
            )
        return cls(base64.b64encode(file.getvalue()).decode(), caption)


Blocks = Iterator[Text | Table | Picture]


def panel(height: float = 3.3) -> Any:
    """Axes for a picture that is still legible on a phone."""
    return Figure((4.4, height), layout="constrained").subplots()


def shown(value: Any, digits: int = 4) -> str:
    if isinstance(value, bool) or not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return str(value)
    if value != value:
        return "none"
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0 or 1e-4 <= abs(rounded) < 1e6:
        return np.format_float_positional(rounded, trim="-")
    return np.format_float_scientific(rounded, trim="-", exp_digits=1).replace("+", "")


def spanned(low: float, high: float) -> str:
    """With the digits that tell the ends apart."""
    size = max(abs(low), abs(high))
    digits = 4 + int(np.log10(max(size / (high - low), 1))) if high > low else 7
    return " to ".join(dict.fromkeys(shown(end, digits) for end in (low, high)))


def percent(share: float) -> str:
    """Never rounded to nothing."""
    return "under 0.01%" if 0 < share < 1e-4 else f"{shown(100 * share, 2)}%"


def listed(names: Sequence[str], most: int = 6) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'s' * (n != 1)}"
