"""Flames by Cantera, a tank reactor and an epidemic. Pressures are in bar."""

import cantera as ct
import numpy as np
from scipy.integrate import solve_ivp

from physics.simulator import Array, Outputs, root, simulator

AIR = "O2:1, N2:3.76"


@simulator(150, phi=(0.5, 1.6), inlet=(300, 900), pressure=(1, 40), dilution=(0, 0.25))
def flame(phi: Array, inlet: Array, pressure: Array, dilution: Array) -> Outputs:
    """Methane in air and CO₂, burnt to equilibrium: a ridge of NO, a corner in CO."""
    gas, fractions = ct.Solution("gri30.yaml", transport_model=None), []
    for ratio, kelvin, bar, share in zip(phi, inlet, pressure, dilution, strict=True):
        gas.set_equivalence_ratio(
            ratio, "CH4", AIR, diluent="CO2", fraction={"diluent": share}
        )
        gas.TP = kelvin, 1e5 * bar
        gas.equilibrate("HP")
        fractions.append(gas.X[[gas.species_index(name) for name in ("NO", "CO")]])
    return dict(zip(("NO", "CO"), np.transpose(fractions), strict=True))


@simulator(200, phi=(0.25, 1.2), inlet=(300, 700), pressure=(1, 5), log_time=(-5.3, -3))
def combustor(phi: Array, inlet: Array, pressure: Array, log_time: Array) -> Outputs:
    """A lit, stirred hydrogen reactor. It blows out if its residence time is short."""
    gas = ct.Solution("h2o2.yaml", transport_model=None)

    def settle(phi: float, inlet: float, pressure: float, seconds: float) -> float:
        gas.set_equivalence_ratio(phi, "H2", AIR)
        gas.TP = inlet, 1e5 * pressure
        feed = ct.Reservoir(gas, clone=True)
        gas.equilibrate("HP")
        reactor = ct.IdealGasConstPressureReactor(gas, clone=True)
        exhaust = ct.Reservoir(gas, clone=True)
        for ends in ((feed, reactor), (reactor, exhaust)):
            ct.MassFlowController(*ends, mdot=reactor.mass / seconds)
        ct.ReactorNet([reactor]).advance(200 * seconds)
        return reactor.T

    runs = zip(phi, inlet, pressure, 10**log_time, strict=True)
    return {"temperature": np.array([settle(*run) for run in runs])}


@simulator(
    200,
    coolant=(285, 315),
    feed=(340, 360),
    concentration=(0.8, 1.2),
    residence=(0.6, 1.6),
    cooling=(1.6, 2.6),
)
def tank(
    coolant: Array, feed: Array, concentration: Array, residence: Array, cooling: Array
) -> Outputs:
    """A cooled, exothermic tank reactor's coldest steady state, which can ignite."""
    rise, exchange = 209.2 * concentration, cooling * residence

    def excess(conversion: Array, idle: Array, rise: Array, residence: Array) -> Array:
        rate = 7.2e10 * np.exp(-8750 / (idle + rise * conversion))  # A minute.
        return conversion - (1 - conversion) * rate * residence

    idle = (feed + exchange * coolant) / (1 + exchange)
    runs = idle, rise / (1 + exchange), residence
    grid = np.linspace(0, 1, 2001)
    first = np.argmax(excess(grid[:, None], *runs) > 0, axis=0)
    return {"conversion": root(excess, grid[first - 1], grid[first], *runs)}


@simulator(
    150,
    contact=(0.15, 0.7),
    infectious_days=(3, 9),
    latent_days=(2, 6),
    immune=(0, 0.6),
    lockdown_day=(20, 100),
    lockdown_cut=(0.2, 0.8),
)
def epidemic(
    contact: Array,
    infectious_days: Array,
    latent_days: Array,
    immune: Array,
    lockdown_day: Array,
    lockdown_cut: Array,
) -> Outputs:
    """The peak of an SEIR outbreak with a lockdown: a threshold, and three decades."""

    def rates(day: float, state: Array) -> Array:
        susceptible, exposed, infectious = state.reshape(3, -1)
        open_share = 1 - lockdown_cut * (1 + np.tanh((day - lockdown_day) / 3)) / 2
        caught = contact * open_share * susceptible * infectious
        ill = exposed / latent_days
        return np.hstack([-caught, caught - ill, ill - infectious / infectious_days])

    start = np.hstack([1 - immune - 1e-4, 0 * immune, np.full_like(immune, 1e-4)])
    days = np.linspace(0, 365, 1461)
    course = solve_ivp(rates, (0, 365), start, t_eval=days, rtol=1e-8, atol=1e-12).y
    return {"peak": course[-len(immune) :].max(axis=1)}
