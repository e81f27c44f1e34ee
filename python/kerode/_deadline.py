"""A moment by which work must end, handed to whoever has to keep it."""

import math
import time
from dataclasses import dataclass
from typing import Self

from kerode.errors import OutOfTime


@dataclass(frozen=True)
class Deadline:
    at: float = math.inf  # On the clock of time.perf_counter.

    @classmethod
    def after(cls, seconds: float | None) -> Self:
        return cls() if seconds is None else cls(time.perf_counter() + seconds)

    @property
    def seconds_left(self) -> float:
        return self.at - time.perf_counter()

    def share(self, n_jobs: int) -> Self:
        """The deadline of the first among equal jobs that must all end by this one."""
        return self.after(self.seconds_left / n_jobs)

    def check(self, seconds_needed: float = 0.0) -> None:
        if self.seconds_left < seconds_needed:
            raise OutOfTime
