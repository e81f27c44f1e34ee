"""What each rule of the tuner gains: the error without it, over the error with it."""

import warnings
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ablation_cases import ablation_cases
from ablation_memo import remembered, switched
from kerode import KerODERegressor
from kerode.datasets import Dataset
from kerode.tuning import Policy
from kerode.tuning.settings import KERNELS
from kerode.tuning.stages import SEARCH
from kerode.tuning.stages.warps import deeper
from measure import table
from scoring import geometric_mean


def _nothing(*_: Any) -> None:
    return None


RULES: dict[str, dict[str, Any]] = {
    "The target's logarithm": {"log_range": inf},
    "The price of that logarithm": {"log_price": 0.0},
    "The Matérn kernel": {"settings.KERNELS": {"gaussian": KERNELS["gaussian"]}},
    "Looking for a wave along one column": {"stages.processes._waves": lambda *_: []},
    "Bends": {"stages.warps.bent": _nothing},
    "The price of a sharp bend": {"bend_price": 0.0},
    "A process's rotation": {"stages.warps.mixed": _nothing},
    "Further rounds for bends and rotations": {"round_gain": inf},
    "Wider error bars for their parameters": {"widening": 0.0},
    "The limit on their parameters": {"rows_per_parameter": 0},
    "All warps": {"job.Job.allowed": lambda *_: []},
    "Aligning a warp with the gradients": {"alignment": 0.0},
    "The last round of warps": {"tune.SEARCH": [s for s in SEARCH if s is not deeper]},
    "Its strong warp": {"resolved_error": 0.0},
    "Its mild warp": {"mild_warp": Policy().usual_warp},
    "Sparing noisy rows that round": {"noisy_ratio": inf},
    "Deepening a warp that folds": {"max_layers": 0},
}


def errors(case: Dataset, rules: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """For each rule, the RMSE and the mean absolute error without it."""
    memo, found = remembered(), {}
    for label, changes in rules.items():
        with switched(memo | changes), warnings.catch_warnings(action="ignore"):
            fitted = KerODERegressor(n_regimes=1).fit(case.x, case.y)
        misses = np.abs(fitted.predict(case.x_test) - case.y_test)
        found[label] = np.sqrt(np.mean(misses**2)), np.mean(misses)
    return found


def report(found: dict[Any, dict[str, Any]]) -> str:
    both = pd.DataFrame.from_dict(found, orient="index")
    rmse, mae = (both.map(lambda pair, k=k: pair[k]) for k in (0, 1))
    rmse, mae = (each.div(each.pop("all"), axis=0) for each in (rmse, mae))
    groups, rows = list(dict.fromkeys(key[0] for key in found)), []
    for label, ratios in rmse.items():
        by_output = np.log(ratios).groupby(level=1).mean()
        rows.append(
            [
                label,
                f"{geometric_mean(ratios):.2f}±{by_output.sem():.2f}",
                f"{geometric_mean(mae[label]):.2f}",
                *(f"{geometric_mean(ratios[group]):.2f}" for group in groups),
                f"{np.sum(ratios > 1.1)} / {np.sum(ratios < 1 / 1.1)}",
            ]
        )
    header = ["Switched off", "RMSE", "MAE", *map(str.capitalize, groups)]
    print(table([*header, "Fits worse / better by 10%"], rows), end="\n\n")
    text = table(header[:3], [row[:3] for row in rows])
    return f"{text}\n\nEach row is {len(found)} fits."


def run(
    quick: bool = False, data: Path | None = None, cache: Path | None = None
) -> str:
    cases = ablation_cases(data, cache, quick)
    return report({k: errors(case, {"all": {}} | RULES) for k, case in cases.items()})
