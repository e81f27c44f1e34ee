"""Responses that jump: campaigns and designs, beside an earlier release and peers.

kerode is imported only inside the functions that a worker runs, which may be the
earlier release's.
"""

import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory

from fit_worker import Array, release_pool
from measure import summary

NEAR = 0.03  # To the boundary, in the unit cube.
Job = Callable[..., Any]


class Outcome(NamedTuple):
    error: float  # The RMSE over the std of the truth.
    estimate: float = np.nan  # A campaign's own.
    seconds: float = np.nan
    coverage: float = np.nan  # Of the 90% intervals, near the boundary.
    is_split: bool = False


STEPS: dict[str, Callable[[Array], Array]] = {
    "a box": lambda x: (
        1.0 * (np.abs(x - [0.6, 0.45, 0.55]) < [0.25, 0.2, 0.3]).all(axis=1)
    ),
    "two steps along the axes": lambda x: np.where(x[:, 0] > 0.6, 2.0, x[:, 1] > 0.35),
    "eight stairs": lambda x: np.floor(4 * x[:, 0]) + 0.5 * (x[:, 1] > 0.65),
    "a step tilted by 5°": lambda x: 1.0 * (x[:, 0] + 0.0875 * x[:, 1] > 0.5),
    "two oblique steps": lambda x: 1.0 * np.digitize(x @ [1, 0.7, -0.5], [0.4, 0.9]),
    "a ball": lambda x: 1.0 * (np.linalg.norm(x - 0.45, axis=1) < 0.38),
}


def relative_error(found: Array, truth: Array) -> float:
    return float(np.sqrt(np.mean((found - truth) ** 2)) / truth.std())


def campaign(name: str, seed: int, names_regimes: bool = False) -> Outcome:
    """In about twenty batches."""
    from kerode import Campaign
    from regime_problems import PROBLEMS

    problem = PROBLEMS[name]
    bounds = {f"x{j}": (0, 1) for j in range(problem.dimension)}
    made, batch = Campaign(bounds, random_state=seed), max(4, problem.budget // 20)
    for first in range(0, problem.budget, batch):
        asked = made.ask(min(batch, problem.budget - first))
        x = asked.to_numpy()
        y = np.nan_to_num(problem(x), posinf=np.nan)  # CoolProp, on the boiling line.
        made.tell(asked, y, **{"regime": problem.regimes(x)} if names_regimes else {})
    probes = problem.probes()
    found = made.surrogate.predict(pd.DataFrame(probes, columns=list(bounds)))
    return Outcome(relative_error(found, problem(probes)), made.error)


def fitted(
    x: Array, y: Array, new: Array, truth: Array, **options: Any
) -> tuple[Outcome, Any]:
    from kerode import KerODERegressor

    start = time.process_time()
    estimator = KerODERegressor(**options).fit(x, y)
    seconds, is_split = (
        time.process_time() - start,
        estimator.tuning_[0].get("n_regimes", 1) > 1,
    )
    error = relative_error(estimator.predict(new), truth)
    return Outcome(error, seconds=seconds, is_split=is_split), estimator


def fixed_design(name: str, seed: int, noise: float = 0.0, **options: Any) -> Outcome:
    from regime_problems import PROBLEMS, SMOOTH

    problem = PROBLEMS[name]
    x, new = problem.design(seed), problem.probes()
    y, truth = problem(x), problem(new)
    y += np.random.default_rng(seed).normal(0, noise * y.std(), len(y))
    outcome, estimator = fitted(x, y, new, truth, **options)
    if name in SMOOTH:
        return outcome
    # A probe is near the boundary if the regime changes within a step that long.
    steps = np.random.default_rng(0).standard_normal((24, problem.dimension))
    steps *= NEAR / np.linalg.norm(steps, axis=1, keepdims=True)
    new, truth = new[:1500], truth[:1500]
    around = [problem.regimes((new + step).clip(0, 1)) for step in steps]
    is_near = (around != problem.regimes(new)).any(axis=0)
    low, high = estimator.predict_interval(new[is_near], 0.9)
    return outcome._replace(
        coverage=np.mean((low <= truth[is_near]) & (truth[is_near] <= high))
    )


def steps(name: str, seed: int, peer: str | None = None) -> Outcome:
    x, new = np.split(np.random.default_rng(seed).random((21_000, 3)), [1000])
    y, truth = STEPS[name](x), STEPS[name](new)
    if not peer:
        return fitted(x, y, new, truth)[0]
    from regressors import run_peer

    return Outcome(relative_error(run_peer(peer, x, y, new).mean, truth))


def process_on_sobol(name: str, seed: int) -> Outcome:
    """Of two kernels, the one that does better on the probes."""
    from regime_problems import PROBLEMS
    from regressors import run_peer

    problem = PROBLEMS[name]
    x, new = problem.design(seed), problem.probes()
    means = (
        run_peer(peer, x, problem(x), new).mean for peer in ("gp-rbf", "gp-matern")
    )
    return Outcome(min(relative_error(mean, problem(new)) for mean in means))


class Runner(NamedTuple):
    """Each runs ``(job, name, ...)`` for every seed, and gives the outcomes."""

    ours: Job
    earlier: Job
    peer: Job


def jump_campaigns(run: Runner, groups: dict[str, list[str]]) -> str:
    def figures(name: str) -> list[float]:
        found, given = run.ours(campaign, name), run.ours(campaign, name, True)
        before, error = _mean(run.earlier(campaign, name).error), _mean(found.error)
        process = _mean(run.peer(process_on_sobol, name).error)
        gains = before / error, before / found.error.max(), before / _mean(given.error)
        return [error, *gains, process / error, _mean(found.estimate / found.error)]

    header = "Error", "Baseline / ours", "In our worst seed", "With regimes named"
    return _table([*header, "GP on Sobol / ours", "Estimate / error"], groups, figures)


def smooth_campaigns(run: Runner, groups: dict[str, list[str]]) -> str:
    def figures(name: str) -> list[float]:
        found, sobol = (
            run.ours(campaign, name),
            _mean(run.ours(fixed_design, name).error),
        )
        before, error = _mean(run.earlier(campaign, name).error), _mean(found.error)
        return [error, before / error, sobol / error, _mean(found.estimate) / error]

    header = ["Error", "Baseline / ours", "Sobol design / ours", "Estimate / error"]
    return _table(header, groups, figures)


def jump_designs(run: Runner, groups: dict[str, list[str]]) -> str:
    def figures(name: str) -> list[float]:
        found, before = run.ours(fixed_design, name), run.earlier(fixed_design, name)
        gain, coverages = (
            _mean(before.error / found.error),
            (found.coverage, before.coverage),
        )
        return [_mean(found.error), gain, *np.mean(coverages, axis=1)]

    header = [
        "Error",
        "Baseline / ours",
        "Coverage near the boundary",
        "The baseline's",
    ]
    return _table(header, groups, figures)


def piecewise_constants(run: Runner, groups: dict[str, list[str]]) -> str:
    def figures(name: str) -> list[float]:
        error = _mean(run.ours(steps, name).error)
        others = run.earlier(steps, name), run.peer(steps, name, "boosting")
        return [error, *(_mean(other.error) / error for other in others)]

    return _table(["Error", "Baseline / ours", "Boosting / ours"], groups, figures)


def cost_of_looking(run: Runner, groups: dict[str, list[str]]) -> str:
    splits: list[bool] = []

    def figures(name: str) -> list[float]:
        ratios = []
        for noise in 0.0, 0.05:
            free = run.ours(fixed_design, name, noise)
            whole = run.ours(partial(fixed_design, n_regimes=1), name, noise)
            ratios += [
                _mean(free.error / whole.error),
                free.seconds.sum() / whole.seconds.sum(),
            ]
            splits.extend(free.is_split)
        return ratios

    header = ["Error / that of `n_regimes=1`", "Time", "With 5% noise: error", "Time"]
    text = _table(header, groups, figures)
    return f"{text}\n\nOf these {len(splits)} fits, {sum(splits):.0f} were split."


def run(
    quick: bool = False, cache: Path | None = None, baseline: Path | None = None
) -> str:
    from regime_problems import DEVELOPMENT, HELD_OUT, SMOOTH

    def group(title: str, names: Any) -> dict[str, list[str]]:
        return {title: list(names)[: 1 if quick else None]}

    jumps = group("Development", DEVELOPMENT) | group("Held out", HELD_OUT)
    smooth, seeds = group("No jump", SMOOTH), range(1 if quick else 3)
    with ExitStack() as pools:
        here = pools.enter_context(release_pool(None))
        there = pools.enter_context(release_pool(baseline)) if baseline else None

        def over_seeds(
            release: Path | None, job: Job, name: str, *more: Any
        ) -> Outcome:
            pool = there if release and there else here
            found = [pool.submit(job, name, seed, *more).result() for seed in seeds]
            return Outcome(*np.transpose(found))

        def remembered(release: Path | None) -> Job:
            def rows(job: str, name: str, more: Any, _: Any) -> Any:
                return tuple(over_seeds(release, globals()[job], name, *more))

            cached = Memory(cache, verbose=0).cache(rows)
            return lambda job, name, *more: Outcome(
                *cached(job.__name__, name, more, (release, seeds))
            )

        def missing(*_: Any) -> Outcome:
            return Outcome(*np.full((5, len(seeds)), np.nan))

        earlier = remembered(baseline) if baseline else missing
        runner = Runner(partial(over_seeds, None), earlier, remembered(None))
        tables = [
            jump_campaigns(runner, jumps),
            smooth_campaigns(runner, smooth),
            jump_designs(runner, jumps),
            piecewise_constants(runner, group("Piecewise constant", STEPS)),
            cost_of_looking(runner, smooth),
        ]
    return "\n\n".join(tables)


def _table(
    header: list[str],
    groups: dict[str, list[str]],
    figures: Callable[[str], list[float]],
) -> str:
    found = {title: {n: figures(n) for n in names} for title, names in groups.items()}
    return summary(header, found)


def _mean(values: Array) -> float:
    return float(np.exp(np.mean(np.log(values))))
