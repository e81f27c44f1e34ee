"""Real fluids by CoolProp, and flow through pipes and rock. Pressures are in MPa."""

import numpy as np
from CoolProp.CoolProp import PropsSI
from scipy.special import exprel

from physics.simulator import Array, Outputs, simulator


@simulator(120, temperature=(500, 800), pressure=(5, 35))
def water(temperature: Array, pressure: Array) -> Outputs:
    """A boiler's range: a jump at the boiling line, and a valley beyond its end."""
    state = "T", temperature, "P", 1e6 * pressure, "Water"
    return {"enthalpy": PropsSI("H", *state), "sound_speed": PropsSI("A", *state)}


@simulator(90, temperature=(100, 180), pressure=(1.5, 8))
def nitrogen(temperature: Array, pressure: Array) -> Outputs:
    """A liquefier's valve: the feed's viscosity, and the share that leaves liquid."""
    state = "T", temperature, "P", 1e6 * pressure, "Nitrogen"
    liquid, vapour = (PropsSI("H", "P", 2e5, "Q", q, "Nitrogen") for q in (0, 1))
    share = (vapour - PropsSI("H", *state)) / (vapour - liquid)
    return {"viscosity": PropsSI("V", *state), "liquid": share.clip(0, 1)}


@simulator(
    300,
    hot_flow=(0.2, 2.0),
    cold_flow=(0.5, 3.0),
    hot_inlet=(330, 370),
    cold_inlet=(280, 300),
    diameter=(0.012, 0.025),
    length=(2, 5),
    viscosity=(4e-4, 1.2e-3),
    shell_coefficient=(2000, 6000),
    fouling=(0, 3e-4),
)
def exchanger(
    hot_flow: Array,
    cold_flow: Array,
    hot_inlet: Array,
    cold_inlet: Array,
    diameter: Array,
    length: Array,
    viscosity: Array,
    shell_coefficient: Array,
    fouling: Array,
) -> Outputs:
    """Counterflow through 30 tubes, whose flow turns turbulent at Re 2,300-3,000."""
    tubes, heat_capacity, conductivity = 30, 4180.0, 0.64
    reynolds = 4 * hot_flow / (tubes * np.pi * diameter * viscosity)
    prandtl = heat_capacity * viscosity / conductivity
    graetz = np.minimum(reynolds, 2300) * prandtl * diameter / length
    laminar = 3.66 + 0.0668 * graetz / (1 + 0.04 * graetz ** (2 / 3))  # Hausen
    fast = np.maximum(reynolds, 3000)
    friction = (0.79 * np.log(fast) - 1.64) ** -2 / 8
    turbulent = (  # Gnielinski
        friction
        * (fast - 1000)
        * prandtl
        / (1 + 12.7 * np.sqrt(friction) * (prandtl ** (2 / 3) - 1))
    )
    nusselt = laminar + np.interp(reynolds, [2300, 3000], [0, 1]) * (
        turbulent - laminar
    )
    resistance = diameter / (nusselt * conductivity) + 1 / shell_coefficient + fouling
    least, most = heat_capacity * np.sort([hot_flow, cold_flow], axis=0)
    units = tubes * np.pi * diameter * length / (resistance * least)
    gain = units * exprel(units * (1 - least / most))  # Finite for equal flows, too.
    return {"duty": gain / (1 + gain) * least * (hot_inlet - cold_inlet)}


@simulator(
    80,
    radius=(0.05, 0.15),
    reach=(100, 50_000),
    upper_transmissivity=(63_070, 115_600),
    upper_head=(990, 1110),
    lower_transmissivity=(63.1, 116),
    lower_head=(700, 820),
    length=(1120, 1680),
    conductivity=(9855, 12_045),
)
def borehole(
    radius: Array,
    reach: Array,
    upper_transmissivity: Array,
    upper_head: Array,
    lower_transmissivity: Array,
    lower_head: Array,
    length: Array,
    conductivity: Array,
) -> Outputs:
    """The classic smooth test: water flowing between two aquifers, in m³ a year."""
    rock = np.log(reach / radius) * (
        1 / upper_transmissivity + 1 / lower_transmissivity
    )
    hole = 2 * length / (radius**2 * conductivity)
    return {"flow": 2 * np.pi * (upper_head - lower_head) / (rock + hole)}
