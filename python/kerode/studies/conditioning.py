"""Figure 3.3: the conditioning of the shooting Jacobian and of the kernel matrix."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kerode import datasets
from kerode.diagnostics import jacobian_condition, kernel_condition
from kerode.kernels import Gaussian
from kerode.model.heads import Polynomial
from kerode.problems import ControlProblem
from kerode.solvers.driver import solve
from kerode.solvers.result import Iterate
from kerode.studies.base import (
    Claim,
    Findings,
    Jobs,
    Setting,
    Study,
    draw_curves,
    listing,
    panels,
)


def _jacobian(gamma: float, n_layers: int, n_samples: int) -> pd.DataFrame:
    problem = Setting("arctan", 1, "V¹", 10).control(gamma, n_layers)
    iterates: list[Iterate] = []
    last = solve(problem, "tp", callback=iterates.append).n_iter
    sampled = np.unique(np.linspace(0, last, n_samples).astype(int))
    conditions = [jacobian_condition(problem, iterates[k].model) for k in sampled]
    return pd.DataFrame({"γ": gamma, "iteration": sampled, "condition": conditions})


def _kernel(m: int, n_layers: int) -> pd.DataFrame:
    x = datasets.halton(20, 1)
    problem = ControlProblem(
        x, datasets.arctan(x), kernel=Gaussian(5.0), head=Polynomial(m - 1),
        gamma=1e-4, n_layers=n_layers,
    )  # fmt: skip
    model = solve(problem, "newton").model
    centers = np.array([layer.stages[0].centers[:, 0] for layer in model.flow.layers])
    return pd.DataFrame(
        {
            "m": m,
            "time": model.flow.times[:-1],
            "condition": kernel_condition(model),
            "least_gap": np.diff(np.sort(centers)).min(axis=1),
        }
    )


def _jobs(quick: bool) -> Jobs:
    n_layers, jobs = 4 if quick else 25, Jobs()
    for gamma in [1e-1, 1e-2] if quick else [1e-2, 1e-3, 1e-4, 1e-5]:
        jobs["jacobian", gamma] = partial(
            _jacobian, gamma, n_layers, 3 if quick else 12
        )
    for m in [2, 11] if quick else [2, 4, 6, 11]:
        jobs["kernel", m] = partial(_kernel, m, n_layers)
    return jobs


def _conclude(outcomes: dict[Any, pd.DataFrame]) -> Findings:
    jacobians, kernels = (
        pd.concat(table for key, table in outcomes.items() if key[0] == kind)
        for kind in ("jacobian", "kernel")
    )
    figure, [[left, middle, right]] = panels(1, 3)
    draw_curves(left, jacobians, "iteration", "condition", "γ")
    draw_curves(middle, kernels, "time", "condition", "m")
    draw_curves(right, kernels, "time", "least_gap", "m")
    left.set_title("Jacobian of TP")
    middle.set_title("kernel matrix")
    right.set_title("closest pair of particles")

    final = jacobians.groupby("γ", sort=False).condition.last()
    by_size = kernels.groupby("m").last()
    claims = [
        Claim(
            "Fig. 3.3",
            "TP's Jacobian is worse conditioned as γ falls.",
            f"at the solution: {listing(final.rename('γ = {:g}:'.format))}",
            final.is_monotonic_increasing,
        ),
        Claim(
            "Fig. 3.3",
            "The smaller the head, the more the particles crowd, which ruins K.",
            "least gap in the last layer: "
            f"{listing(by_size.least_gap.rename('m = {}:'.format))}; K's condition "
            f"number is {kernels.condition.iloc[0]:.0e} at the start",
            by_size.least_gap.is_monotonic_increasing,
        ),
    ]
    tables = {"conditioning-jacobian": jacobians, "conditioning-kernel": kernels}
    return Findings(claims, tables, {"conditioning": figure})


STUDY = Study(
    "Conditioning (Figure 3.3)",
    "The Jacobian is that of Table 3.1's problem. K is taken at the optimum for N = 20 "
    "and heads of m functions. A condition number near 1e16 is only rounding, so the "
    "second claim is judged on its cause, the gap between particles.",
    _jobs,
    _conclude,
)
