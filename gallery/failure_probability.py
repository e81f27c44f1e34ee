"""Estimate how often a machine's mount shakes too much, from a few dozen runs."""

import numpy as np
import pandas as pd
from scipy import stats

import kerode
from kerode import analysis

LIMIT = 4.0


def amplification(runs):
    """Of a mass on a damped spring that is shaken at 20 rad/s, below its resonance."""
    ratio = 20 / np.sqrt(runs["stiffness"] / runs["mass"])
    return 1 / np.hypot(1 - ratio**2, 2 * runs["damping"] * ratio)


# How the parts vary in service.
inputs = {
    "mass": stats.norm(10, 0.5),
    "stiffness": stats.norm(7000, 450),
    "damping": stats.uniform(0.06, 0.06),  # From 0.06 to 0.12.
}

# Failures lie in the tails, so the runs must reach them: here, 4.5 std each way.
low, high = [7.75, 4975, 0.06], [12.25, 9025, 0.12]
points = stats.qmc.scale(stats.qmc.Halton(3, seed=0).random(60), low, high)
runs = pd.DataFrame(points, columns=list(inputs))
y = amplification(runs).rename("amplification")
model = kerode.KerODERegressor(noise=0).fit(runs, y)

risk = analysis.exceedance(model, LIMIT, inputs)
print(f"From 60 runs: {risk.probability:.2e} ({risk.low:.2e} to {risk.high:.2e})")
print(analysis.sobol_indices(model, inputs).round(2))

# This simulator is cheap enough to check the answer by brute force.
rng = np.random.default_rng(0)
parts = {name: law.rvs(4_000_000, random_state=rng) for name, law in inputs.items()}
counted = np.mean(amplification(parts) > LIMIT)
print(f"From four million runs: {counted:.2e}")

kerode.plots.exceedance(risk).savefig("failure_probability.png")
