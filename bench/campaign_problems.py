"""What campaigns are measured on. Each problem is a function on the unit cube."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from CoolProp.CoolProp import PropsSI
from scipy.optimize import minimize

from kerode.datasets import FRONTS
from regressors import Array


class Box(NamedTuple):
    function: Callable[[Array], Array]
    low: tuple[float, ...]
    high: tuple[float, ...]
    least: float = np.nan  # The minimum, where that is the goal.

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


def _camel(x: Array) -> Array:
    a, b = x.T
    return (4 - 2.1 * a**2 + a**4 / 3) * a**2 + a * b + (4 * b**2 - 4) * b**2


def _hartmann(x: Array) -> Array:
    rates = np.array([[3, 10, 30], [0.1, 10, 35], [3, 10, 30], [0.1, 10, 35]])
    centers = 1e-4 * np.array(
        [[3689, 1170, 2673], [4699, 4387, 7470], [1091, 8732, 5547], [381, 5743, 8828]]
    )
    distances = np.sum(rates * (x[:, None] - centers) ** 2, axis=2)
    return -np.exp(-distances) @ [1.0, 1.2, 3.0, 3.2]


def _stall(x: Array) -> Array:
    """Minus a lift that grows with the angle until it collapses."""
    angle, camber = x.T
    attached = 1 / (1 + np.exp(80 * (angle - 0.7 + 0.8 * (camber - 0.4) ** 2)))
    return -(angle + 0.3 * camber) * (0.3 + 0.7 * attached)


def _drag_rise(x: Array) -> Array:
    """A cost that falls with the speed, until a shock forms."""
    speed, sweep = x.T
    shock = 1 + np.tanh(40 * (speed - 0.45 - 0.25 * np.sin(3 * sweep)))
    return 1 - speed + 0.3 * (sweep - 0.3) ** 2 + 0.5 * shock


def _with_least(function: Callable[[Array], Array]) -> Box:
    start = np.random.default_rng(0).random((10_000, 2))
    start = start[function(start).argmin()]
    options = {"xatol": 1e-10, "fatol": 1e-12}
    found = minimize(
        lambda x: function(x[None])[0], start, method="Nelder-Mead", options=options
    )
    return Box(function, (0, 0), (1, 1), found.fun)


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
STANDARD = {
    "branin": Box(_branin, (-5, 0), (10, 15), 0.39788735772973816),
    "camel": Box(_camel, (-2, -1), (2, 1), -1.0316284534898774),
    "hartmann3": Box(_hartmann, (0,) * 3, (1,) * 3, -3.86278),
}
CLIFFS = {"stall": _with_least(_stall), "drag rise": _with_least(_drag_rise)}
MINIMA = STANDARD | CLIFFS
SURFACES = DEVELOPMENT | HELD_OUT | SMOOTH
