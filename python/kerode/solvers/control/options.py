"""The options that several control solvers share, and their checks."""

from dataclasses import dataclass, field
from typing import Any

from kerode._base.checks import require_flag, require_number
from kerode.solvers.base import Solver
from kerode.solvers.linesearch import Backtracking


def require_line_search(value: Any) -> None:
    if not isinstance(value, Backtracking):
        raise TypeError(
            f"line_search must be such as Backtracking(first_step=1.0), got {value!r}."
        )


@dataclass(frozen=True, kw_only=True)
class ShootingSolver(Solver):
    """The options of both time-parallel algorithms."""

    damping: float = 0.5
    line_search: Backtracking = field(default_factory=Backtracking)
    safeguard: bool = True

    def __post_init__(self) -> None:
        require_number("damping", self.damping, zero_ok=True)
        require_line_search(self.line_search)
        require_flag("safeguard", self.safeguard)
