"""Simulators that return a field, most of them with a front that moves with the inputs.

Each takes inputs in the unit box, (n, d), and returns snapshots, (n, n_cells).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.stats import qmc


class Case(NamedTuple):
    simulate: Callable[[np.ndarray, np.ndarray], np.ndarray]
    n_inputs: int
    n_runs: int
    coordinates: np.ndarray

    def runs(self, seed: int, n_test: int = 60) -> tuple[np.ndarray, ...]:
        """A Halton design and its snapshots, then uniform test runs and theirs."""
        x = qmc.Halton(self.n_inputs, seed=seed).random(self.n_runs)
        x_test = np.random.default_rng(seed).uniform(size=(n_test, self.n_inputs))
        return (
            x,
            self.simulate(x, self.coordinates),
            x_test,
            self.simulate(x_test, self.coordinates),
        )


def line(n: int) -> np.ndarray:
    return (np.arange(n) + 0.5) / n


def square(n: int, m: int) -> np.ndarray:
    return np.stack(np.meshgrid(line(n), line(m), indexing="ij"), -1).reshape(-1, 2)


def scattered(n: int, dimension: int) -> np.ndarray:
    return qmc.Halton(dimension, seed=0).random(n)


def burgers(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Whitham's single hump of the viscous equation, by Reynolds number and time."""
    reynolds, t = 400 + 1200 * x[:, :1], 1.5 + 2 * x[:, 1:]
    exponent = reynolds * ((1.2 * s) ** 2 / (4 * t) - 1 / 16) + np.log(t) / 2
    return 1.2 * s / t * (1 - np.tanh(exponent / 2)) / 2


def flame(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A travelling flame's temperature: an exponential preheat zone, then cooling."""
    richness, inlet, t = (x[:, [k]] for k in range(3))
    speed = 0.35 + 0.5 * richness * (1.4 - richness) + 0.2 * inlet
    behind = 0.1 + speed * (0.3 + 0.6 * t) - s
    burnt = np.exp(np.minimum(behind, 0) * speed / 0.008)
    cooled = np.exp(-0.6 * np.maximum(behind, 0))
    return 300 + 200 * inlet + (1300 + 500 * richness) * burnt * cooled


def flame_of_many(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The same flame from eight inputs, of which four do nothing."""
    return flame(np.c_[x[:, 0], x[:, 3], 0.7 * x[:, 5] + 0.3 * x[:, 6]], s)


def crossing(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Two steps that pass through each other, over a steady wave."""
    rising = np.tanh((s - 0.1 - 0.5 * x[:, :1]) / 0.008)
    falling = np.tanh((0.9 - 0.55 * x[:, 1:2] - s) / 0.008)
    return rising + (0.5 + x[:, 2:]) * falling + 0.3 * np.sin(9 * s)


def disc(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """1 inside a drop and 0 outside, by its place and size."""
    r = np.hypot(s[:, 0] - 0.3 - 0.4 * x[:, :1], s[:, 1] - 0.35 - 0.3 * x[:, 1:2])
    return 1.0 * (r < 0.12 + 0.08 * x[:, 2:])


def nozzle(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The pressure in a duct with a normal shock, by back pressure and area."""
    sub, sup = np.linspace(1, 0.02, 4000), np.linspace(1, 4, 4000)

    def area(mach: np.ndarray) -> np.ndarray:
        return ((5 + mach**2) / 6) ** 3 / mach

    def pressure(ratio: np.ndarray, branch: np.ndarray) -> np.ndarray:
        return (1 + np.interp(ratio, area(branch), branch) ** 2 / 5) ** -3.5

    def run(back: float, exit_area: float) -> np.ndarray:
        def duct(at: np.ndarray) -> np.ndarray:
            return 1.02 + (exit_area - 1.02) * at**1.5

        def kept(at: float) -> float:  # Of the total pressure, across a shock there.
            m2 = np.interp(duct(at), area(sup), sup) ** 2
            return (6 * m2 / (m2 + 5)) ** 3.5 * (6 / (7 * m2 - 1)) ** 2.5

        shock = brentq(
            lambda at: kept(at) * pressure(exit_area * kept(at), sub) - back, 0, 1
        )
        after = kept(shock) * pressure(duct(s) * kept(shock), sub)
        return np.where(s < shock, pressure(duct(s), sup), after)

    return np.array([run(0.56 + 0.3 * a, 2 + 0.8 * b) for a, b in x])


def wedge(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The pressure around an oblique shock, by Mach number and the shock's angle."""
    mach, angle = 2.2 + 1.3 * x[:, :1], np.radians(32 + 20 * x[:, 1:])
    rise = 7 / 6 * ((mach * np.sin(angle)) ** 2 - 1)
    below = (s[:, 0] - 0.1) * np.sin(angle) - s[:, 1] * np.cos(angle)
    return 1 + rise * (1 + np.tanh(below / 0.008)) / 2


def blast(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A round blast wave on any mesh, by its energy and the place of its source."""
    radius = 0.3 + 0.25 * x[:, :1] ** 0.8
    across = ((s[:, 1:] - 0.3) ** 2).sum(axis=1)
    r = np.sqrt((s[:, 0] - 0.3 - 0.2 * x[:, 1:]) ** 2 + across) / radius
    inside = (1 - np.tanh((r - 1) * radius / 0.01)) / 2
    return 1 + (2 + x[:, :1]) * inside * (0.4 + 0.6 * np.minimum(r, 1.1) ** 3)


def pulse(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A soliton over position and time, by its speed and its start."""
    speed, start = 0.3 + 0.3 * x[:, :1], 0.1 + 0.2 * x[:, 1:]
    return speed / np.cosh(50 * speed**0.5 * (s[:, 0] - start - speed * s[:, 1])) ** 2


def dam_break(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Stoker's depth of water, by the depth downstream and time."""

    def run(low: float, t: float) -> np.ndarray:
        def behind_bore(h: float) -> float:
            return (h - low) * np.sqrt((h + low) / (2 * h * low))

        h = brentq(lambda h: behind_bore(h) - 2 * (1 - np.sqrt(h)), low, 1)
        speed = (s - 0.5) / t
        fan = np.clip((2 - speed) / 3, np.sqrt(h), 1) ** 2
        return np.where(speed < h * behind_bore(h) / (h - low), fan, low)

    return np.array([run(0.1 + 0.4 * a, 0.15 + 0.3 * b) for a, b in x])


def flood(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Buckley and Leverett's saturation of water, by mobility ratio and time."""

    def run(mobility: float, t: float) -> np.ndarray:
        water = np.linspace(1, np.sqrt(mobility / (1 + mobility)), 2000)
        oil = 1 - water
        speed = 2 * mobility * water * oil / (water**2 + mobility * oil**2) ** 2
        return np.interp(s / t, speed, water, right=0)

    return np.array([run(0.3 + 1.2 * a, 0.2 + 0.4 * b) for a, b in x])


def detonation(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """Pressure by Mach number, time and reaction length: a spike, and Taylor's wave."""
    mach, t, length = 4 + 2 * x[:, :1], 0.4 + 0.5 * x[:, 1:2], 0.02 + 0.03 * x[:, 2:]
    shock, burnt = mach * t / 6, (1 + 1.2 * mach**2) / 2.2
    taylor = (1 - (1 - (s / shock).clip(0.5, 1)) / 6) ** 12
    spike = np.exp(-np.abs(shock - s) / length)
    return np.where(s < shock, burnt * taylor + (burnt - 1) * spike, 1.0)


def bow_shock(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The density behind a curved shock, by Mach number, incidence and bluntness."""
    mach, y = 2 + 3 * x[:, :1], s[:, 1] - 0.4 - 0.2 * x[:, 1:2]
    bend = 1 + x[:, 2:]
    behind = s[:, 0] - 0.45 + 0.14 * np.exp(3.24 / mach**2) - bend * y**2
    normal = mach**2 / (1 + (2 * bend * y) ** 2) + 0.5
    rise = 6 * normal / (normal + 5) - 1
    return 1 + rise * np.exp(-np.abs(behind)) * (1 + np.tanh(behind / 0.01)) / 2


def fin(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """The temperature along a heated fin. It has no front."""
    m, source, base = 1 + 4 * x[:, :1], x[:, 1:2], 1 + x[:, 2:]
    return base * np.cosh(m * (1 - s)) / np.cosh(m) + source * np.sin(3 * s) / m


def plate(x: np.ndarray, s: np.ndarray) -> np.ndarray:
    """A plate's deflection under a wide load that moves. It has no front."""
    orders = np.arange(1, 6)

    def modes(at: np.ndarray) -> np.ndarray:
        return np.sin(np.pi * at[:, None] * orders)

    stiffness = (orders[:, None] ** 2 + orders**2) ** 2
    load = np.einsum("ni,nj->nij", *(modes(0.3 + 0.4 * x[:, k]) for k in range(2)))
    return np.einsum("nij,ci,cj->nc", load / stiffness, modes(s[:, 0]), modes(s[:, 1]))


DEVELOPMENT = {
    "burgers": Case(burgers, 2, 25, line(256)),
    "nozzle": Case(nozzle, 2, 30, line(200)),
    "crossing": Case(crossing, 3, 40, line(250)),
    "flame_8": Case(flame_of_many, 8, 50, line(200)),
    "disc": Case(disc, 3, 30, square(40, 40)),
    "wedge": Case(wedge, 2, 25, square(48, 48)),
    "blast": Case(blast, 2, 30, scattered(3000, 2)),
    "pulse": Case(pulse, 2, 20, square(100, 20)),
    "fin": Case(fin, 3, 30, line(100)),
    "dam_break": Case(dam_break, 2, 30, line(250)),
}
# These had no part in choosing the method or its constants.
HELD_OUT = {
    "detonation": Case(detonation, 3, 35, line(220)),
    "flood": Case(flood, 2, 20, line(150)),
    "bow_shock": Case(bow_shock, 3, 40, square(60, 50)),
    "blast_3d": Case(blast, 2, 20, scattered(20_000, 3)),
    "plate": Case(plate, 2, 25, square(30, 30)),
}
