"""Responses that jump, and some that do not. Each is a function on the unit cube."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from CoolProp.CoolProp import PropsSI
from scipy.stats import qmc

import physics
from physics.simulator import Array, Outputs, Simulator, root, simulator


@simulator(
    120, speed=(0.05, 1), diameter=(5, 30), viscosity=(1, 6), roughness=(0.001, 0.04)
)
def pipe(speed: Array, diameter: Array, viscosity: Array, roughness: Array) -> Outputs:
    """The shear at a pipe's wall over the speed. It jumps where turbulence sets in."""
    reynolds = 1000 * speed * diameter / viscosity
    haaland = (-1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2
    is_laminar = reynolds < 2300
    friction = np.where(is_laminar, 64 / reynolds, haaland)
    return {"shear": 125 * friction * speed, "regime": is_laminar}


@simulator(150, push=(0.1, 1.2), slope=(0, 0.35), friction=(0.4, 0.9))
def crate(push: Array, slope: Array, friction: Array) -> Outputs:
    """A crate pushed uphill sticks, slides, or tips onto a smoother face."""
    normal, drive = np.cos(slope) - 0.2 * push, push - np.sin(slope)
    regime = np.where(push > 0.7 * np.cos(slope) + slope, 2, drive > friction * normal)
    resistance = np.choose(regime, [drive, 0.6 * friction * normal, 0.1 * normal])
    return {"acceleration": drive - resistance + 0.3 * push**2, "regime": regime}


@simulator(
    200,
    load=(0.1, 1.2),
    rise=(0.8, 1.3),
    stiffness=(1, 2),
    spring=(0, 0.3),
    heat=(0, 0.2),
)
def arch(
    load: Array, rise: Array, stiffness: Array, spring: Array, heat: Array
) -> Outputs:
    """The sag of a warm, shallow two-bar arch on a spring, which snaps through."""

    def excess(height: Array, *given: Array) -> Array:
        load, rise, stiffness, spring, heat = given
        bars = stiffness * height * (rise**2 + heat - height**2)
        return bars + spring * (rise - height) - load

    given = load, rise, stiffness, spring, heat
    limit = np.sqrt((rise**2 + heat - spring / stiffness) / 3)
    holds = excess(limit, *given) > 0
    ends = np.where(holds, limit, -3.0), np.where(holds, 3.0, -limit)
    return {"sag": rise - root(excess, *ends, *given), "regime": holds}


@simulator(150, temperature=(240, 420), log_pressure=(-2, 0.5), salt=(0, 4))
def brine(temperature: Array, log_pressure: Array, salt: Array) -> Outputs:
    """A solution's entropy as ice, liquid or steam, by the colligative laws."""
    boiling = 1730.6 / (5.196 - log_pressure - 0.016 * salt) + 39.7
    regime = (temperature > 273.15 - 3.7 * salt).astype(int) + (temperature > boiling)
    warmth = np.log(temperature / 273.15)
    steam = 6.8 + 1.9 * warmth - 1.06 * log_pressure
    phases = [2.1 * warmth - 1.22, (4.2 - 0.2 * salt) * warmth + 0.1 * salt, steam]
    return {"entropy": np.choose(regime, phases), "regime": regime}


class Problem(NamedTuple):
    source: Simulator
    # Where the simulator does not name the regime.
    regime_of: Callable[["Problem", Array], Array] | None = None

    @property
    def dimension(self) -> int:
        return len(self.source.bounds)

    @property
    def budget(self) -> int:
        return self.source.n_train

    def __call__(self, unit: Array) -> Array:
        """The first output."""
        return next(iter(self.source.solve(*self.inputs(unit)).values()))

    def inputs(self, unit: Array) -> Array:
        low, high = np.transpose(list(self.source.bounds.values()))
        return (low + unit * (high - low)).T

    def regimes(self, unit: Array) -> Array:
        if self.regime_of:
            return self.regime_of(self, unit).astype(int)
        return self.source.solve(*self.inputs(unit))["regime"].astype(int)

    def design(self, seed: int) -> Array:
        with warnings.catch_warnings(action="ignore"):  # It is no power of two.
            return qmc.Sobol(self.dimension, rng=seed).random(self.budget)

    def probes(self) -> Array:
        return np.random.default_rng(9).random((8000, self.dimension))


def _is_dense(fluid: str, problem: Problem, unit: Array) -> Array:
    kelvin, megapascal = problem.inputs(unit)
    return PropsSI("D", "T", kelvin, "P", 1e6 * megapascal, fluid) > PropsSI(
        "rhocrit", fluid
    )


def _ignores_second_input(problem: Problem, unit: Array) -> Array:
    """Back pressure ahead of a shock, or the wedge's angle behind a detached one."""
    return problem(unit) == problem(unit + 1e-7 * np.eye(problem.dimension)[1])


def _resonates(problem: Problem, unit: Array) -> Array:
    """Whether the amplitude lies above its cubic's inflection."""
    frequency, _, _, cubic = problem.inputs(unit)
    return 9 / 8 * cubic * problem(unit) ** 2 > frequency**2 - 1


def _is_lit(problem: Problem, unit: Array) -> Array:
    return problem(unit) > 0.5


def _named(*problems: Problem | Simulator) -> dict[str, Problem]:
    wrapped = [p if isinstance(p, Problem) else Problem(p) for p in problems]
    return {problem.source.solve.__name__: problem for problem in wrapped}


# The search and the choice of runs were developed without the held-out ones.
DEVELOPMENT = _named(
    Problem(physics.water, partial(_is_dense, "Water")),
    Problem(physics.nozzle, _ignores_second_input),
    Problem(physics.duffing, _resonates),
    Problem(physics.tank, _is_lit),
    pipe,
    crate,
)
HELD_OUT = _named(
    Problem(physics.nitrogen, partial(_is_dense, "Nitrogen")),
    Problem(physics.wedge, _ignores_second_input),
    arch,
    brine,
)
SMOOTH = _named(
    physics.amplifier,
    physics.epidemic,
    physics.borehole,
    physics.inverter,
    physics.ball,
    physics.wing,
)
PROBLEMS = DEVELOPMENT | HELD_OUT | SMOOTH
