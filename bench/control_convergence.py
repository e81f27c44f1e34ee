"""How often each second-order control solver converges, safeguarded and as printed."""

import statistics

import kerode
from kerode import datasets
from kerode.solvers import Newton, TimeParallel, TimeParallelMultigrid
from measure import table

HEADS = {
    "V¹": kerode.Polynomial(degree=1),
    "V²": kerode.Polynomial(degree=10, axes=[-1]),
}
SOLVERS = {
    "`newton`": Newton(),
    "`tp`": TimeParallel(),
    "`tpmg`": TimeParallelMultigrid(),
    "`tp` as printed": TimeParallel(safeguard=False),
    "`tpmg` as printed": TimeParallelMultigrid(safeguard=False),
}
MAX_ITER, TARGET = 1000, 1e-9


def settings(quick: bool) -> list[tuple[str, int, float]]:
    every = [
        (head, n, gamma)
        for head, sizes in [("V¹", (10, 20, 40)), ("V²", (20, 40))]
        for n in sizes
        for gamma in (1e-4, 1e-6, 1e-8)
    ]
    return every[:2] if quick else every


def solve_all(head: str, n: int, gamma: float) -> list[kerode.Result]:
    x = datasets.halton(n, 1)
    problem = kerode.ControlProblem(
        x, datasets.arctan(x), kernel=kerode.Gaussian(rate=5.0), head=HEADS[head],
        gamma=gamma, n_layers=10,
    )  # fmt: skip
    return [kerode.solve(problem, each, max_iter=MAX_ITER) for each in SOLVERS.values()]


def converged(result: kerode.Result) -> bool:
    return result.status is kerode.Status.CONVERGED and result.residual < TARGET


def cell(result: kerode.Result, least: float) -> str:
    if not converged(result):
        return f"no ({result.residual:.0e})"
    excess = result.objective / least - 1
    return f"{result.n_iter}" + (f" (J +{excess:.1%})" if excess > 1e-5 else "")


def summary(results: tuple[kerode.Result, ...]) -> str:
    counts = [result.n_iter for result in results if converged(result)]
    median = f", median {statistics.median(counts):g}" if counts else ""
    return f"{len(counts)} of {len(results)}{median}"


def run(quick: bool = False) -> str:
    runs = {setting: solve_all(*setting) for setting in settings(quick)}
    rows = []
    for (head, n, gamma), results in runs.items():
        least = min(result.objective for result in results)
        rows.append([head, n, f"{gamma:.0e}", *(cell(each, least) for each in results)])
    print(table(["Head", "N", "γ", *SOLVERS], rows), end="\n\n")
    counts = map(summary, zip(*runs.values(), strict=True))
    return table(list(SOLVERS), [list(counts)])


if __name__ == "__main__":
    print(run())
