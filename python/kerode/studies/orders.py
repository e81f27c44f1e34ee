"""Figures 3.14, 3.15 and 3.19: errors against the number of points (Table 3.3)."""

from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from sklearn.kernel_ridge import KernelRidge

from kerode._base.checks import Array
from kerode.plots import convergence
from kerode.solvers.driver import solve
from kerode.studies.base import Findings, Jobs, Setting, Study, panels
from kerode.studies.order_claims import judge

_SIZES = {
    ("arctan", 1, "V¹"): [5, 10, 20, 40, 80, 160],
    ("arctan", 2, "V¹"): [25, 50, 100, 200, 400],
    ("arctan", 1, "V²"): [15, 20, 40, 80, 160],
    ("arctan", 2, "V²"): [25, 50, 100, 200, 400],
    ("bell", 1, "degree 10"): [15, 20, 40, 80, 160],
    ("bell", 2, "degree 10"): [100, 140, 200, 280, 400],
}
_FIGURES = {"V¹": "3.14", "V²": "3.15", "degree 10": "3.19"}
_METHODS = "polynomial", "ridge", "rgd", "momentum", "rdn", "control"


def _kernel_ridge(setting: Setting, validation: Array) -> KernelRidge:
    """The best on the grid (3.50), or on (3.54), which keeps the bell out of reach."""
    rates = [0.1, 0.5, 1, 5] + ([] if setting.target == "bell" else [10, 15])
    data = setting.labelled(setting.x)
    models = (  # (1.82) takes the mean of the squares, and scikit-learn their sum.
        KernelRidge(alpha=setting.n * gamma, kernel="rbf", gamma=rate).fit(*data)
        for gamma, rate in product(np.logspace(-5, 0, 6), rates)
    )
    return min(models, key=lambda model: setting.error(model, validation))


def _run(setting: Setting, method: str, max_iter: int | None) -> dict[str, Any]:
    validation = setting.validation_x
    if method == "ridge":
        model = _kernel_ridge(setting, validation)
    elif method == "polynomial":
        model = solve(setting.problem(), "rgd", max_iter=0).model  # The head alone.
    elif method == "control":
        problem = setting.control(1e-5, 10)
        model = solve(problem, "gauss-newton", max_iter=max_iter or 150).model
    else:
        wide = method == "rdn" and (setting.d == 2 or setting.target == "bell")
        layerwise = setting.problem(1.0 if wide else 5.0, validation)
        model = solve(layerwise, method, max_iter=max_iter).model
    return {
        **setting._asdict(),
        "method": method,
        "test_error": setting.error(model, setting.test_x),
        "train_error": setting.error(model, setting.x),
        "n_layers": getattr(model, "n_layers", 0),
        "least_determinant": setting.least_determinant(model)
        if method == "rdn"
        else np.nan,
    }


def _jobs(quick: bool) -> Jobs:
    return {
        (case, n, method): partial(
            _run, Setting(*case, n), method, 3 if quick else None
        )
        for case, sizes in _SIZES.items()
        for n in (sizes[:2] if quick else sizes)
        for method in _METHODS
        # The thesis drops the control problem after these cases.
        if method != "control" or case[2] == "V¹" or case == ("arctan", 1, "V²")
    }


def _conclude(outcomes: dict[Any, dict[str, Any]]) -> Findings:
    table, figures = pd.DataFrame(outcomes.values()), {}
    for head, name in _FIGURES.items():
        figures[f"orders-{name}"], axes = panels(2, 2, width=5.0)
        for (d, rows), pair in zip(
            table[table["head"] == head].groupby("d"), axes, strict=True
        ):
            for ax, kind in zip(pair, ["test", "train"], strict=True):
                errors = rows.pivot(index="n", columns="method", values=f"{kind}_error")
                curves = {m: errors[m] for m in _METHODS if m in errors}
                convergence(errors.index, curves, ax=ax)
                title = f"{rows.target.iloc[0]}, {head}, d = {d}"
                ax.set(title=title, ylabel=f"{kind} error")
    return Findings(judge(table), {"orders": table}, figures)


STUDY = Study(
    "Orders of convergence (Figures 3.14, 3.15 and 3.19)",
    "The settings are Table 3.3's, with at most 150 iterations of `gauss-newton` for "
    "the control problem. 200 uniform points choose the depth of the layer-by-layer "
    "models and the parameters of kernel ridge. The text gives no N, so each claim is "
    "judged on all our sizes, and again on every range of two or more. An order "
    "matches if it is within 0.5, and errors are geometric means. `momentum` is not in "
    "the thesis.",
    _jobs,
    _conclude,
)
