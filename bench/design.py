"""Minima, trade-offs and a robust design, beside Optuna and BoTorch."""

import time
from pathlib import Path

import moocore
import numpy as np
import pandas as pd
from joblib import Memory
from scipy.optimize import minimize
from scipy.special import ndtr
from scipy.stats import qmc

import kerode
from design_peers import BUDGET, run_peer
from design_problems import GUIDING, JUDGING, TRADE_OFFS, Array, task
from measure import one_cpu, summary
from scoring import geometric_mean

PEERS = "Optuna", "BoTorch"
_SOLVED = 1e-8  # COCO's own final target.


def run_kerode(name: str, seed: int) -> tuple[Array, float]:
    d, objectives, reference, _ = task(name)
    outputs = [f"y{k}" for k in range(len(reference) or 1)]
    goal = kerode.goals.Pareto(outputs) if reference else kerode.goals.Minimize()
    bounds = {f"x{j}": (0, 1) for j in range(d)}
    start = time.process_time()
    campaign = kerode.Campaign(bounds, goal, random_state=seed, outputs=outputs)
    campaign.run(lambda **x: objectives(np.array([*x.values()])), BUDGET)
    return campaign.runs[outputs].dropna().to_numpy(), (
        time.process_time() - start
    ) / BUDGET


def gap(name: str, values: Array) -> float:
    """To the minimum, or to the whole front's hypervolume."""
    _, _, reference, best = task(name)
    if reference:
        return best - moocore.hypervolume(values, ref=reference)
    return max(values.min() - best, _SOLVED)


def robust_design() -> str:
    """Least a + b with a² b ≥ 20 and a + 2 b ≥ 8, under a normal scatter of both."""
    stds = np.array([0.1, 0.15])

    def true_yield(x: Array) -> float:
        u = np.linspace(-6, 6, 4001)
        a, weights = x[0] + stds[0] * u, np.exp(-(u**2) / 2)
        least = np.maximum(20 / a**2, (8 - a) / 2)
        return float(np.average(ndtr((x[1] - least) / stds[1]), weights=weights))

    wanted = {"type": "ineq", "fun": lambda x: 100 * (true_yield(x) - 0.99)}
    best = minimize(
        np.sum, [3.3, 3.0], bounds=[(2.8, 6), (2, 6)], constraints=wanted
    ).fun
    x = pd.DataFrame(1 + 5 * qmc.Halton(2, rng=0).random(BUDGET), columns=["a", "b"])
    y = pd.DataFrame({"cost": x.a + x.b, "p": x.a**2 * x.b, "q": x.a + 2 * x.b})
    goal = kerode.goals.Minimize("cost", {"p": (20, None), "q": (8, None)})
    found = kerode.analysis.robust_design(
        kerode.KerODERegressor().fit(x, y),
        goal,
        dict.fromkeys("ab", (1, 6)),
        dict(zip("ab", stds, strict=True)),
    )
    design = np.array([*found.inputs.values()])
    return (
        f"The robust design for 99% truly yields {true_yield(design):.2%}, and its "
        f"objective differs from the best by {design.sum() / best - 1:+.2%}."
    )


def run(quick: bool = False, cache: Path | None = None) -> str:
    peer, seeds = Memory(cache, verbose=0).cache(run_peer), range(2 if quick else 5)
    groups = {"Guiding": GUIDING, "Judging": JUDGING, "Trade-offs": TRADE_OFFS}
    seconds = {name: [] for name in ("kerode", *PEERS)}

    def leads(name: str) -> Array:
        with one_cpu():
            found = {"kerode": [run_kerode(name, seed) for seed in seeds]}
            found |= {p: [peer(p, name, seed) for seed in seeds] for p in PEERS}
        for program, own in found.items():
            seconds[program] += [each for _, each in own]
        gaps = [
            geometric_mean([gap(name, v) for v, _ in own]) for own in found.values()
        ]
        return np.divide(gaps[1:], gaps[0])

    figures = {title: {n: leads(n) for n in names} for title, names in groups.items()}
    text = summary([f"{p} / kerode" for p in PEERS], figures)
    times = (
        geometric_mean(seconds["kerode"]) / geometric_mean(seconds[p]) for p in PEERS
    )
    return (
        f"{text}\n\nOver {len(seeds)} seeds. A choice takes "
        "{:.2f} times Optuna's time, and {:.2f} times BoTorch's. ".format(*times)
        + robust_design()
    )
