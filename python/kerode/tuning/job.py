"""What every stage of one output's tuning is given."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeVar

from kerode._base.deadline import Deadline
from kerode._base.threads import side_by_side
from kerode.tuning.data import Data
from kerode.tuning.policy import Policy
from kerode.tuning.probes import Probes
from kerode.tuning.settings import Settings

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job:
    targets: tuple[Data, ...]  # The same rows under each transform that may be chosen.
    settings: Settings
    policy: Policy
    deadline: Deadline
    probes: Probes
    n_threads: int = 1

    @property
    def data(self) -> Data:
        return self.targets[0]

    @property
    def uses_landmarks(self) -> bool:
        most = self.settings.n_landmarks or self.policy.max_exact_rows
        return len(self.data) > most

    @property
    def search_rows(self) -> int:
        policy = self.policy
        is_large = len(self.data) > policy.max_exact_rows
        return policy.search_rows_when_large if is_large else policy.search_rows

    @property
    def search_is_final(self) -> bool:
        return len(self.data) <= self.search_rows and not self.uses_landmarks

    @property
    def noise_ratios(self) -> tuple[float, float]:
        """The least and the greatest that may be chosen."""
        settings, policy = self.settings, self.policy
        if settings.ridge is not None:
            return settings.ridge, settings.ridge
        most = policy.interpolating_ratio if settings.noise == 0 else policy.most_ratio
        least = policy.rounding_per_row * len(self.data)
        return min(least * (policy.log_rounding if self.data.is_log else 1), most), most

    def on(self, n_rows: int) -> Self:
        """The same job on at most that many of its rows."""
        seed = self.settings.seed
        return replace(
            self, targets=tuple(t.thinned(n_rows, seed) for t in self.targets)
        )

    def transformed(self, is_log: bool) -> Self:
        """The same job with only this transform of the target."""
        return replace(
            self, targets=tuple(t for t in self.targets if t.is_log == is_log)
        )

    def all_of(self, tasks: Sequence[Callable[[], T | None]]) -> Iterator[T]:
        """What these independent tasks find, in order."""
        # On few rows most of the time is the interpreter's, which threads cannot share.
        n_threads = self.n_threads if len(self.data) >= self.policy.threaded_rows else 1
        results = side_by_side(tasks, n_threads, self.deadline)
        return (result for result in results if result is not None)
