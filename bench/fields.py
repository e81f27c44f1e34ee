"""Whole fields, beside POD with a Gaussian process for each mode."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import norm

from kerode import FieldRegressor
from kerode.validation.peers import ModalProcess
from measure import duration, one_cpu, peak_megabytes, seconds_for, summary, table
from moving_fronts import DEVELOPMENT, HELD_OUT, Case, blast, scattered

LEVEL = 0.9
STORED = {"naca0012": "p_", "sod": "rho_"}
LEAST_OVERSHOOT = 1e-3  # Added to both sides of a ratio, as either may be 0.
SMOOTH = "fin", "plate"
STEEP = 0.3  # A cell is at a front if its step is this share of its run's greatest.

Runs = tuple[np.ndarray, ...]  # Inputs and snapshots to train and to test; coordinates.


def stored(folder: Path, name: str) -> Runs:
    parts, prefix = [], STORED[name]
    for half in ("train", "test"):
        frame = pd.read_csv(folder / "simulators" / f"{name}_{half}.csv")
        cells = [column for column in frame if column.startswith(prefix)]
        parts += [frame.drop(columns=cells).to_numpy(), frame[cells].to_numpy()]
    return *parts, np.array([float(cell.removeprefix(prefix)) for cell in cells])


def at_front(truth: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """The steep cells of each run, and their neighbours."""
    points = coordinates.reshape(len(coordinates), -1)
    around = KDTree(points).query(points, 2 * points.shape[1] + 1)[1]
    steps = np.ptp(truth[:, around], axis=2)
    return (steps >= STEEP * steps.max(axis=1, keepdims=True))[:, around].any(axis=2)


def overshoot(mean: np.ndarray, truth: np.ndarray, near: np.ndarray) -> float:
    """How far a run's cells ``near`` leave their true range, on average."""
    ours, true = (np.ma.array(each, mask=~near) for each in (mean, truth))
    beyond = np.maximum(ours.max(1) - true.max(1), true.min(1) - ours.min(1))
    return float(beyond.clip(0).mean() / truth.std())


def figures(runs: Runs) -> list[float]:
    x, y, x_test, truth, coordinates = runs
    ours, peer = FieldRegressor(coordinates), ModalProcess()
    seconds = [seconds_for(lambda each=each: each.fit(x, y)) for each in (ours, peer)]
    answers = [each.predict(x_test, return_std=True) for each in (ours, peer)]
    near, reach = at_front(truth, coordinates), norm.ppf((1 + LEVEL) / 2)
    errors = [np.sqrt(np.mean((mean - truth) ** 2)) for mean, _ in answers]
    holds = [100 * (np.abs(mean - truth) <= reach * std) for mean, std in answers]
    beyond = [overshoot(mean, truth, near) + LEAST_OVERSHOOT for mean, _ in answers]
    return [
        errors[1] / errors[0],
        beyond[1] / beyond[0],
        holds[0].mean(),
        *(each[near].mean() for each in holds),
        seconds[0] / seconds[1],
    ]


def growth(n_cells: int) -> list[str]:
    points = scattered(n_cells, 2)
    x, y, x_test, truth = Case(blast, 2, 100, points).runs(0, n_test=5)
    field, start = FieldRegressor(points), time.process_time()
    megabytes = peak_megabytes(lambda: field.fit(x, y))
    seconds = time.process_time() - start
    error = np.sqrt(np.mean((field.predict(x_test) - truth) ** 2)) / truth.std()
    each = (time.process_time() - start - seconds) / len(x_test)
    sizes = f"{y.nbytes / 1e6:.0f} MB", f"{megabytes:.0f} MB"
    return [f"{n_cells:,}", duration(seconds), *sizes, duration(each), f"{error:#.2g}"]


def run(quick: bool = False, data: Path | None = None) -> str:
    """A quick run is for trying changes, so it leaves the held-out group alone."""
    made = dict([*DEVELOPMENT.items()][:2]) if quick else DEVELOPMENT | HELD_OUT
    groups = {name: {name: stored(data, name)} for name in STORED} if data else {}
    for name, case in made.items():
        title = "Smooth" if name in SMOOTH else "Fronts" + " †" * (name in HELD_OUT)
        groups.setdefault(title, {})[name] = *case.runs(0), case.coordinates
    with one_cpu():
        found = {
            title: {name: figures(runs) for name, runs in cases.items()}
            for title, cases in groups.items()
        }
        sizes = [growth(n) for n in ((1000,) if quick else (10_000, 100_000))]
    header = ["Peer's error / ours", "Its overshoot / ours", "Cells held, %"]
    header += ["At the front, %", "The peer's, %", "Time / peer"]
    cost = ["Cells", "Fit", "Snapshots", "Added memory", "Predicting a run", "Error"]
    return f"{summary(header, found)}\n\n{table(cost, sizes)}"
