"""Simulators to benchmark on. All those listed here have guided the tuner's rules."""

from physics.aerodynamics import ball, flap, nozzle, wedge, wing
from physics.circuits import amplifier, inverter
from physics.fluids import borehole, exchanger, nitrogen, water
from physics.reactions import combustor, epidemic, flame, tank
from physics.structures import duffing, panel, truss

SIMULATORS = [
    water,
    flame,
    tank,
    nozzle,
    duffing,
    truss,
    amplifier,
    epidemic,
    borehole,
    nitrogen,
    combustor,
    flap,
    wedge,
    panel,
    exchanger,
    inverter,
    ball,
    wing,
]
