"""Resonance, yield and buckling."""

import numpy as np

from physics.simulator import Array, Outputs, root, simulator


@simulator(
    200, frequency=(0.6, 2), force=(0.1, 0.5), damping=(0.02, 0.1), cubic=(0.1, 1)
)
def duffing(frequency: Array, force: Array, damping: Array, cubic: Array) -> Outputs:
    """A hardening spring swept upward, by harmonic balance: a peak that breaks off."""
    detuning, stiffening = 1 - frequency**2, 0.75 * cubic
    cubics = np.column_stack(  # In the squared amplitude.
        [
            stiffening**2,
            2 * stiffening * detuning,
            detuning**2 + (2 * damping * frequency) ** 2,
            -(force**2),
        ]
    )
    largest = [max(r.real for r in np.roots(each) if not r.imag) for each in cubics]
    return {"amplitude": np.sqrt(largest)}


@simulator(
    400,
    load=(40, 260),
    strength=(220, 360),
    modulus=(190e3, 215e3),
    hardening=(0.03, 0.1),
    height=(800, 1200),
    heating=(0, 60),
    inner_angle=(15, 35),
    outer_angle=(45, 65),
    centre_area=(80, 160),
    inner_area=(80, 160),
    outer_area=(80, 160),
    slack=(0, 0.5),
)
def truss(
    load: Array,
    strength: Array,
    modulus: Array,
    hardening: Array,
    height: Array,
    heating: Array,
    inner_angle: Array,
    outer_angle: Array,
    centre_area: Array,
    inner_area: Array,
    outer_area: Array,
    slack: Array,
) -> Outputs:
    """A fan of five steel bars that yield in turn under a load, in kN, MPa and mm.

    The centre bar is heated, and the outer ones are too long by ``slack``.
    """
    cosines = np.cos(np.radians([0 * inner_angle, inner_angle, outer_angle]))
    areas = np.array([centre_area, 2 * inner_area, 2 * outer_area])
    free = np.array([12e-6 * heating, 0 * slack, slack * cosines[2] / height])

    def excess(sag: Array, runs: Array) -> Array:
        trial = modulus[runs] * (
            sag * cosines[:, runs] ** 2 / height[runs] - free[:, runs]
        )
        elastic = trial.clip(-strength[runs], strength[runs])
        stress = elastic + hardening[runs] * (trial - elastic)
        return np.sum(stress * (areas * cosines)[:, runs], axis=0) - 1e3 * load[runs]

    return {"sag": root(excess, 0.0, 1e3, np.arange(len(load)))}


@simulator(
    250,
    length=(300, 1500),
    width=(300, 600),
    thickness=(3, 6),
    rib_height=(10, 50),
    rib_thickness=(2, 6),
    modulus=(68e3, 74e3),
    strength=(200, 350),
)
def panel(
    length: Array,
    width: Array,
    thickness: Array,
    rib_height: Array,
    rib_thickness: Array,
    modulus: Array,
    strength: Array,
) -> Outputs:
    """The stress at which a compressed plate with one rib fails, in MPa and mm.

    It buckles as a whole or beside the rib, in any number of waves, or the rib
    buckles, or it yields.
    """
    plate_modulus = modulus / (12 * (1 - 0.33**2))
    rigidity = modulus * rib_thickness * rib_height**3 / 3
    stiffness = rigidity / (width * plate_modulus * thickness**3)
    share = rib_height * rib_thickness / (width * thickness)
    wave = length / (width * np.arange(1, 16)[:, None])
    whole = ((1 + wave**2) ** 2 + 2 * stiffness) / (wave**2 * (1 + 2 * share))
    beside = (1 / wave + 4 * wave) ** 2
    plate = np.minimum(whole, beside).min(axis=0) * (thickness / width) ** 2
    rib = 0.43 * (rib_thickness / rib_height) ** 2
    buckling = np.pi**2 * plate_modulus * np.minimum(plate, rib)
    return {"stress": np.minimum(buckling, strength)}
