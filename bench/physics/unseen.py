"""Simulators that have guided nothing.

Never tune on them. If you must, move them to the others and write new ones.
"""

import numpy as np

from physics.simulator import Array, Outputs, root, simulator


@simulator(120, volts=(2, 16), gap=(1.5, 3), spring=(1, 4), area=(0.5, 1.5))
def relay(volts: Array, gap: Array, spring: Array, area: Array) -> Outputs:
    """The travel of an electrostatic plate, which pulls in past a third of its gap."""
    pull = 0.0443 * area * volts**2 / spring
    holds = pull < 4 * gap**3 / 27
    free = root(
        lambda x, pull, gap: x * (gap - x) ** 2 - pull, 0, gap / 3, pull * holds, gap
    )
    return {"travel": np.where(holds, free, gap - 0.3)}


@simulator(150, flux=(0.3, 2.6), bar=(1, 10), subcooling=(0, 20), diameter=(2, 12))
def boiler(flux: Array, bar: Array, subcooling: Array, diameter: Array) -> Outputs:
    """The logarithm of a heated wire's superheat, in nucleate or film boiling."""
    critical = 1.1 * bar**0.35 * (1 + 0.012 * subcooling) * (diameter / 6) ** -0.1
    nucleate = 21 * flux**0.33 * bar**-0.23

    def excess(kelvin: Array, flux: Array, film: Array) -> Array:
        return film * kelvin**0.75 + 4.5e-8 * (kelvin + 400) ** 4 - 1e6 * flux

    film = root(excess, 1, 5000, flux, 1500 * (bar / diameter) ** 0.25)
    return {"superheat": np.log(np.where(flux < critical, nucleate, film))}


@simulator(100, growth=(0.3, 0.8), capacity=(8, 20), predation=(0.8, 1.2))
def budworm(growth: Array, capacity: Array, predation: Array) -> Outputs:
    """The level at which a small population of insects settles, or breaks out."""
    cubics = np.column_stack(
        [growth**0, -capacity, 1 + predation * capacity / growth, -capacity]
    )
    roots = np.array([np.roots(cubic) for cubic in cubics], dtype=complex)
    return {"level": np.where(roots.imag == 0, roots.real, np.inf).min(axis=1)}


@simulator(
    200,
    flow=(1.5, 3),
    gate=(0.15, 0.3),
    tailwater=(0.9, 1.6),
    friction=(0.002, 0.006),
    gauge=(5, 40),
)
def flume(
    flow: Array, gate: Array, tailwater: Array, friction: Array, gauge: Array
) -> Outputs:
    """The depth at a gauge below a sluice, ahead of a hydraulic jump or behind it."""
    fast = gate + friction * gauge
    slow = tailwater + friction * flow**2 / (9.81 * tailwater**3) * (50 - gauge)
    conjugate = fast / 2 * (np.sqrt(1 + 8 * flow**2 / (9.81 * fast**3)) - 1)
    return {"depth": np.where(conjugate > slow, fast, slow)}


@simulator(
    80,
    length=(20, 80),
    diameter=(3, 8),
    conductivity=(50, 400),
    wind=(1, 8),
    rise=(30, 80),
)
def pin(
    length: Array, diameter: Array, conductivity: Array, wind: Array, rise: Array
) -> Outputs:
    """The heat that a pin fin gives to a cross flow of air."""
    meters = diameter / 1000
    film = 0.683 * (wind * meters / 1.6e-5) ** 0.466 * 0.0234 / meters
    m = np.sqrt(4 * film / (conductivity * meters))
    return {"heat": np.pi * meters * film * rise * np.tanh(m * length / 1000) / m}


@simulator(
    120,
    first=(200, 400),
    second=(30, 90),
    payload=(3, 15),
    structure=(0.06, 0.12),
    low_impulse=(260, 310),
    high_impulse=(320, 450),
)
def rocket(
    first: Array,
    second: Array,
    payload: Array,
    structure: Array,
    low_impulse: Array,
    high_impulse: Array,
) -> Outputs:
    """The speed that two stages give a payload."""
    upper = second + payload
    low = np.log((first + upper) / (structure * first + upper))
    high = np.log(upper / (structure * second + payload))
    return {"speed": 9.81 * (low_impulse * low + high_impulse * high)}


@simulator(100, kelvin=(330, 370), minutes=(2, 20), second=(0.3, 2), feed=(0.5, 1.5))
def batch(kelvin: Array, minutes: Array, second: Array, feed: Array) -> Outputs:
    """The middle product of two reactions in series, which rises and then falls."""
    warmth = 1 / 350 - 1 / kelvin
    make, lose = 0.3 * np.exp(5000 * warmth), 0.05 * second * np.exp(7000 * warmth)
    left = np.exp(-lose * minutes) - np.exp(-make * minutes)
    return {"product": feed * make / (make - lose) * left}


@simulator(60, ratio=(0.3, 2.5), damping=(0.2, 0.6), mass=(1, 2))
def mount(ratio: Array, damping: Array, mass: Array) -> Outputs:
    """The share of a vibration that a well damped mount passes on."""
    loss = (2 * damping * ratio) ** 2
    return {"share": np.sqrt((1 + loss) / ((1 - mass * ratio**2) ** 2 + loss))}


JUMPING = relay, boiler, budworm, flume
SMOOTH = pin, rocket, batch, mount
