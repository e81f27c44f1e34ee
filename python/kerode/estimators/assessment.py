"""What is known of how far to trust a fitted model. It is saved with the model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

LEVEL = 0.95


@dataclass(frozen=True)
class Errors:
    """Of one target, on rows that the refitted models did not see."""

    n_rows: int
    rmse: float
    max_error: float
    spread: float  # The standard deviation of the target on those rows.
    coverage: float  # Of the intervals at ``LEVEL``.
    # For some of the rows: the result, its prediction, and the interval's ends.
    points: list[list[float]] = field(default_factory=list, repr=False, kw_only=True)

    @property
    def r_squared(self) -> float:
        return 1 - (self.rmse / self.spread) ** 2 if self.spread else math.nan

    def doubts(self) -> Iterator[str]:
        if self.r_squared < 0.5:
            yield "the model explains under half of the variance. Add runs or inputs"
        chance = math.sqrt(LEVEL * (1 - LEVEL) / max(self.n_rows, 1))
        if self.coverage < LEVEL - max(2 * chance, 0.05):
            yield "the intervals are too narrow. Go by the held-out errors instead"


@dataclass(frozen=True)
class Assessment:
    """Each list has an entry for each target."""

    effects: list[list[float]]  # Each input's total Sobol index.
    errors: list[Errors | None]
    why_untested: str = ""  # If cross-validation was asked for, and gave no errors.
