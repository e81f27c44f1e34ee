"""Layer-by-layer solvers side by side, on a front and on a bell."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd

from kerode.solvers import Solver
from kerode.solvers.driver import solve
from kerode.studies.base import Claim, Jobs, Setting, listing


def _run(setting: Setting, solver: Solver | str, n_iter: int) -> dict[str, Any]:
    result = solve(setting.problem(), solver, max_iter=n_iter)
    return {
        "target": setting.target,
        "layers": result.model.n_layers,
        "train_error": setting.error(result.model, setting.x),
        "test_error": setting.error(result.model, setting.test_x),
        "least_determinant": setting.least_determinant(result.model),
        "seconds": result.history[-1].seconds,
    }


def jobs(solvers: Mapping[str, Solver | str], quick: bool, max_iter: int) -> Jobs:
    n, depth = (80, 3) if quick else (200, max_iter)
    settings = Setting("arctan", 2, "V¹", n), Setting("bell", 2, "degree 10", n)
    return {
        ("rivals", (name, setting.target)): partial(_run, setting, solver, depth)
        for setting in settings
        for name, solver in solvers.items()
    }


def table(outcomes: dict[Any, Any]) -> pd.DataFrame:
    return pd.DataFrame(
        {"solver": key[1][0], **row}
        for key, row in outcomes.items()
        if key[0] == "rivals"
    )


def claim(text: str, runs: pd.DataFrame, error: str, ours: str, other: str) -> Claim:
    """That ``ours`` has the lower ``error`` on both targets."""
    errors = runs.pivot(index="target", columns="solver", values=error)
    measured = "; ".join(f"{name}: {listing(errors[name])}" for name in (ours, other))
    return Claim("Ours", text, measured, bool((errors[ours] < errors[other]).all()))
