"""Transistor circuits at rest, in volts, amperes, ohms and kelvin."""

import numpy as np

from physics.simulator import Array, Outputs, root, simulator

VOLTS_PER_KELVIN = 8.617e-5


@simulator(
    120,
    bias=(0.3, 1.5),
    temperature=(250, 400),
    collector=(2e3, 10e3),
    emitter=(20, 200),
    gain=(50, 300),
)
def amplifier(
    bias: Array, temperature: Array, collector: Array, emitter: Array, gain: Array
) -> Outputs:
    """A common-emitter stage on 9 V by Ebers-Moll: cut off, active, then saturated."""
    thermal = VOLTS_PER_KELVIN * temperature
    warming = 1.12 / (VOLTS_PER_KELVIN * 300) - 1.12 / thermal
    leakage = 1e-14 * (temperature / 300) ** 3 * np.exp(warming)

    def currents(forward: Array, reverse: Array, runs: Array) -> tuple[Array, Array]:
        """Into the base and the collector, from the two junctions' voltages."""
        on, back = leakage[runs] * np.expm1([forward, reverse] / thermal[runs])
        return on / gain[runs] + back / 2, on - 1.5 * back

    def collector_loop(reverse: Array, forward: Array, runs: Array) -> Array:
        base, load = currents(forward, reverse, runs)
        drops = load * collector[runs] + (base + load) * emitter[runs]
        return forward - reverse + drops - 9

    def settled(forward: Array, runs: Array) -> tuple[Array, Array]:
        return currents(forward, root(collector_loop, -10.0, 1.2, forward, runs), runs)

    def base_loop(forward: Array, runs: Array) -> Array:
        base, load = settled(forward, runs)
        return 1e3 * base + forward + (base + load) * emitter[runs] - bias[runs]

    runs = np.arange(len(bias))
    _, load = settled(root(base_loop, 0.0, 1.0, runs), runs)
    return {"voltage": 9 - load * collector}


@simulator(
    150,
    gate=(0, 1.2),
    supply=(0.9, 1.5),
    n_threshold=(0.25, 0.45),
    p_threshold=(0.25, 0.45),
    width_ratio=(0.5, 2),
    temperature=(250, 400),
)
def inverter(
    gate: Array,
    supply: Array,
    n_threshold: Array,
    p_threshold: Array,
    width_ratio: Array,
    temperature: Array,
) -> Outputs:
    """The current through a CMOS inverter by the EKV model: a ridge, and decades."""

    def channel(overdrive: Array, drain: Array, temperature: Array) -> Array:
        thermal = VOLTS_PER_KELVIN * temperature
        ends = (overdrive / 1.3 - [0 * drain, drain]) / (2 * thermal)
        forward, reverse = np.logaddexp(0, ends) ** 2
        scale = 1e-3 * thermal**2 * (temperature / 300) ** -1.5
        return scale * (forward - reverse) * (1 + 0.1 * drain)

    def excess(
        out: Array, down: Array, up: Array, supply: Array, ratio: Array, kelvin: Array
    ) -> Array:
        return channel(down, out, kelvin) - ratio * channel(up, supply - out, kelvin)

    down, up = gate - n_threshold, supply - gate - p_threshold
    out = root(excess, 0.0, supply, down, up, supply, width_ratio, temperature)
    return {"current": channel(down, out, temperature)}
