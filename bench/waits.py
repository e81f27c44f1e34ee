"""Where users wait outside a fit, and how the newer capabilities grow tenfold."""

import resource
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import kerode
from kerode import goals
from kerode.datasets import FRONTS, load_front
from measure import (
    duration,
    in_fresh_process,
    one_cpu,
    peak_megabytes,
    seconds_for,
    table,
)
from regressors import Array

Job = Callable[[], Any]


def uniform(n: int, d: int = 2) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, (n, d))


def command_seconds(*arguments: Any, rounds: int = 1) -> float:
    def clock() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    words = [sys.executable, *map(str, arguments)]
    job = partial(subprocess.run, words, check=True, capture_output=True)
    return min(seconds_for(job, clock) for _ in range(rounds))


def predict_seconds(folder: Path, n_rows: int) -> tuple[float, float]:
    """Of the command, and of its model alone."""
    case, x = load_front("wave"), pd.DataFrame(uniform(n_rows), columns=["a", "b"])
    model = kerode.KerODERegressor().fit(
        pd.DataFrame(case.x, columns=x.columns), case.y
    )
    kerode.save(model, saved := folder / "wave.npz")
    x.to_csv(queries := folder / "queries.csv", index=False)
    words = "-m", "kerode", "predict", saved, queries, "-o", folder / "predicted.csv"
    return command_seconds(*words), seconds_for(lambda: model.predict(x))


def later_ask(
    simulate: Callable[[Array], Any], n_runs: int, n: int, goal: Any = None, d: int = 2
) -> Job:
    """An ``ask(n)`` after a campaign has been tuned once, and told a few more runs."""
    bounds = {f"x{j}": (-1.0, 1.0) for j in range(d)}
    campaign, x = kerode.Campaign(bounds, goal or goals.Accuracy()), uniform(n_runs, d)
    campaign.tell(pd.DataFrame(x, columns=[*bounds]), simulate(x))
    asked = campaign.ask(4)
    campaign.tell(asked, simulate(asked.to_numpy()))
    return lambda: campaign.ask(n)


def smooth(x: Array) -> Array:
    return np.sin(3 * x[:, 0] * x[:, 1]) + x[:, 2] ** 2 + x[:, 0] * np.exp(x[:, 3])


def exported_kilobytes(folder: Path, n_levels: int) -> float:
    """Each level, with five rows, moves a front."""
    x, levels = uniform(5 * n_levels), np.arange(5 * n_levels) % n_levels
    y = np.tanh(4 * x[:, 0] + 2 * np.sin(levels)) + x[:, 1]
    X = pd.DataFrame(x, columns=["a", "b"]).assign(level=pd.Categorical(levels))
    kerode.export(kerode.KerODERegressor().fit(X, y), path := folder / f"m{n_levels}.c")
    return path.stat().st_size / 1e3


def waits(folder: Path, size: int) -> str:
    wave, n_queries = FRONTS["wave"].function, 100 * size**2

    def ask(*arguments: Any, **options: Any) -> float:
        return seconds_for(later_ask(*arguments, **options))

    found = {
        ("`kerode --help`", "importing NumPy"): (
            command_seconds("-m", "kerode", "--help", rounds=5),
            command_seconds("-c", "import numpy", rounds=5),
        ),
        (f"`kerode predict`, {n_queries:,} rows", "its model alone"): predict_seconds(
            folder, n_queries
        ),
        (f"`ask({5 * size})`", f"`ask({size // 2})`"): [
            ask(wave, size, n) for n in (5 * size, size // 2)
        ],
        (f"`ask(4)` at {10 * size:,} runs of `wave`", f"at {size}"): [
            ask(wave, n, 4) for n in (10 * size, size)
        ],
        ("The same, of a smooth function", f"at {size}"): [
            ask(smooth, n, 4, d=4) for n in (10 * size, size)
        ],
    }
    rows = [
        [*key, duration(a), duration(b), f"{a / b:.1f}×"]
        for key, (a, b) in found.items()
    ]
    many, few = (exported_kilobytes(folder, n) for n in (size, size // 10))
    sizes = f"{many:,.0f} kB", f"{few:,.0f} kB", f"{many / few:.1f}×"
    rows.append([f"C for a category of {size} levels", f"{size // 10} levels", *sizes])
    return table(["Work", "Beside", "This", "That", "Ratio"], rows)


def classes(n_rows: int, n_classes: int = 3) -> Job:
    x = uniform(n_rows)
    turns = np.arctan2(*x.T) / (2 * np.pi) + 0.2 * np.hypot(*x.T)
    labels = (n_classes * (turns % 1)).astype(int)
    return lambda: kerode.KerODEClassifier().fit(x, labels)


def regimes(n_rows: int, n_regimes: int = 2) -> Job:
    """Two are found from the values, and more are named."""
    x = uniform(n_rows)
    labels = (n_regimes * (0.5 + 0.4 * x[:, 0] + 0.1 * np.sin(3 * x[:, 1]))).astype(int)
    y, named = np.sin(x).sum(axis=1) + labels, labels if n_regimes > 2 else None
    return lambda: kerode.KerODERegressor().fit(x, y, regime=named)


def trade_off(n_runs: int, n: int = 4) -> Job:
    def costs(x: Array) -> pd.DataFrame:
        return pd.DataFrame(
            {k: np.cos(x + c).sum(axis=1) for k, c in [("f", 2.5), ("g", 3.5)]}
        )

    return later_ask(costs, n_runs, n, goals.Pareto(["f", "g"]), d=3)


def cost(prepare: Callable[..., Job], *sizes: int) -> str:
    job, megabytes = prepare(*sizes), []
    seconds = seconds_for(lambda: megabytes.append(peak_megabytes(job)))
    return f"{duration(seconds)}, {megabytes[0]:.0f} MB"


def growth(size: int) -> str:
    n = 2 * size
    rows = [
        [name, *(in_fresh_process(cost, prepare, *s, how="fork") for s in sizes)]
        for name, prepare, *sizes in [
            (f"Classifier: {n} rows, 3 classes", classes, [n], [10 * n], [n, 30]),
            (f"Regimes: {n} rows, 2 regimes", regimes, [n], [10 * n], [n, 20]),
            (
                f"`Pareto`: {size // 2} runs, `ask(4)`",
                trade_off,
                [size // 2],
                [5 * size],
                [size // 2, 40],
            ),
        ]
    ]
    return table(["Work", "Cost", "First size × 10", "Second × 10"], rows)


def run(quick: bool = False) -> str:
    size = 30 if quick else 100
    with (
        one_cpu(),
        tempfile.TemporaryDirectory() as folder,
        warnings.catch_warnings(action="ignore"),
    ):
        return f"{waits(Path(folder), size)}\n\n{growth(size)}"
