"""Figures 3.7 to 3.13, 3.17 and 3.18: what the flows look like (Table 3.2)."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kerode import plots
from kerode._base.checks import Array
from kerode.model import Model
from kerode.solvers.driver import solve
from kerode.solvers.riemannian import RiemannianNewton
from kerode.studies.base import (
    Claim,
    Findings,
    Jobs,
    Setting,
    Study,
    listing,
    no_fold,
    panels,
    unless_open,
)

_RUNS = {
    "3.7": ("control", Setting("arctan", 1, "V¹", 10)),
    "3.7-rich": ("control", Setting("arctan", 1, "V²", 20)),
    "3.8": ("control", Setting("arctan", 2, "V¹", 100)),
    "3.9": ("control", Setting("arctan", 2, "V²", 100)),
    "3.10": ("rgd", Setting("arctan", 2, "V¹", 100)),
    "3.11": ("rdn", Setting("arctan", 2, "V¹", 100)),
    "3.12": ("rgd", Setting("arctan", 2, "V²", 100)),
    "3.13": ("rdn", Setting("arctan", 2, "V²", 100)),
    "3.17": ("rgd", Setting("bell", 2, "degree 10", 200)),
    "3.18": ("rdn", Setting("bell", 2, "degree 10", 200)),
}
_DAMPINGS = (
    1.0,
    10.0,
    30.0,
    100.0,
)  # The text does not give ω₀. Our default comes first.


def _run(method: str, setting: Setting, max_iter: int | None) -> tuple[Model, Any]:
    if method == "control":
        problem = setting.control(*((1e-5, 15) if setting.d == 1 else (1e-6, 6)))
        model = solve(problem, "gauss-newton", max_iter=max_iter).model
    else:
        rate = 1.0 if (method, setting.target) == ("rdn", "bell") else 5.0
        model = solve(setting.problem(rate), method, max_iter=max_iter).model
    x, z = setting.x, model.warp(setting.x)
    travel = _travel(model, x).sum(axis=0)
    place = (z[:, -1] - z[:, -1].min()) / np.ptp(z[:, -1])
    return model, {
        "method": method,
        **setting._asdict(),
        "test_error": setting.error(model, setting.test_x),
        "displacement": np.sqrt(np.mean((z - x) ** 2)),
        "sideways_share": travel[:-1].sum() / travel.sum(),
        "share_near_ends": np.mean(np.abs(place - 0.5) > 0.4),
        "least_determinant": setting.least_determinant(model),
    }


def _travel(model: Model, x: Array) -> Array:
    """How far each layer moves the particles along each axis, (L, d)."""
    path = [*(layer.stages[0].centers for layer in model.flow.layers), model.warp(x)]
    return np.abs(np.diff(path, axis=0)).sum(axis=1)


def _early_drift(damping: float, max_iter: int | None) -> float:
    """RDN's share of the travel along x₁ with V², up to t = 0.8."""
    setting = _RUNS["3.13"][1]
    solver = RiemannianNewton(damping=damping)
    model = solve(setting.problem(), solver, max_iter=max_iter).model
    travel = _travel(model, setting.x)[: round(0.8 * model.n_layers)]
    return float(travel[:, 0].sum() / travel.sum())


def _jobs(quick: bool) -> Jobs:
    max_iter = 3 if quick else None
    jobs: Jobs = {name: partial(_run, *run, max_iter) for name, run in _RUNS.items()}
    return jobs | {each: partial(_early_drift, each, max_iter) for each in _DAMPINGS}


def _draw(name: str, model: Model) -> Any:
    method, setting = _RUNS[name]
    if setting.d == 1:
        figure, [axes] = panels(1, 3)
        pictures = plots.trajectories, plots.warp, plots.density
        for draw, ax in zip(pictures, axes, strict=True):
            draw(model, setting.x, ax=ax)
    else:
        figure, axes = panels(2, 4, width=3.3)
        plots.over_time(model, setting.x, axes=axes)
    figure.suptitle(f"{setting.target}, {setting.head}, N = {setting.n}: {method}")
    return figure


def _conclude(outcomes: dict[Any, Any]) -> Findings:
    drifts = {f"ω₀ = {each:g}:": outcomes[each] for each in _DAMPINGS}
    still = [drift < 0.05 for drift in drifts.values()]
    outcomes = {name: outcomes[name] for name in _RUNS}
    table = pd.DataFrame({"figure": name, **row} for name, (_, row) in outcomes.items())
    by_figure = table.set_index("figure")
    moved, sideways = by_figure.displacement, by_figure.sideways_share
    crowded, error = by_figure.share_near_ends["3.7"], by_figure.test_error
    linear = {_RUNS[name][0]: sideways[name] for name in ("3.8", "3.10", "3.11")}
    claims = [
        Claim(
            "Fig. 3.7",
            "With V¹ the flow gathers the particles at the two ends.",
            f"{crowded:.0%} finish in the outer tenths of their range",
            crowded > 0.5,
        ),
        Claim(
            "Fig. 3.7",
            "With V² (here N = 20) the warp stays nearer to the identity.",
            f"RMS displacement: V¹ {moved['3.7']:.3f}, V² {moved['3.7-rich']:.3f}",
            moved["3.7-rich"] < moved["3.7"],
        ),
        Claim(
            "Figs. 3.8, 3.10, 3.11",
            "With V¹ the control problem also moves x₁; RGD and RDN do not.",
            f"share of the travel along x₁: {listing(linear, '.1%')}",
            linear["control"] > 0.05 > max(linear["rgd"], linear["rdn"]),
        ),
        Claim(
            "Figs. 3.12, 3.13",
            "With V², RGD hardly moves x₁, nor does RDN until near t = 1.",
            f"rgd {sideways['3.12']:.1%}; rdn up to t = 0.8, at "
            f"{listing(drifts, '.1%')}",
            sideways["3.12"] < 0.05 and unless_open(still[0], still),
        ),
        Claim(
            "Figs. 3.17, 3.18",
            "On the bell, 100 layers of RDN are accurate and 1,000 of RGD are not.",
            f"test error: rgd {error['3.17']:.1e}, rdn {error['3.18']:.1e}",
            error["3.18"] < 0.02 and error["3.17"] > 0.1,
        ),
        no_fold(
            "Figs. 3.11, 3.13, 3.18", table.least_determinant[table.method == "rdn"]
        ),
    ]
    figures = {f"warps-{name}": _draw(name, m) for name, (m, _) in outcomes.items()}
    return Findings(claims, {"warps": table}, figures)


STUDY = Study(
    "Warps (Figures 3.7 to 3.13, 3.17 and 3.18)",
    "The settings are Table 3.2's, with `gauss-newton` for the control problem. The "
    "thesis gives no N for the bell; it is 200 here, with Figure 3.19's kernels.",
    _jobs,
    _conclude,
)
