"""What a new user can expect: default fits and campaigns that guided nothing."""

from pathlib import Path

import numpy as np
import pandas as pd

from kerode import Campaign, KerODERegressor
from kerode.datasets import Dataset
from measure import one_cpu, table
from physics import unseen
from physics.simulator import Simulator
from scoring import Runner, geometric_mean, peer_runner

NOISE = 0.05  # Of the targets' std.


def campaign(source: Simulator, seed: int) -> KerODERegressor:
    """In twenty batches, told nothing of the regimes."""
    made = Campaign(source.bounds, random_state=seed)
    for _ in range(20):
        asked = made.ask(source.n_train // 20)
        made.tell(asked, source.solve(*asked.to_numpy().T))
    return made.surrogate


def figures(
    source: Simulator, case: Dataset, seed: int, peer: Runner, jumps: bool
) -> list[float]:
    """The peer's error, its ratio to our fit's and our campaign's, and our coverage."""
    rng, noise = np.random.default_rng(seed), (not jumps) * NOISE * case.y.std()
    y, observed = (v + rng.normal(0, noise, len(v)) for v in (case.y, case.y_test))
    x, new = (pd.DataFrame(v, columns=[*source.bounds]) for v in (case.x, case.x_test))

    def error(mean: np.ndarray) -> float:
        return np.sqrt(np.mean((mean.ravel() - case.y_test) ** 2)) / case.y_test.std()

    theirs = min(
        error(peer(name, case.x, y, case.x_test).mean)
        for name in ("gp-rbf", "gp-matern")
    )
    fitted = KerODERegressor().fit(x, y)
    low, high = fitted.predict_interval(new, 0.9)
    chosen = error(campaign(source, seed).predict(new)) if jumps else np.nan
    covered = np.mean((low <= observed) & (observed <= high))
    return [theirs, theirs / error(fitted.predict(new)), theirs / chosen, covered]


def run(quick: bool = False, cache: Path | None = None) -> str:
    peer, rows = peer_runner(cache), []
    for title, group in {"Jumps": unseen.JUMPING, "Noisy": unseen.SMOOTH}.items():
        means = []
        for source in group[: 1 if quick else None]:
            (cases,) = source.designs(1 if quick else 3, n_test=8000).values()
            with one_cpu():
                found = [
                    figures(source, case, seed, peer, group is unseen.JUMPING)
                    for seed, case in enumerate(cases)
                ]
            means.append([geometric_mean(column) for column in np.transpose(found)])
            size = f"{source.n_train}×{len(source.bounds)}"
            rows.append([source.solve.__name__, size, *_cells(means[-1])])
        overall = _cells([geometric_mean(column) for column in np.transpose(means)])
        rows.append([cell and f"**{cell}**" for cell in (title, "", *overall)])
    header = "Peer's error", "Over our fit's", "Over our campaign's", "Fit's coverage"
    return table(["Simulator", "Runs×inputs", *header], rows)


def _cells(values: list[float]) -> list[str]:
    styles = ".2g", ".2f", ".1f", ".0%"
    return [
        "" if np.isnan(value) else format(value, style)
        for value, style in zip(values, styles, strict=True)
    ]
