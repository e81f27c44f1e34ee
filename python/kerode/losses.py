"""Losses: what a prediction f costs where y was observed."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from kerode._base.checks import Array, require_number

__all__ = ["Huber", "Logistic", "Loss", "Squared"]


class Loss(ABC):
    """Subclass this for a loss of your own: a value and two derivatives.

    Each takes f and y of shape (N, q), and works entry by entry.
    """

    # The ridge on the head, for each row, if the head has none of its own.
    default_ridge: ClassVar[float] = 0.0

    @abstractmethod
    def value(self, f: Array, y: Array) -> Array: ...

    @abstractmethod
    def slope(self, f: Array, y: Array) -> Array:
        """The derivative of ``value`` in f."""

    @abstractmethod
    def curvature(self, f: Array, y: Array) -> Array:
        """The second derivative in f. It may be zero or negative."""

    def check(self, y: Array) -> None:  # noqa: B027
        """Raise ValueError if these targets do not suit the loss."""

    def error(self, f: Array, y: Array) -> float:
        """What a sweep reports as train and test error: the relative L² error."""
        return float(np.linalg.norm(f - y) / np.linalg.norm(y))


@dataclass(frozen=True)
class Squared(Loss):
    """(f - y)² / 2."""

    def value(self, f: Array, y: Array) -> Array:
        return (f - y) ** 2 / 2

    def slope(self, f: Array, y: Array) -> Array:
        return f - y

    def curvature(self, f: Array, y: Array) -> Array:
        return np.ones_like(f)


@dataclass(frozen=True)
class Huber(Loss):
    """(f - y)² / 2 within ``delta`` of y, and linear beyond, where outliers lie."""

    delta: float = 1.0

    def __post_init__(self) -> None:
        require_number("delta", self.delta)

    def value(self, f: Array, y: Array) -> Array:
        slope = self.slope(f, y)
        return slope * (f - y - slope / 2)

    def slope(self, f: Array, y: Array) -> Array:
        return np.clip(f - y, -self.delta, self.delta)

    def curvature(self, f: Array, y: Array) -> Array:
        return np.where(np.abs(f - y) <= self.delta, 1.0, 0.0)


@dataclass(frozen=True)
class Logistic(Loss):
    """log(1 + exp(-y f)) for labels y = ±1, so that f is the log-odds of +1."""

    # Once a warp separates the classes, a free head has no best coefficients.
    default_ridge = 1e-8

    def value(self, f: Array, y: Array) -> Array:
        return np.logaddexp(0, -y * f)

    def slope(self, f: Array, y: Array) -> Array:
        return -y * np.exp(-np.logaddexp(0, y * f))

    def curvature(self, f: Array, y: Array) -> Array:
        odds = np.exp(-np.abs(f))
        return odds / (1 + odds) ** 2

    def check(self, y: Array) -> None:
        if len(others := y[np.abs(y) != 1]):
            raise ValueError(
                f"Logistic needs labels of -1 and +1, but y holds {others[0]:g}. For "
                "labels of 0 and 1, pass 2 * y - 1."
            )

    def error(self, f: Array, y: Array) -> float:
        """The share of labels that the sign of f misses."""
        return float(np.mean(~(f * y > 0)))


# The names that sweeps use.
LOSSES: dict[str, type[Loss]] = {
    "squared": Squared,
    "huber": Huber,
    "logistic": Logistic,
}
