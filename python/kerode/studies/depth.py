"""Figures 3.5 and 3.6: the discrete optimum as the number of layers grows."""

from functools import partial

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.diagnostics import squared_norms
from kerode.model import Model
from kerode.plots import convergence, fitted_order
from kerode.solvers.driver import solve
from kerode.studies.base import Claim, Findings, Jobs, Setting, Study, listing, panels

_SETTING = Setting("arctan", 1, "V¹", 10)


def _optimum(n_layers: int) -> tuple[Model, Array]:
    problem = _SETTING.control(1e-5, n_layers)
    model = solve(problem, "newton").model
    return model, squared_norms(problem, model)


def _jobs(quick: bool) -> Jobs:
    """Every depth divides the last, which stands for continuous time."""
    depths = [5, 10, 20] if quick else [10, 20, 25, 40, 50, 100, 200]
    return {n_layers: partial(_optimum, n_layers) for n_layers in depths}


def _field_error(model: Model, limit: Model) -> float:
    """∫ ‖v_t - v_t^∞‖² dt in the RKHS (3.49)."""
    squares = []
    for index, layer in enumerate(limit.flow.layers):
        fine = layer.stages[0]
        coarse = model.flow.layers[index * model.n_layers // limit.n_layers].stages[0]
        centers = np.vstack([coarse.centers, fine.centers])
        weights = np.vstack([coarse.weights, -fine.weights])
        motion = limit.flow.kernel.apply(centers, centers, weights)
        squares.append(np.vdot(weights, motion))
    return float(np.mean(squares))


def _conclude(optima: dict[int, tuple[Model, Array]]) -> Findings:
    *depths, finest = optima
    limit, x = optima[finest][0], _SETTING.test_x
    table = pd.DataFrame(
        {
            "n_layers": model.n_layers,
            "norm_range": np.ptp(norms),
            "map_error": np.mean((model.warp(x) - limit.warp(x)) ** 2),
            "field_error": _field_error(model, limit),
        }
        for model, norms in map(optima.__getitem__, depths)
    )
    norms = pd.concat(
        pd.DataFrame({"n_layers": n, "time": np.arange(n) / n, "squared_norm": values})
        for n, (_, values) in optima.items()
    )
    figure, [[left, right]] = panels(1, 2)
    for n in depths[0], depths[-1]:
        edges = np.linspace(0, 1, n + 1)
        left.stairs(optima[n][1], edges, baseline=None, label=f"L = {n}")
    left.set(xlabel="t", ylabel="squared RKHS norm of the velocity")
    left.legend()
    convergence(depths, {"map": table.map_error, "field": table.field_error}, ax=right)
    right.set(xlabel="L", ylabel=f"squared distance from L = {finest}")

    orders = {name: fitted_order(depths, table[name]) for name in table.columns[1:]}
    ranges = table.set_index("n_layers").norm_range.iloc[[0, -1]]
    claims = [
        Claim(
            "Fig. 3.5",
            "The velocity's squared norm is constant in time up to O(1/L).",
            f"range: {listing(ranges.rename('L = {}:'.format), '.3f')}; "
            f"order {orders['norm_range']:.2f}",
            orders["norm_range"] < -0.8,
        ),
        Claim(
            "Fig. 3.6",
            "The map and the field converge as L grows.",
            f"squared errors at L = {depths[-1]}: map {table.map_error.iloc[-1]:.1e}, "
            f"field {table.field_error.iloc[-1]:.1e}",
            max(orders["map_error"], orders["field_error"]) < -1,
        ),
        Claim(
            "Fig. 3.6",
            "The map converges at a faster rate than the field.",
            f"orders of the squared errors: map {orders['map_error']:.2f}, "
            f"field {orders['field_error']:.2f}",
            orders["map_error"] + 0.25 < orders["field_error"] < 0,
        ),
    ]
    return Findings(claims, {"depth": table, "depth-norms": norms}, {"depth": figure})


STUDY = Study(
    "Depth (Figures 3.5 and 3.6)",
    "arctan(10x) on N = 10 points with V¹ and γ = 1e-5, solved by `newton`.",
    _jobs,
    _conclude,
)
