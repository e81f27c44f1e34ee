"""What every stage of one output's tuning is given."""

from dataclasses import dataclass, replace
from typing import Self

from kerode._deadline import Deadline
from kerode.tuning.data import Data
from kerode.tuning.policy import Policy
from kerode.tuning.probes import Probes
from kerode.tuning.settings import Settings


@dataclass(frozen=True, eq=False)
class Job:
    data: Data
    settings: Settings
    policy: Policy
    deadline: Deadline
    probes: Probes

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

    def on(self, n_rows: int) -> Self:
        """The same job on at most that many of its rows."""
        return replace(self, data=self.data.thinned(n_rows, self.settings.seed))
