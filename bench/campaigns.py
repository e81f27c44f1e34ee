"""Campaigns beside a fixed design and beside BoTorch's own loops."""

import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.stats import norm

import campaign_peers as peers
import campaign_problems as problems
from campaign_problems import Box
from kerode import Campaign, goals
from measure import duration, one_cpu, seconds_for, summary, table
from regressors import Array
from scoring import geometric_mean

RUNS, RUNS_TO_FAILURE = 80, 60
Cached = Callable[[Callable[..., float]], Callable[..., float]]


def campaign_on(box: Box, goal: Any, budget: int, batch: int, seed: int) -> Campaign:
    bounds = {f"x{i}": (0, 1) for i in range(box.dimension)}
    return Campaign(bounds, goal, random_state=seed).run(
        lambda **x: box(np.array([[*x.values()]]))[0], budget, batch, progress=False
    )


def predictor(campaign: Campaign) -> Callable[[Array], Array]:
    model = campaign.surrogate
    return lambda x: model.predict(pd.DataFrame(x, columns=model.feature_names_in_))


def accuracy_table(seeds: range, cached: Cached, quick: bool) -> str:
    groups = {"Development fronts": problems.DEVELOPMENT}
    if not quick:
        groups |= {"Other fronts": problems.HELD_OUT, "Smooth": problems.SMOOTH}

    def figures(name: str, box: Box) -> list[float]:
        ours = [campaign_on(box, None, RUNS, 4, seed) for seed in seeds]
        error = geometric_mean([peers.error_of(predictor(c), name) for c in ours])
        others = [
            [cached(peer)(name, RUNS, seed) for seed in seeds]
            for peer in (peers.fixed_design_error, peers.loop_error)
        ]
        others.append([c.error for c in ours])
        return [geometric_mean(each) / error for each in others]

    found = {
        group: {name: figures(name, box) for name, box in members.items()}
        for group, members in groups.items()
    }
    return summary(["GP on Sobol", "GP in BoTorch's loop", "Our own estimate"], found)


def reliability_table(seeds: range) -> str:
    """Both probabilities are sums over one fine grid, so no sampling error enters."""
    box = Box(problems.four_branches, (-6, -6), (6, 6))
    law, ticks = norm(0.5, 1 / 12), (np.arange(500) + 0.5) / 500
    grid = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    grid = grid + np.random.default_rng(0).uniform(-1e-3, 1e-3, grid.shape)
    mass = law.pdf(grid).prod(axis=1) / len(grid)
    truth, rows = mass @ (box(grid) < 0), []
    for label, laws in {"Given": {"x0": law, "x1": law}, "Not given": {}}.items():
        goal = goals.Threshold(0, inputs=laws)
        ours = [campaign_on(box, goal, RUNS_TO_FAILURE, 4, seed) for seed in seeds]
        misses = [mass @ (predictor(c)(grid) < 0) / truth - 1 for c in ours]
        rows.append([label, ", ".join(f"{miss:+.1%}" for miss in misses)])
    return table(["The inputs' distribution", f"Error in {truth:.3g}, by seed"], rows)


def cost_table(seeds: range) -> str:
    box, rows = problems.SURFACES["wave"], []
    for goal, name, their_ask in [
        (goals.Accuracy(), "qNegIntegratedPosteriorVariance", peers.ask_for_accuracy),
        (goals.Accuracy(), "The same on 700 candidates", peers.ask_among_candidates),
        (goals.Minimize(), "qLogExpectedImprovement", peers.ask_for_minimum),
    ]:
        times = []
        for seed in seeds:
            campaign = campaign_on(box, goal, RUNS - 4, 4, seed)
            last = campaign.ask(4)
            campaign.tell(last, box(last.to_numpy()))
            x = campaign.runs[last.columns].to_numpy()
            jobs = partial(campaign.ask, 4), partial(their_ask, x, box(x), 4)
            times.append([seconds_for(job) for job in jobs])
        ours, theirs = np.median(times, axis=0)
        rows.append([name, duration(ours), duration(theirs), *_ratios([theirs / ours])])
    return table(["Refit and ask(4)", "kerode", "BoTorch", "BoTorch / ours"], rows)


def run(quick: bool = False, cache: Path | None = None) -> str:
    seeds, cached = range(1 if quick else 3), Memory(cache, verbose=0).cache
    with one_cpu(), warnings.catch_warnings(action="ignore"):
        tables = [accuracy_table(seeds, cached, quick)]
        if not quick:
            tables += [reliability_table(seeds)]
        return "\n\n".join([*tables, cost_table(seeds)])


def _ratios(values: Any) -> list[str]:
    return [f"{value:,.0f}" if value >= 100 else f"{value:.2g}" for value in values]
