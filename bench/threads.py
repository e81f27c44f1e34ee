"""What a second thread gains, on the wall clock. It needs two idle cores."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import cholesky
from threadpoolctl import ThreadpoolController

import kerode
from kerode import datasets
from kerode._native import core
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


def run(quick: bool = False) -> str:
    x, c, w = np.random.default_rng(0).uniform(-1, 1, size=(3, 4000, 2))
    kernel = kerode.Gaussian(5.0)
    matrix, zeros = kernel.gram(x[:2000]) + np.eye(2000), np.zeros(2000)

    def our_factor() -> float:
        return core.Cholesky(matrix, zeros).log_determinant()

    def lapack_factor() -> float:
        factor = cholesky(matrix.T, lower=True, check_finite=False)
        return 2 * np.log(factor.diagonal()).sum()

    # The work, any other route on one thread, and the target.
    cases: dict[str, tuple[Job, list[Job], str]] = {
        "Kernel sum, 4,000², d = 2": (partial(kernel.apply, x, c, w), [], "1.7×"),
        "Cholesky of 2,000": (our_factor, [lapack_factor], "1.6×"),
        "`gauss-newton`, N = 40, 20 iterations": (
            training(40, "gauss-newton", 20),
            [],
            "0.9×",
        ),
        "`newton`, N = 40, 10 iterations": (training(40, "newton", 10), [], "0.9×"),
        "`gauss-newton`, N = 200, 10 iterations": (
            training(200, "gauss-newton", 10),
            [],
            "",
        ),
        "`gauss-newton`, N = 1,000, 3 iterations": (
            training(1000, "gauss-newton", 3),
            [],
            "",
        ),
    }
    libraries, rows = ThreadpoolController(), []

    def wall(job: Job, threads: int) -> float:
        with libraries.limit(limits={"openmp": threads, "blas": 1}):
            require_agreement(work, job(), expected, 1e-5)  # It also wakes the threads.
            return seconds_for(job, time.perf_counter)

    for work, (job, others, target) in cases.items():
        expected, turns = job(), [(job, 2), (job, 1), *((other, 1) for other in others)]
        rounds = [[wall(*turn) for turn in turns] for _ in range(2 if quick else 10)]
        two, *one = np.min(rounds, axis=0)
        alone = duration(one[0]) + "".join(f" (LAPACK {duration(t)})" for t in one[1:])
        rows.append([work, alone, duration(two), f"{min(one) / two:.2f}×", target])
    header = [
        "Work",
        "One thread",
        "Two threads",
        "Gain over the best on one",
        "Target",
    ]
    return table(header, rows)


if __name__ == "__main__":
    print(run())
