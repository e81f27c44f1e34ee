"""Simulators to benchmark on, in two halves of like character.

The tuner may be developed on the first. The second is only for judging the result:
a simulator that has guided a change must move to the first, and be replaced.
"""

from physics.aerodynamics import ball, flap, nozzle, wedge, wing
from physics.circuits import amplifier, inverter
from physics.fluids import borehole, exchanger, nitrogen, water
from physics.reactions import combustor, epidemic, flame, tank
from physics.structures import duffing, panel, truss

DEVELOPMENT = [
    water,
    flame,
    tank,
    nozzle,
    duffing,
    truss,
    amplifier,
    epidemic,
    borehole,
]
HELD_OUT = [nitrogen, combustor, flap, wedge, panel, exchanger, inverter, ball, wing]
