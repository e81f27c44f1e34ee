"""Inverse problems on the unit box, and their exact posteriors by quadrature."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import qmc

import kerode
from kerode.analysis import Calibration, calibrate
from measure import table
from regressors import Array

NAMES = ["a", "b"]
LEVEL = 0.9


@dataclass(frozen=True)
class Outputs:
    """``simulate`` takes the unknowns, (n, 2), and P settings, and gives (n, P)."""

    simulate: Callable[[Array, Array], Array]
    settings: Array
    n_runs: int
    noise: float
    tells_noise: bool = True

    def design(self, names: list[str]) -> pd.DataFrame:
        runs = qmc.Halton(len(names), rng=0).random(self.n_runs)
        return pd.DataFrame(runs, columns=names)

    def fitted(self) -> Any:
        x = self.design(NAMES)
        return kerode.KerODERegressor().fit(
            x, self.simulate(x.to_numpy(), self.settings)
        )

    def predicted(self, model: Any, x: Array) -> Array:
        return model.predict(pd.DataFrame(x, columns=NAMES))

    def calibrated(self, model: Any, values: Array, **options: Any) -> Calibration:
        noise = self.noise if self.tells_noise else "auto"
        return calibrate(model, values, dict.fromkeys(NAMES, (0, 1)), noise, **options)


class Experiments(Outputs):
    """The setting is one more input of the model, and is known."""

    def fitted(self) -> Any:
        x = self.design([*NAMES, "s"])
        y = self.simulate(x[NAMES].to_numpy(), x[["s"]].to_numpy())[:, 0]
        return kerode.KerODERegressor().fit(x, y)

    def predicted(self, model: Any, x: Array) -> Array:
        rows = pd.DataFrame(x, columns=NAMES)
        return np.column_stack([model.predict(rows.assign(s=s)) for s in self.settings])

    def calibrated(self, model: Any, values: Array, **options: Any) -> Calibration:
        return super().calibrated(model, values, known={"s": self.settings}, **options)


class Outcome(NamedTuple):
    """The first four have an entry for each unknown."""

    holds: Array
    holds_without_doubt: Array
    shift: Array  # Of the mean, in the exact posterior's stds.
    width: Array
    is_refused: bool  # As unconverged, or unexplained.
    seconds: float


def weights_of(case: Outputs, predicted: Array, values: Array) -> Array:
    """A curve that ends before a measured point is ruled out."""
    seen = ~np.isnan(values)
    squares = np.sum((predicted[:, seen] - values[seen]) ** 2, axis=1)
    squares[np.isnan(squares)] = np.inf
    if case.tells_noise:
        return softmax(-squares / 2 / case.noise**2)
    return softmax(-seen.sum() / 2 * np.log(squares))  # Under Jeffreys's prior.


def outcomes(case: Outputs, n_truths: int) -> Outcome:
    model, rng, found = case.fitted(), np.random.default_rng(1), []
    grid = qmc.Sobol(2, rng=0).random_base2(17)
    exact, coarse = case.simulate(grid, case.settings), grid[: 2**15]
    plain = case.predicted(model, coarse)
    for seed, truth in enumerate(rng.random((n_truths, 2))):
        values = case.simulate(truth[None], case.settings)[0]
        values += case.noise * rng.standard_normal(len(values))
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            result = case.calibrated(model, values, random_state=seed)
        seconds, ours = time.process_time() - start, result.summary()
        weights = weights_of(case, exact, values)
        std = np.sqrt(weights @ (grid - (mean := weights @ grid)) ** 2)
        ranks = weights_of(case, plain, values) @ (coarse < truth)
        found.append(
            Outcome(
                (ours["low"] <= truth) & (truth <= ours["high"]),
                abs(ranks - 0.5) <= LEVEL / 2,
                abs(ours["mean"] - mean) / std,
                ours["std"] / std,
                not (result.converged and result.explains),
                seconds,
            )
        )
    return Outcome(*map(np.array, zip(*found, strict=True)))


def report(cases: dict[str, Outputs], quick: bool) -> str:
    rows = []
    for name, case in cases.items():
        found = outcomes(case, 5 if quick else 50)
        is_near = (found.shift <= 0.5) & (found.width >= 0.8) & (found.width <= 1.5)
        rows.append(
            [
                f"{name} ({case.n_runs})",
                f"{found.holds.mean():.0%} ({found.holds_without_doubt.mean():.0%})",
                f"{is_near.mean():.0%}",
                f"{np.median(found.shift):.2f}, {np.median(found.width):.2f}",
                f"{found.is_refused.sum()}",
                f"{np.median(found.seconds):.1f}",
            ]
        )
        print(*rows[-1], sep="; ", flush=True)
    header = ["Problem (runs)", "Holds", "Exact", "Shift, width", "Alarms", "Seconds"]
    return table(header, rows)
