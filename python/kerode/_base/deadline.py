"""A moment by which work must end, handed to whoever has to keep it."""

import math
import threading
import time
from dataclasses import dataclass, field, replace
from typing import Self

from kerode.errors import OutOfTime


@dataclass(frozen=True)
class Deadline:
    at: float = math.inf  # On the clock of time.perf_counter.
    # Ctrl-C reaches one thread only, which tells the others through these.
    cancellations: tuple[threading.Event, ...] = field(
        default_factory=lambda: (threading.Event(),)
    )
    interruption: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def after(cls, seconds: float | None) -> Self:
        return cls() if seconds is None else cls(time.perf_counter() + seconds)

    @property
    def seconds_left(self) -> float:
        if any(event.is_set() for event in self.cancellations):
            return -math.inf
        return self.at - time.perf_counter()

    def share(self, n_jobs: int) -> Self:
        """The deadline of the first among equal jobs that must all end by this one."""
        at = time.perf_counter() + self.seconds_left / n_jobs
        return replace(
            self, at=at, cancellations=(*self.cancellations, threading.Event())
        )

    def interrupt(self) -> None:
        """Ctrl-C ends the whole job as its deadline would, so its best is kept."""
        self.interruption.set()
        self.cancellations[0].set()

    def cancel(self) -> None:
        """End the work now, and that of any share."""
        self.cancellations[-1].set()

    def check(self, seconds_needed: float = 0.0) -> None:
        if self.seconds_left < seconds_needed:
            raise OutOfTime
