"""The tuner as a function, for the kinds of data that need several fits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from kerode._base.deadline import Deadline
from kerode.tuning.job import Job
from kerode.tuning.observations import Observations
from kerode.tuning.policy import Policy
from kerode.tuning.probes import Probes
from kerode.tuning.settings import Settings
from kerode.tuning.targets import targets_of
from kerode.tuning.tune import tune
from kerode.tuning.tuned import Tuned


@dataclass(frozen=True, eq=False)
class Learner:
    settings: Settings
    policy: Policy
    deadline: Deadline
    n_threads: int
    report: Callable[[str], None]

    def __call__(self, seen: Observations, earlier: Tuned | None = None) -> Tuned:
        settings, policy = self.settings, self.policy
        targets = targets_of(seen, settings, policy)
        probes = Probes.among(targets[0], policy, settings)
        shared = settings, policy, self.deadline, probes, self.n_threads
        jobs = [Job(data, *shared) for data in targets]
        tuned, interrupted = tune(jobs, earlier, self.report)
        if interrupted:
            self.deadline.interrupt()
        return tuned

    def with_settings(self, **changes: Any) -> Self:
        return replace(self, settings=replace(self.settings, **changes))

    def within(self, n_jobs: int) -> Self:
        """With an equal share of the time left, as the first of that many fits."""
        return replace(self, deadline=self.deadline.share(n_jobs))
