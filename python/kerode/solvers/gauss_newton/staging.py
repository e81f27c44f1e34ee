"""The one loop of Gauss-Newton steps, for either form of the linearised problem."""

from collections.abc import Iterator
from typing import Protocol, Self, TypeVar

from kerode.errors import Stall


class System(Protocol):
    """A control problem, linearised around one iterate."""

    def objective(self, gamma: float) -> float: ...

    def step(self, gamma: float) -> Self:
        """The system at a better iterate. Raises Stall if there is none."""


S = TypeVar("S", bound=System)


def descend(
    system: S, gamma: float, *, max_steps: int, least_gain: float = 0.0
) -> Iterator[S]:
    """The iterates at one γ, until a step gains less than that share of J, or none."""
    for _ in range(max_steps):
        before = system.objective(gamma)
        try:
            system = system.step(gamma)
        except Stall:
            return
        yield system
        if before - system.objective(gamma) < least_gain * abs(before):
            return
