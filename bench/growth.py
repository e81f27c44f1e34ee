"""How time and peak memory grow at ten times the points, layers or predicted rows.

Each figure comes from a process of its own, on one thread, with d = 2. Memory is the
rise in resident size, so anything under about a megabyte is noise.
"""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import kerode
from kerode import datasets
from kerode.solvers import SOLVERS
from measure import (
    duration,
    in_fresh_process,
    one_cpu,
    peak_megabytes,
    seconds_for,
    table,
)

LAYERS = 8


class Documented(NamedTuple):
    """A usual N, and the powers of N in the docstring. Each cost is linear in L."""

    n: int
    time: int
    memory: int


DOCUMENTED = {
    "gauss-newton": Documented(200, 3, 2),
    "newton": Documented(30, 3, 2),
    "tp": Documented(30, 3, 2),
    "tpmg": Documented(30, 3, 2),
    "pgd": Documented(200, 3, 2),
    "gd": Documented(500, 2, 1),
    "msa": Documented(500, 2, 1),
    "asgd": Documented(2000, 1, 1),
    "rgd": Documented(1000, 2, 1),
    "srgd": Documented(1000, 2, 1),
    "momentum": Documented(1000, 2, 1),
    "bregman": Documented(1000, 2, 1),
    "particles": Documented(1000, 2, 1),
    "rdn": Documented(200, 3, 2),
}


def training(solver: str, n: int, layers: int) -> Callable[[], kerode.Result]:
    """Two iterations at a fixed depth, or else one iteration for each layer."""
    x = np.random.default_rng(0).uniform(-1, 1, size=(n, 2))
    data: dict[str, Any] = {"x": x, "y": datasets.arctan(x)}
    data |= {"kernel": kerode.Gaussian(5.0), "head": kerode.Polynomial(1)}
    if SOLVERS[solver].problem_type is kerode.Problem:
        problem, n_iter = kerode.Problem(**data), layers
    else:
        gamma = 1.0 if solver == "msa" else 1e-3
        problem, n_iter = kerode.ControlProblem(**data, gamma=gamma, n_layers=layers), 2

    def job() -> kerode.Result:
        result = kerode.solve(problem, solver, max_iter=n_iter, tol=0)
        if result.n_iter != n_iter:
            raise AssertionError(f"{solver} did less work than is timed: {result}")
        return result

    return job


def cost(job: Callable[[], Any]) -> tuple[float, float]:
    """The clock is this thread's, since BLAS's idle threads spin after a fork."""
    start = time.thread_time()
    megabytes = peak_megabytes(job)
    seconds = time.thread_time() - start
    if seconds < 1:
        seconds = min(seconds_for(job, time.thread_time) for _ in range(5))
    return seconds, megabytes


def training_cost(solver: str, n: int, layers: int) -> tuple[float, float]:
    training(solver, 12, 4)()  # Bring the code into memory first.
    return cost(training(solver, n, layers))


def prediction_cost(rows: int) -> tuple[float, float]:
    model = training("gauss-newton", 200, LAYERS)().model
    x = np.random.default_rng(1).uniform(-1, 1, size=(rows, 2))
    model.predict(x[:1000])
    return cost(lambda: model.predict(x))


def solver_row(solver: str, shrink: int) -> list[str]:
    n, time_power, memory_power = DOCUMENTED[solver]
    n //= shrink
    usual, wide, deep = (
        in_fresh_process(training_cost, solver, *size, how="fork")
        for size in [(n, LAYERS), (10 * n, LAYERS), (n, 10 * LAYERS)]
    )
    return [
        f"`{solver}`",
        f"{n:,}",
        duration(usual[0]),
        f"{wide[0] / usual[0]:,.0f}× ({10**time_power:,}×)",
        f"{deep[0] / usual[0]:.1f}×",
        f"{usual[1]:.1f}",
        f"{wide[1]:.1f} ({10**memory_power}×)",
        f"{deep[1]:.1f}",
    ]


def run(quick: bool = False) -> str:
    shrink = 3 if quick else 1
    counts = [100_000 // shrink, 10 * (100_000 // shrink)]
    training("gauss-newton", 12, 4)()  # So that each fork has its imports done.
    with one_cpu():
        rows = [solver_row(solver, shrink) for solver in SOLVERS]
        few, many = (in_fresh_process(prediction_cost, m, how="fork") for m in counts)
    header = ["Solver", "N", "Time", "At 10 N", "At 10 L", "MB", "At 10 N", "At 10 L"]
    return (
        f"{table(header, rows)}\n\n"
        f"A model of 200 centers predicts {counts[0]:,} rows in {duration(few[0])} and "
        f"{few[1]:.1f} MB, and ten times as many in {duration(many[0])} and "
        f"{many[1]:.1f} MB."
    )


if __name__ == "__main__":
    print(run())
