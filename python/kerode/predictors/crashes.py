"""Where a simulator gives no result."""

from dataclasses import dataclass

from kerode._base.checks import Array
from kerode.predictors.gate import Gate


@dataclass(frozen=True, eq=False)
class CrashMap:
    gate: Gate  # Class 1 is the region that fails.

    def probability(self, x: Array) -> Array:
        """That a run fails for its inputs' sake. Crashes by chance do not count."""
        return self.gate.probabilities(x)[:, 1]
