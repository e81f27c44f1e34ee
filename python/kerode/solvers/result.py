"""What a solver yields and what ``solve`` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from kerode.model import Model


class Iterate(NamedTuple):
    build_model: Callable[[], Model]  # Most iterates' models are never asked for.
    objective: float  # At the problem's own γ, also while staging.
    residual: float  # The solver's distance from stationarity; zero at a solution.
    tolerance: float  # The residual at which to stop, unless the caller gives one.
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


@dataclass(frozen=True)
class Result:
    """``model`` is the last finite iterate, or the best one on validation data."""

    model: Model
    solver: str
    status: Status
    message: str
    history: tuple[Record, ...] = field(repr=False)  # Entry 0 is the start.
    model_iter: int  # The entry of the history that ``model`` belongs to.

    @property
    def n_iter(self) -> int:
        return len(self.history) - 1

    @property
    def objective(self) -> float:
        return self.history[self.model_iter].objective

    @property
    def residual(self) -> float:
        return self.history[self.model_iter].residual

    def __str__(self) -> str:
        return f"{self.status} after {self.n_iter} iterations: {self.message}"
