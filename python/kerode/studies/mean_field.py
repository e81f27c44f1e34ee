"""One layer of n moving units as n grows, in the mean-field and the lazy scaling."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from kerode import datasets
from kerode.kernels import Gaussian
from kerode.model.heads import PaddedReadout
from kerode.plots import fitted_order
from kerode.problems import Problem
from kerode.solvers import ParticleDescent, Solver
from kerode.solvers.driver import solve
from kerode.solvers.linesearch import Backtracking
from kerode.solvers.riemannian.particles import draw_units
from kerode.studies import rivals
from kerode.studies.base import Claim, Findings, Jobs, Study, listing, panels

_X, _GRID = datasets.halton(40, 1), datasets.midpoint_grid(200, 1)
_BINS = np.linspace(-1.5, 1.5, 31)
_SCALINGS = "mean-field", "lazy"
_RIVALS: dict[str, Solver | str] = {
    "mean-field": ParticleDescent(),
    "lazy": ParticleDescent(scaling="lazy"),
    "momentum": "momentum",
}


def _layer(scaling: Any, n: int, seed: int, n_steps: int) -> dict[str, Any]:
    y = datasets.arctan(_X)
    problem = Problem(_X, y, kernel=Gaussian(5.0), head=PaddedReadout(), pad=1)
    # A step too short ever to be halved gives every run the same span of time.
    solver = ParticleDescent(
        n_units=n, n_steps=n_steps, scaling=scaling, seed=seed, adaptive=False,
        line_search=Backtracking(first_step=0.2),
    )  # fmt: skip
    model = solve(problem, solver, max_iter=1).model
    before = draw_units(problem, problem.particles, n, np.random.default_rng(seed))
    centers = model.flow.layers[0].stages[0].centers
    return {
        "travel": np.linalg.norm(centers - before.centers) / np.sqrt(n),
        "predicted": model.predict(_GRID),
        "density": np.histogram(centers[:, 0], _BINS, density=True)[0],
    }


def _jobs(quick: bool) -> Jobs:
    sizes = [16, 64] if quick else [256, 1024, 4096, 16384]
    n_seeds, n_steps = (2, 5) if quick else (20, 100)
    runs = enumerate(product(_SCALINGS, sizes, range(n_seeds)))
    jobs: Jobs = {
        (scaling, n, seed): partial(_layer, scaling, n, seed, n_steps)
        for seed, (scaling, n, _) in runs
    }
    return jobs | rivals.jobs(_RIVALS, quick, max_iter=100)


def _fluctuation(predictions: pd.Series) -> float:
    """The standard deviation over seeds, as an RMS over the grid."""
    return float(np.sqrt(np.var(list(predictions), axis=0, ddof=1).mean()))


def _conclude(outcomes: dict[Any, dict[str, Any]]) -> Findings:
    runs = pd.DataFrame(
        {"scaling": key[0], "n": key[1], **row}
        for key, row in outcomes.items()
        if key[0] in _SCALINGS
    )
    table = runs.groupby(["scaling", "n"]).agg(
        travel=("travel", "mean"), fluctuation=("predicted", _fluctuation)
    )
    widest = runs[runs.n == runs.n.max()].set_index("scaling")
    figure, [[left, middle, right]] = panels(1, 3, width=3.4)
    orders: dict[str, dict[str, float]] = {"travel": {}, "fluctuation": {}}
    for scaling in _SCALINGS:
        for ax, column in zip((left, middle), orders, strict=True):
            values = table[column][scaling]
            orders[column][scaling] = fitted_order(values.index, values)
            ax.loglog(values, "o-", label=scaling)
        right.stairs(np.mean(list(widest.density[scaling]), axis=0), _BINS)
    left.set(xlabel="units n", ylabel="RMS travel of a center")
    left.legend(fontsize="small")
    middle.set(xlabel="units n", ylabel="standard deviation over seeds")
    right.set(xlabel="x", ylabel="density of the trained centers")

    travel, race = orders["travel"], rivals.table(outcomes)
    claims = [
        Claim(
            source,
            statement,
            f"travel {widest.travel[scaling].mean():.2g} at n = {runs.n.max():,}; "
            f"order {travel[scaling]:.2f}",
            abs(travel[scaling] - order) < 0.15,
        )
        for source, scaling, order, statement in [
            ("Mean field", "mean-field", 0, "With 1/n, centers move as far at any n."),
            ("Lazy limit", "lazy", -0.5, "With 1/√n, centers freeze as 1/√n."),
        ]
    ]
    claims += [
        Claim(
            "Both",
            "Predictions fluctuate about their limit by O(1/√n).",
            f"orders: {listing(orders['fluctuation'], '.2f')}",
            all(abs(order + 0.5) < 0.15 for order in orders["fluctuation"].values()),
        ),
        *(
            rivals.claim(
                f"At equal depth, mean-field layers test better than {name}.",
                race, "test_error", "mean-field", other,
            )
            for other, name in [("lazy", "lazy ones"), ("momentum", "`momentum`")]
        ),
    ]  # fmt: skip
    tables = {"particles": table.reset_index(), "particles-rivals": race}
    return Findings(claims, tables, {"particles": figure})


STUDY = Study(
    "Moving units: mean field and lazy",
    "This study is not in the thesis; the two scalings are those of Chizat, Oyallon "
    "and Bach (2019). One padded layer of `particles` fits arctan(10x) on 40 points "
    "with r = 5, in 100 steps of 0.2, for 20 seeds. An order is fitted over n, and "
    "matches if it is within 0.15. The comparison gives each solver its defaults, 100 "
    "layers, 200 points in 2-D and r = 5.",
    _jobs,
    _conclude,
)
