"""Let kerode choose the runs of a program that reads arguments and prints a result."""

import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import kerode

# A stand-in for your solver. Like a real one, it fails in a corner of its range.
Path("solver.py").write_text("""
import math, sys

mach, alpha = map(float, sys.argv[1:])
if mach > 0.86 and alpha > 6:
    sys.exit("diverged")
print(0.03 + 0.02 * math.tanh(60 * (mach - 0.82 + 0.002 * alpha**2)))
""")


def simulator(mach, alpha):
    """One run. An exception marks it as failed, and the campaign goes on."""
    command = [sys.executable, "solver.py", str(mach), str(alpha)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    if done.returncode:
        raise RuntimeError(done.stderr.strip())
    return {"drag": float(done.stdout)}


# Each run is saved as it ends. Start the script again, and it resumes from the file.
campaign = kerode.Campaign({"mach": (0.6, 0.9), "alpha": (0, 8)}, path="runs.csv")
campaign.run(simulator, budget=48, batch=4)
runs = campaign.runs
print(runs["status"].value_counts())

mach, alpha = np.meshgrid(np.linspace(0.6, 0.9, 100), np.linspace(0, 8, 100))
grid = pd.DataFrame({"mach": mach.ravel(), "alpha": alpha.ravel()})
drag = campaign.surrogate.predict(grid).reshape(mach.shape)

figure, ax = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
shades = ax.contourf(mach, alpha, drag, levels=12, cmap="Blues", alpha=0.7)
first, later, failed = runs[:20], runs[20:], runs[runs["status"] != "ok"]
style = {"linestyle": "", "clip_on": False}
ax.plot("mach", "alpha", "ko", data=first, mfc="white", label="first design", **style)
ax.plot("mach", "alpha", "C1o", data=later, mec="black", label="chosen", **style)
ax.plot("mach", "alpha", "rx", data=failed, markersize=12, label="failed", **style)
ax.set(xlabel="mach", ylabel="alpha")
figure.colorbar(shades, label="predicted drag")
figure.legend(loc="outside upper center", ncols=3, frameon=False)
figure.savefig("external_program.png")
