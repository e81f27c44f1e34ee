"""``analysis.calibrate`` on curves, and how its cost grows with the measurements."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import kerode
from calibration import ringing
from calibration_problems import NAMES, Experiments, Outputs, report
from kerode.analysis import Calibration
from measure import peak_megabytes, seconds_for
from moving_fronts import burgers, line
from regressors import Array


class Curves(Outputs):
    """The runs have a mesh of their own, and NaN where a curve has ended."""

    def fitted(self) -> Any:
        x, mesh = self.design(NAMES), np.linspace(0, 1, 150)
        return kerode.FieldRegressor(mesh).fit(x, self.simulate(x.to_numpy(), mesh))

    def predicted(self, model: Any, x: Array) -> Array:
        return model.predict(pd.DataFrame(x, columns=NAMES), coordinates=self.settings)

    def calibrated(self, model: Any, values: Array, **options: Any) -> Calibration:
        options |= {"coordinates": self.settings, "n_samples": 1000}
        return super().calibrated(model, values, **options)


def discharge(x: Array, s: Array) -> Array:
    """A cell's voltage, by its capacity and resistance, until it is empty."""
    used = s / (0.5 + 0.45 * x[:, :1])
    volts = 4.1 - 0.4 * x[:, 1:] - 0.6 * used - 0.5 * np.exp(12 * (used - 1))
    return np.where(used <= 1, volts, np.nan)


CASES: dict[str, Outputs] = {
    "Ringing": Curves(ringing, line(40), 40, 0.05, tells_noise=False),
    "Ringing, scant": Curves(ringing, line(40), 12, 0.02),
    "Own ends": Curves(discharge, line(40), 25, 0.02),
    "A front": Curves(burgers, line(40), 25, 0.01),
}


def growth(case: Outputs, sizes: tuple[int, int]) -> str:
    model, costs = case.fitted(), []
    for size in sizes:
        own = replace(case, settings=line(size))
        values = own.simulate(np.array([[0.3, 0.6]]), own.settings)[0]
        values += own.noise * np.random.default_rng(0).standard_normal(size)

        def job(own: Outputs = own, values: Array = values) -> None:
            costs.append(
                seconds_for(lambda: own.calibrated(model, values, n_samples=1000))
            )

        with warnings.catch_warnings(action="ignore"):
            costs.append(peak_megabytes(job))
    return "{:.1f} s and {:.0f} MB to {:.1f} s and {:.0f} MB".format(*costs)


def run(quick: bool = False) -> str:
    points = growth(CASES["A front"], (100, 1000))
    experiments = growth(Experiments(ringing, line(1), 50, 0.05), (10, 100))
    return (
        f"{report(CASES, quick)}\n\nFor 1,000 samples, going from 100 to 1,000 points "
        f"takes {points}; from 10 to 100 experiments, {experiments}."
    )
