"""Whether failures are their inputs' fault. Only a later success can show that."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.campaigns.space import Space

_DOUBTFUL = 3  # Failures in a row, after which a safe run tests the simulator,
_CHECKS = 3  # this many times. Where no run has succeeded, none is known to be safe.
_EXPLAINED = 0.3  # Then a failure that names a cause in its inputs counts this much.
_STEP = 0.02  # From a run that succeeded to a safe one, in ranges.


@dataclass
class Watch:
    """Runs are numbered as they start. A success vouches for all that began before."""

    width: int  # Runs at once.
    unvouched: dict[str, tuple[int, bool]] = field(default_factory=dict)
    checks: set[str] = field(default_factory=set)

    def note_failure(self, run: str, number: int, *, is_explained: bool) -> None:
        self.unvouched[run] = number, is_explained

    def note_success(self, number: int) -> tuple[list[str], bool]:
        """The runs that it vouches for, and whether they fell in an outage instead."""
        runs = [run for run, (own, _) in self.unvouched.items() if own < number]
        for run in runs:
            del self.unvouched[run]
        return runs, not self.checks.isdisjoint(runs)

    def is_doubtful(self, has_success: bool) -> bool:
        if has_success:
            return len(self.unvouched) >= _DOUBTFUL + self.width // 2
        weights = (_EXPLAINED if known else 1 for _, known in self.unvouched.values())
        return sum(weights) >= _DOUBTFUL + _CHECKS

    def is_hopeless(self, has_success: bool) -> bool:
        n_checks = len(self.checks & self.unvouched.keys())
        return n_checks >= _CHECKS if has_success else self.is_doubtful(has_success)


def safe_point(space: Space, succeeded: Array, others: Array, turn: int) -> Array:
    """Beside a run that succeeded far from all the ``others``, if the rules allow."""
    gaps = cdist(succeeded, others).min(axis=1, initial=np.inf)
    point = succeeded[np.argsort(-gaps)[turn % min(len(succeeded), _CHECKS)]]
    step = np.random.default_rng([turn, len(succeeded)]).normal(size=len(point))
    step[[name in space.categories for name in space.names]] = 0
    steps = np.outer(
        [1, -1, 0.1, -0.1, 0], _STEP * step / (np.linalg.norm(step) + 1e-9)
    )
    trials = space.snapped(point + steps)
    return trials[space.allows(trials)][:1]
