"""What is measured of a trained candidate, and the one number made of it."""

import math
from dataclasses import dataclass

from kerode.tuning.policy import Policy


@dataclass(frozen=True, kw_only=True)
class Marks:
    """Errors are root mean squares, in standard deviations of the fitted target."""

    n_rows: int
    n_layers: int
    surprise: float  # Minus the log evidence, for each observation.
    leave_one_out: float
    probe_std: float  # The predicted std between the rows.
    user_error: float  # Leave-one-out again, after undoing any transform.
    n_refinements: int = 0  # Parameters of the input map beyond its length scales.
    on_landmarks: bool = False
    is_log: bool = False

    @property
    def is_warp(self) -> bool:
        return self.n_layers > 1


def score(marks: Marks, policy: Policy) -> float:
    """Less is better. Three logarithms of an error, each blind to another fault.

    A warp can raise the evidence by shrinking flat regions while it fits the front
    badly. Leave-one-out forgets that the warp has seen the row. The predicted std
    alone notices gaps and edges that no row tests.
    """
    errors = marks.leave_one_out * marks.probe_std
    value = marks.surprise + math.log(max(errors, 1e-300))
    # Leave-one-out flatters a map that was fitted to every row.
    value += policy.optimism_per_parameter * marks.n_refinements / marks.n_rows
    return value if math.isfinite(value) else math.inf
