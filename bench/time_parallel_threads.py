"""What a second thread gives the time-parallel solvers, and where they still lose."""

import time

import numpy as np
from threadpoolctl import threadpool_limits

import kerode
from kerode import datasets
from measure import duration, table

SOLVERS = ["tp", "tpmg", "newton", "gauss-newton"]


def timed(
    problem: kerode.ControlProblem, name: str, threads: int
) -> tuple[float, kerode.Result]:
    with threadpool_limits(threads, user_api="openmp"):
        start = time.perf_counter()
        result = kerode.solve(problem, name)
        return time.perf_counter() - start, result


def run(quick: bool = False) -> str:
    n_points, n_layers, repeats = (15, 9, 1) if quick else (50, 64, 3)
    x = datasets.halton(n_points, 2)
    problem = kerode.ControlProblem(
        x, datasets.arctan(x), kernel=kerode.Gaussian(rate=5.0),
        head=kerode.Polynomial(degree=1), gamma=1e-4, n_layers=n_layers,
    )  # fmt: skip
    best: dict[tuple[str, int], tuple[float, kerode.Result]] = {}
    for key in [(name, threads) for name in SOLVERS for threads in (1, 2)] * repeats:
        seconds, result = timed(problem, *key)
        if key not in best or seconds < best[key][0]:
            best[key] = seconds, result
    objectives = [result.objective for _, result in best.values()]
    np.testing.assert_allclose(objectives, objectives[0], rtol=1e-6)

    fastest = min(SOLVERS, key=lambda name: best[name, 1][0])
    rows = []
    for name in SOLVERS:
        (one, result), (two, _) = best[name, 1], best[name, 2]
        ratios = f"{one / two:.2f}×", f"{best[fastest, 1][0] / two:.2f}×"
        rows.append([f"`{name}`", result.n_iter, duration(one), duration(two), *ratios])
    header = ["Solver", "Iterations", "1 thread", "2 threads", "Speed-up"]
    return (
        f"Runs from the identity to the same minimum, at dN = {2 * n_points}, "
        f"L = {n_layers} and γ = 1e-4. On one thread the blocked solve takes its "
        "cheapest route, a single Riccati sweep. The last column compares two threads "
        "with the fastest solver on one; below 1 is a loss.\n\n"
    ) + table([*header, f"Against `{fastest}`"], rows)


if __name__ == "__main__":
    print(run())
