"""``analysis.calibrate`` on scalar outputs: synthetic truths, and a real experiment."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import kerode
from calibration_problems import Experiments, Outputs, report
from moving_fronts import line
from regressors import Array


def resonator(x: Array, s: Array) -> Array:
    """An amplitude and a heat flow. Either side of the resonance gives the same."""
    ratio, damping = 0.5 + 1.1 * x[:, :1], 0.15 + 0.2 * x[:, 1:]
    amplitude = 1 / np.hypot(1 - ratio**2, 2 * damping * ratio)
    return np.where(s == 0, amplitude, 10 * damping)


def reaction(x: Array, s: Array) -> Array:
    """The time to half conversion over a range of temperatures, by Arrhenius's law."""
    return np.exp(-x[:, :1] + (1 + 2 * x[:, 1:]) * (2 / (1 + s) - 1))


def pipe(x: Array, s: Array) -> Array:
    """The shear at a wall, by viscosity and roughness. Turbulence makes it jump."""
    speed = 0.1 + 0.9 * s
    reynolds, roughness = (
        12_000 * speed / (1.5 + 2.5 * x[:, :1]),
        0.001 + 0.04 * x[:, 1:],
    )
    haaland = (-1.8 * np.log10((roughness / 3.7) ** 1.11 + 6.9 / reynolds)) ** -2
    return 20 * speed * np.where(reynolds < 2300, 64 / reynolds, haaland)


def ringing(x: Array, s: Array) -> Array:
    return np.exp(-(0.5 + 2 * x[:, :1]) * s) * np.cos((6 + 6 * x[:, 1:]) * s)


CASES = {
    "Two modes": Outputs(resonator, np.arange(2), 80, 0.05),
    "Logarithm": Experiments(reaction, line(5), 40, 0.05),
    "Noise estimated": Experiments(reaction, line(16), 50, 0.1, tells_noise=False),
    "Regimes": Experiments(pipe, line(6), 120, 0.02),
    "Scant outputs": Outputs(ringing, line(4), 12, 0.005),
    "Scant experiments": Experiments(ringing, line(8), 50, 0.005),
}


def flyer(folder: Path) -> str:
    runs = pd.read_csv(folder / "flyercal_runs.csv")
    measured = pd.read_csv(folder / "flyercal_measured.csv").iloc[0]
    x = runs.drop(columns=measured.index)
    model = kerode.KerODERegressor().fit(x, runs[measured.index])
    priors = {name: (values.min(), values.max()) for name, values in x.items()}
    start = time.process_time()
    with warnings.catch_warnings(action="ignore"):
        found = kerode.analysis.calibrate(
            model, measured, priors, np.sqrt(measured / 100)
        )
    seconds, summary = time.process_time() - start, found.summary()
    print(found, found.narrowing, found.fit, sep="\n")
    miss = np.sqrt(np.mean((found.fit["best"] - found.fit["measured"]) ** 2))
    nearest = np.sqrt(((runs[measured.index] - measured) ** 2).mean(axis=1).min())
    narrowed = summary.loc[found.narrowing.nsmallest(4).index]
    listed = (f"`{n}` {r['mean']:.4g} ± {r['std']:.2g}" for n, r in narrowed.iterrows())
    pressed = [f"`{name}`" for name in x if repr(name) in "".join(found.warnings)]
    return (
        f"The flyer plate takes {seconds:.0f} s for {found.n_effective:,.0f} "
        f"independent samples. The best fit misses by {miss:.1f} m/s RMS, and the "
        f"nearest run by {nearest:.1f}. Best known are {', '.join(listed)}. The data "
        f"are {'' if found.explains else 'not '}explained, and the posterior presses "
        f"on the runs' range in {', '.join(pressed) or 'no input'}."
    )


def run(quick: bool = False, data: Path | None = None) -> str:
    real = flyer(data / "outside") if data and not quick else ""
    return f"{report(CASES, quick)}\n\n{real}"
