"""What a loss other than the squared one costs, and a kernel written in Python."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fit_worker import release_pool
from measure import race, require_agreement, seconds_for, summary

SOLVERS = {"gauss-newton": 20, "newton": 5, "pgd": 30, "rgd": 300, "rdn": 10}


def training(solver: str, n: int, **parts: Any) -> partial[Any]:
    import kerode  # Here, since the baseline's worker imports this file too.

    x = kerode.datasets.halton(n, 2)
    kind = kerode.solvers.SOLVERS[solver].problem_type
    options = {"kernel": kerode.Gaussian(5.0), "head": kerode.Polynomial(1)} | parts
    if kind is kerode.ControlProblem:
        options |= {"gamma": 1e-4, "n_layers": 6}
    problem = kind(x, kerode.datasets.arctan(x), **options)
    return partial(kerode.solve, problem, solver, max_iter=SOLVERS[solver])


def squared_seconds(solver: str, n: int) -> float:
    return seconds_for(training(solver, n))


def ratio(ours: Any, theirs: Any, rounds: int) -> list[float]:
    times = race({"ours": ours, "theirs": theirs}, rounds)
    return [times["ours"] / times["theirs"]]


def run(quick: bool = False, baseline: Path | None = None) -> str:
    from kerode import Gaussian, kernels, losses

    rounds = 1 if quick else 9
    cases = [(solver, n) for solver in SOLVERS for n in ([30] if quick else [30, 150])]
    groups: dict[str, dict[str, list[float]]] = {}
    if baseline:
        squared = groups["The squared loss, over the first release"] = {}
        with ExitStack() as stack:
            pools = [stack.enter_context(release_pool(r)) for r in (None, baseline)]
            for case in cases:
                times = [
                    [pool.submit(squared_seconds, *case).result() for pool in pools]
                    for _ in range(rounds)
                ]
                squared[f"squared {case}"] = [np.divide(*np.min(times, axis=0))]

    huber = losses.Huber(0.1)
    radial, built_in = kernels.Radial(lambda s: np.exp(-5 * s)), Gaussian(5.0)
    for title, parts in {
        "`Huber`, over the squared loss": {"loss": huber},
        "`Radial`, over `Gaussian`: training": {"kernel": radial},
    }.items():
        groups[title] = {
            f"{title} {case}": ratio(training(*case, **parts), training(*case), rounds)
            for case in cases
        }
    sums = groups["`Radial`, over `Gaussian`: sums over 2,000² pairs"] = {}
    for d in (1, 2, 10):
        z = np.random.default_rng(0).uniform(-1, 1, (2000, d)) / np.sqrt(d)
        ours, theirs = (partial(k.apply, z, z, z) for k in (radial, built_in))
        require_agreement("Radial", ours(), theirs(), 1e-12)
        sums[f"sums, d = {d}"] = ratio(ours, theirs, rounds)
    return summary(["Time"], groups)


if __name__ == "__main__":
    print(run())
