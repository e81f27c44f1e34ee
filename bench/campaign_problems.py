"""What campaigns are measured on. Each problem is a function on the unit cube."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from CoolProp.CoolProp import PropsSI

from kerode.datasets import FRONTS
from regressors import Array


class Box(NamedTuple):
    function: Callable[[Array], Array]
    low: tuple[float, ...]
    high: tuple[float, ...]

    def __call__(self, unit: Array) -> Array:
        return self.function(self.low + unit * np.subtract(self.high, self.low))

    @property
    def dimension(self) -> int:
        return len(self.low)


def _front(name: str) -> Box:
    d = FRONTS[name].dimension
    return Box(FRONTS[name].function, (-1,) * d, (1,) * d)


def _density(x: Array) -> Array:
    return PropsSI("D", "T", x[:, 0], "P", 1e6 * x[:, 1], "CO2")


def _branin(x: Array) -> Array:
    a, b = x.T
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def four_branches(x: Array) -> Array:
    """A series system of two standard normal loads, which fails below zero."""
    along, across = x.sum(axis=1) / np.sqrt(2), x[:, 0] - x[:, 1]
    return np.minimum(
        3 + 0.1 * across**2 - np.abs(along), 6 / np.sqrt(2) - np.abs(across)
    )


# The rule that chooses runs was developed without the held-out fronts.
DEVELOPMENT = {
    "wave": _front("wave"),
    "kink": _front("kink"),
    "CO₂": Box(_density, (290, 5), (340, 12)),
}
HELD_OUT = {name: _front(name) for name in ("step2", "ring", "layer")}
SMOOTH = {"franke": _front("franke"), "branin": Box(_branin, (-5, 0), (10, 15))}
SURFACES = DEVELOPMENT | HELD_OUT | SMOOTH
