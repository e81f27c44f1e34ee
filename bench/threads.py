"""What a second thread gains, on the wall clock. It needs two idle cores."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cholesky
from threadpoolctl import ThreadpoolController

import kerode
from kerode import datasets
from kerode._base.native import core
from measure import duration, require_agreement, seconds_for, table

Job = Callable[[], Any]


def training(n: int, solver: str, n_iter: int) -> Job:
    x = datasets.halton(n, 2)
    problem = kerode.ControlProblem(
        x,
        datasets.arctan(x),
        kernel=kerode.Gaussian(5.0),
        head=kerode.Polynomial(1),
        gamma=1e-4,
        n_layers=6,
    )
    return lambda: kerode.solve(problem, solver, max_iter=n_iter, tol=0).objective


def default_fit() -> Any:
    x, y = datasets.load_front("wave")[:2]
    return kerode.KerODERegressor().fit(x, y).predict(x)


@contextmanager
def busy_neighbours(count: int) -> Iterator[None]:
    command = [sys.executable, "-c", "while True: pass"]
    neighbours = [subprocess.Popen(command) for _ in range(count)]
    try:
        yield
    finally:
        for neighbour in neighbours:
            neighbour.kill()
            neighbour.wait()


def run(quick: bool = False) -> str:
    x, c, w = np.random.default_rng(0).uniform(-1, 1, size=(3, 4000, 2))
    kernel = kerode.Gaussian(5.0)
    matrix, zeros = kernel.gram(x[:2000]) + np.eye(2000), np.zeros(2000)

    def our_factor() -> float:
        return core.Cholesky(matrix, zeros).log_determinant()

    def lapack_factor() -> float:
        factor = cholesky(matrix.T, lower=True, check_finite=False)
        return 2 * np.log(factor.diagonal()).sum()

    # The work, and any other route on one thread.
    cases: dict[str, tuple[Job, list[Job]]] = {
        "Kernel sum, 4,000², d = 2": (partial(kernel.apply, x, c, w), []),
        "Cholesky of 2,000": (our_factor, [lapack_factor]),
        "`gauss-newton`, N = 40, 20 iterations": (training(40, "gauss-newton", 20), []),
        "`newton`, N = 40, 10 iterations": (training(40, "newton", 10), []),
        "`gauss-newton`, N = 200, 10 iterations": (
            training(200, "gauss-newton", 10),
            [],
        ),
        "`gauss-newton`, N = 1,000, 3 iterations": (
            training(1000, "gauss-newton", 3),
            [],
        ),
    }
    libraries = ThreadpoolController()

    def row(work: str, job: Job, others: list[Job], rounds: int) -> list[str]:
        expected, turns = job(), [(job, 2), (job, 1), *((other, 1) for other in others)]

        def wall(job: Job, threads: int) -> float:
            with libraries.limit(limits={"openmp": threads, "blas": 1}):
                return seconds_for(
                    lambda: require_agreement(work, job(), expected, 1e-3),
                    time.perf_counter,
                )

        times = [[wall(*turn) for turn in turns] for _ in range(rounds)]
        # A virtual CPU has fast spells, which the least time credits to one thread
        # more often than to two.
        two, *one = np.median(times, axis=0)
        alone = duration(one[0]) + "".join(f" (LAPACK {duration(t)})" for t in one[1:])
        return [work, alone, duration(two), f"{min(one) / two:.2f}×"]

    rows = [row(work, *case, 2 if quick else 15) for work, case in cases.items()]
    fit = default_fit, [], 1 if quick else 3
    rows.append(row("Default `fit`, N = 200", *fit))
    with busy_neighbours(len(os.sched_getaffinity(0)) - 1):
        rows.append(row("The same, while other programs hold all cores but one", *fit))
    header = ["Work", "One thread", "Two threads", "Gain over the best on one"]
    return table(header, rows)


if __name__ == "__main__":
    print(run())
