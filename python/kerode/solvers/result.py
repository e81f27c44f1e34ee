"""What a solver yields and what ``solve`` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode.model import Model

_MAX_PROBED_ROWS, _PROBES_BETWEEN = 4000, 1000


class Iterate(NamedTuple):
    """One state of a solver's run."""

    build_model: Callable[[], Model]  # Most iterates' models are never asked for.
    objective: float  # At the problem's own γ, also while staging.
    residual: float  # The solver's distance from stationarity; zero at a solution.
    tolerance: float = 0.0  # The residual at which to stop, unless given to solve.
    kind: str = ""  # Which kind of step led here.
    validation_loss: float | None = None

    @property
    def model(self) -> Model:
        return self.build_model()


class Record(NamedTuple):
    objective: float
    residual: float
    seconds: float  # Since the start, without the time spent in the callback.
    kind: str = ""
    validation_loss: float | None = None


class Status(StrEnum):
    CONVERGED = "converged"
    MAX_ITER = "reached max_iter"
    MAX_TIME = "reached max_time"
    PATIENCE = "ran out of patience"
    CALLBACK = "stopped by the callback"
    INTERRUPTED = "interrupted"
    STATIONARY_START = "started at a stationary point"
    STALLED = "stalled"
    DIVERGED = "diverged"


@dataclass(frozen=True, repr=False)
class Result:
    """``model`` is the last finite iterate, or the best one on validation data."""

    model: Model
    solver: str
    status: Status
    reason: str  # The figures behind the status.
    history: tuple[Record, ...]  # Entry 0 is the start.
    model_iter: int  # The entry of the history that ``model`` belongs to.
    x: Array = field(compare=False)  # The training inputs.

    @property
    def n_iter(self) -> int:
        return len(self.history) - 1

    @property
    def objective(self) -> float:
        return self.history[self.model_iter].objective

    @property
    def residual(self) -> float:
        return self.history[self.model_iter].residual

    @cached_property
    def least_determinant(self) -> float:
        """Of any layer, at the training points and between random pairs of them.

        It is found when first asked for, since it can cost as much as the training.
        """
        rng = np.random.default_rng(0)
        ends = rng.choice(self.x, (2, _PROBES_BETWEEN))
        between = ends[0] + rng.uniform(size=(_PROBES_BETWEEN, 1)) * (ends[1] - ends[0])
        probes = np.vstack([rng.permutation(self.x)[:_MAX_PROBED_ROWS], between])
        return float(self.model.min_layer_determinant(probes).min())

    @property
    def folds(self) -> bool:
        """Whether a layer lays points over one another, so the warp has no inverse."""
        return self.least_determinant <= 0

    @property
    def message(self) -> str:
        if not self.folds:
            return self.reason
        return (
            f"{self.reason}; but the warp folds, with a determinant of "
            f"{self.least_determinant:.2g}: use more layers, shorter steps or a larger "
            "gamma"
        )

    def __repr__(self) -> str:
        return f"<Result of {self.solver}: {self}>"

    def __str__(self) -> str:
        return f"{self.status} after {self.n_iter} iterations: {self.message}"
