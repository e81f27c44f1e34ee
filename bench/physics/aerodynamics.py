"""Shocks in air, a flapped airfoil by NeuralFoil, a ball's flight and a wing's mass."""

import neuralfoil
import numpy as np
from aerosandbox import KulfanAirfoil
from aerosandbox.geometry.airfoil.airfoil_families import get_kulfan_parameters
from scipy.integrate import solve_ivp
from scipy.special import expit

from physics.simulator import Array, Outputs, root, simulator

GAMMA = 1.4


def _heating(mach: Array) -> Array:
    """Total over static temperature."""
    return 1 + (GAMMA - 1) / 2 * mach**2


def _static(mach: Array) -> Array:
    """Static over total pressure."""
    return _heating(mach) ** (-GAMMA / (GAMMA - 1))


def _area(mach: Array) -> Array:
    """A stream tube's area over its sonic area."""
    return (2 * _heating(mach) / (GAMMA + 1)) ** ((GAMMA + 1) / (2 * GAMMA - 2)) / mach


def _mach(area: Array, *, supersonic: bool) -> Array:
    ends = (1.0, 20.0) if supersonic else (1e-3, 1.0)
    return root(lambda mach, area: _area(mach) - area, *ends, area.clip(1 + 1e-12))


def _shock_rise(mach: Array) -> Array:
    """The ratio of static pressures across a normal shock."""
    return 1 + 2 * GAMMA / (GAMMA + 1) * (mach**2 - 1)


def _shock_recovery(mach: Array) -> Array:
    """The ratio of total pressures across it."""
    behind = np.sqrt(_heating(mach) / (GAMMA * mach**2 - (GAMMA - 1) / 2))
    return _shock_rise(mach) * _static(mach) / _static(behind)


@simulator(150, exit_area=(1.7, 4), back_pressure=(0.3, 0.9), tap=(0.2, 0.9))
def nozzle(exit_area: Array, back_pressure: Array, tap: Array) -> Outputs:
    """The pressure at a tap in a choked conical nozzle, as a normal shock passes it."""
    area = (1 + tap * (np.sqrt(exit_area) - 1)) ** 2
    # The mass flow and the back pressure fix the exit's Mach number, and so the loss.
    flux = _static(np.ones(1)) * np.sqrt((GAMMA + 1) / 2) / (back_pressure * exit_area)
    exit_mach = np.sqrt((np.sqrt(1 + 2 * (GAMMA - 1) * flux**2) - 1) / (GAMMA - 1))
    recovery = np.minimum(back_pressure / _static(exit_mach), 1)
    ahead = _mach(area, supersonic=True)
    behind = recovery * _static(_mach(area * recovery, supersonic=False))
    shocked = recovery > _shock_recovery(ahead)  # A weaker shock stands upstream.
    return {"pressure": np.where(shocked, behind, _static(ahead))}


@simulator(100, mach=(1.3, 4), angle=(5, 40), altitude=(0, 12))
def wedge(mach: Array, angle: Array, altitude: Array) -> Outputs:
    """The pressure at a wedge's nose, in bar. It jumps where the shock detaches."""

    def turn(wave: Array, mach: Array) -> Array:
        excess = (mach * np.sin(wave)) ** 2 - 1
        return np.arctan(
            2 * excess / np.tan(wave) / (mach**2 * (GAMMA + np.cos(2 * wave)) + 2)
        )

    squared = mach**2
    radical = np.sqrt(
        (GAMMA + 1) * ((GAMMA + 1) * squared**2 + 8 * (GAMMA - 1) * squared + 16)
    )
    steepest = np.arcsin(
        np.sqrt(((GAMMA + 1) * squared - 4 + radical) / (4 * GAMMA * squared))
    )
    limit = turn(steepest, mach)
    wave = root(
        lambda wave, mach, angle: turn(wave, mach) - angle,
        np.arcsin(1 / mach),
        steepest,
        mach,
        np.minimum(np.radians(angle), limit - 1e-12),
    )
    attached = np.radians(angle) < limit
    rise = _shock_rise(np.where(attached, mach * np.sin(wave), mach))
    return {"pressure": 1.013 * np.exp(-altitude / 7.6) * rise}


@simulator(
    250,
    alpha=(-4, 14),
    log_re=(5, 6.7),
    deflection=(-10, 20),
    hinge=(0.65, 0.85),
    n_crit=(4, 12),
)
def flap(
    alpha: Array, log_re: Array, deflection: Array, hinge: Array, n_crit: Array
) -> Outputs:
    """A NACA 2412 with a flap: its glide ratio, and where its top turns turbulent."""
    plain = KulfanAirfoil("naca2412").to_airfoil(n_coordinates_per_side=60)
    shapes = [
        get_kulfan_parameters(
            _drooped(plain.coordinates, *run), normalize_coordinates=False
        )
        for run in zip(np.radians(deflection), hinge, strict=True)
    ]
    # The drooped section is sheared back onto its chord, which pitches it up.
    pitch = np.degrees(np.arctan((1 - hinge) * np.tan(np.radians(deflection))))
    found = neuralfoil.get_aero_from_kulfan_parameters(
        {key: np.transpose([shape[key] for shape in shapes]) for key in shapes[0]},
        alpha=alpha + pitch,
        Re=10**log_re,
        n_crit=n_crit,
        model_size="xlarge",
    )
    return {"glide": found["CL"] / found["CD"], "transition": found["Top_Xtr"]}


def _drooped(outline: Array, deflection: float, hinge: float) -> Array:
    x, y = outline.T
    drop = np.tan(deflection) * (np.maximum(x - hinge, 0) - (1 - hinge) * x)
    return np.column_stack([x, y - drop])


@simulator(
    120,
    speed=(10, 45),
    angle=(15, 60),
    mass=(0.2, 0.6),
    diameter=(0.16, 0.26),
    critical_re=(1.5e5, 4e5),
    wind=(-6, 6),
)
def ball(
    speed: Array,
    angle: Array,
    mass: Array,
    diameter: Array,
    critical_re: Array,
    wind: Array,
) -> Outputs:
    """How far a ball flies, when its drag falls fourfold above a Reynolds number."""

    def rates(_: float, state: Array) -> Array:
        _, _, u, v = state.reshape(4, -1)
        airspeed = np.hypot(u - wind, v)
        reynolds = airspeed * diameter / 1.5e-5
        drag = 0.12 + 0.38 * expit(15 * (1 - reynolds / critical_re))
        braking = 1.2 * drag * np.pi * diameter**2 / 8 * airspeed / mass
        return np.hstack([u, v, -braking * (u - wind), -braking * v - 9.81])

    launch = speed * [np.cos(np.radians(angle)), np.sin(np.radians(angle))]
    start = np.vstack([0 * launch, launch]).ravel()
    times = np.linspace(0, 8, 801)
    path = solve_ivp(rates, (0, 8), start, t_eval=times, rtol=1e-8, atol=1e-8).y
    x, height = path.reshape(4, len(speed), -1)[:2]
    landings = [
        np.interp(0, -up[up.argmax() :], along[up.argmax() :])
        for along, up in zip(x, height, strict=True)
    ]
    return {"range": np.array(landings)}


@simulator(
    100,
    area=(150, 200),
    fuel=(220, 300),
    aspect=(6, 10),
    sweep=(-10, 10),
    dynamic_pressure=(16, 45),
    taper=(0.5, 1),
    thickness=(0.08, 0.18),
    load_factor=(2.5, 6),
    gross=(1700, 2500),
    paint=(0.025, 0.08),
)
def wing(
    area: Array,
    fuel: Array,
    aspect: Array,
    sweep: Array,
    dynamic_pressure: Array,
    taper: Array,
    thickness: Array,
    load_factor: Array,
    gross: Array,
    paint: Array,
) -> Outputs:
    """The classic smooth test: the weight of a light aircraft's wing, in pounds."""
    cosine = np.cos(np.radians(sweep))
    planform = area**0.758 * (aspect / cosine**2) ** 0.6 * taper**0.04
    loads = fuel**0.0035 * dynamic_pressure**0.006 * (load_factor * gross) ** 0.49
    structure = 0.036 * planform * loads * (100 * thickness / cosine) ** -0.3
    return {"weight": structure + area * paint}
