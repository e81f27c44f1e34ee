"""Fit a fluid's density near its critical point, and call the model from C."""

import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import qmc

import kerode


def density(T, p):
    """Of CO2 in kg/m³, from K and bar, by Peng and Robinson's equation of state."""
    t, r = T / 304.13, p / 73.77
    A = 0.45724 * (1 + 0.706 * (1 - np.sqrt(t))) ** 2 * r / t**2
    B = 0.07780 * r / t
    roots = np.roots([1, B - 1, A - 3 * B**2 - 2 * B, B**3 + B**2 - A * B])
    compressibility = roots[np.argmin(abs(roots.imag))].real
    return 1e5 * p / (188.92 * T * compressibility)


# Spread the runs evenly. The columns' names and ranges end up in the C header.
points = qmc.scale(qmc.Halton(2, seed=0).random(150), [305, 76], [340, 120])
runs = pd.DataFrame(points, columns=["T", "p"])
runs["density"] = [density(T, p) for T, p in points]

# noise=0 says that a repeated run gives the same number.
model = kerode.KerODERegressor(noise=0).fit(runs[["T", "p"]], runs["density"])
kerode.export(model, "co2.c")  # and co2.h

Path("main.c").write_text(r"""
#include <stdio.h>
#include "co2.h"

int main(void) {
  double x[CO2_N_INPUTS], density;
  while (scanf("%lf %lf", &x[0], &x[1]) == 2) {
    co2_predict(x, &density);
    printf("%.17g\n", density);
  }
}
""")
subprocess.run(["cc", "-O2", "main.c", "co2.c", "-lm", "-o", "co2"], check=True)

# Check the C program along three isobars.
temperatures, pressures = np.linspace(305, 340, 141), [80, 90, 110]
states = [(T, p) for p in pressures for T in temperatures]
lines = "\n".join(f"{T} {p}" for T, p in states)
printed = subprocess.check_output(["./co2"], input=lines, text=True)
from_c = np.array(printed.split(), float).reshape(3, -1)
exact = np.reshape([density(T, p) for T, p in states], (3, -1))
errors = from_c / exact - 1
print(f"The C program's largest error is {abs(errors).max():.3%}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(9, 3.4), layout="constrained")
for p, curve, error in zip(pressures, from_c, errors, strict=True):
    left.plot(temperatures, curve, label=f"co2.c at {p} bar")
    right.plot(temperatures, 100 * error)
dots = left.plot(temperatures[::4], exact.T[::4], "k.", markersize=3)
dots[0].set_label("equation of state")
left.set(xlabel="temperature (K)", ylabel="density (kg/m³)")
right.set(xlabel="temperature (K)", ylabel="error (%)")
left.legend()
figure.savefig("property_table.png")
