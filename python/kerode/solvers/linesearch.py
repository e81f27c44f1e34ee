"""The backtracking rule shared by (3.21), (3.34) and Algorithm 3.1.1."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from kerode._base.checks import require_count, require_number
from kerode.errors import Stall

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Backtracking:
    first_step: float = 1.0  # h or ω
    shrink: float = 0.5  # α
    sufficiency: float = 1e-4  # τ
    max_trials: int = 40  # Departure: the thesis's loops have no bound.

    def __post_init__(self) -> None:
        require_number("first_step", self.first_step)
        require_number("shrink", self.shrink, below=1)
        require_number("sufficiency", self.sufficiency, zero_ok=True, below=1)
        require_count("max_trials", self.max_trials)

    def search(
        self,
        trial: Callable[[float], tuple[float, T]],
        *,
        merit: float,
        slope: float,
        first_step: float | None = None,
    ) -> tuple[float, T]:
        """Return the first acceptable step and what ``trial`` built for it.

        ``slope`` is the merit's derivative at step zero; 0 accepts any decrease.
        """
        step = self.first_step if first_step is None else first_step
        for _ in range(self.max_trials):
            new_merit, built = trial(step)
            # A comparison with NaN is false, so NaN shrinks the step.
            if new_merit < merit + self.sufficiency * step * slope:
                return step, built
            step *= self.shrink
        raise Stall(f"none of {self.max_trials} steps improved on {merit:.3e}")
