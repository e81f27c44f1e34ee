"""The rates of the Bregman flows on a convex case, and a race with other solvers."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from kerode import datasets
from kerode._base.checks import Array
from kerode.kernels import Gaussian
from kerode.model.heads import PaddedReadout
from kerode.plots import fitted_order
from kerode.problems import Problem
from kerode.solvers import BregmanAcceleration, RiemannianGradient, Solver
from kerode.solvers.driver import solve
from kerode.solvers.linesearch import Backtracking
from kerode.studies import rivals
from kerode.studies.base import Claim, Findings, Jobs, Study, panels

_PAPER = "Wibisono et al."
_X, _KERNEL, _MODES = datasets.halton(40, 1), Gaussian(5.0), 16
# So small a target hardly moves the particles, which leaves the loss quadratic in u.
_SIZE = 1e-6
_STEPS = {2: 1.0, 3: _SIZE}  # ε, which at order 3 has the units of u.
_POWERS = {2: "²", 3: "³"}
_RIVALS: dict[str, Solver | str] = {
    "momentum": "momentum",
    "order 2": BregmanAcceleration(order=2),
    "order 3": BregmanAcceleration(order=3),
    "rdn": "rdn",
}


def _modes() -> tuple[Array, Array]:
    """The Hessian's largest eigenvalues, and the values of its unit fields at x."""
    centering = np.eye(len(_X)) - 1 / len(_X)  # The head fits the constant.
    values, vectors = np.linalg.eigh(centering @ _KERNEL.gram(_X) @ centering)
    values, vectors = values[-_MODES:], vectors[:, -_MODES:]
    return values / len(_X), vectors * np.sqrt(values)


def _convex(order: int | None, n_iter: int) -> Array:
    """The minimiser has an equal part in each mode, which is the hardest case."""
    y = _SIZE * _modes()[1].sum(axis=1) / np.sqrt(_MODES)
    problem = Problem(_X, y, kernel=_KERNEL, head=PaddedReadout(), pad=1)
    solver: Solver = RiemannianGradient()
    if order is not None:
        search = Backtracking(first_step=_STEPS[order])
        solver = BregmanAcceleration(
            order=order, restart=False, adaptive=False, line_search=search
        )
    history = solve(problem, solver, max_iter=n_iter, tol=0).history
    return np.array([record.objective for record in history[1:]]) / _SIZE**2


def _naive(p: int, n_iter: int) -> Array:
    """Euler's method on the same flow and problem, with no Taylor step."""
    curvatures, best = _modes()[0], _MODES**-0.5
    x, pull, losses = np.zeros(_MODES), np.zeros(_MODES), []
    for k in range(p, n_iter + p):
        pull -= (k / p) ** (p - 1) * curvatures * (x - best)
        z = pull if p == 2 else pull / np.sqrt(2 * np.linalg.norm(pull))
        x += p / k * (z - x)
        losses.append(curvatures @ (x - best) ** 2 / 2)
    return np.array(losses)


def _jobs(quick: bool) -> Jobs:
    n_iter = 30 if quick else 500
    jobs: Jobs = {("convex", "rgd"): partial(_convex, None, n_iter)}
    for p in _STEPS:
        jobs["convex", f"order {p}"] = partial(_convex, p, n_iter)
        jobs["convex", f"naive {p}"] = partial(_naive, p, n_iter)
    return jobs | rivals.jobs(_RIVALS, quick, max_iter=100)


def _rate_claims(losses: pd.DataFrame) -> list[Claim]:
    late = losses.iloc[len(losses) // 20 :]
    orders = {name: fitted_order(late.index, late[name]) for name in late}
    claims = []
    for p in _STEPS:
        name = f"order {p}"
        share = (losses[name] / losses[f"bound {p}"]).max()
        claims.append(
            Claim(
                _PAPER,
                f"On a convex loss, order {p} converges as O(1/k{_POWERS[p]}).",
                f"fitted order {orders[name]:.2f} (`rgd`: {orders['rgd']:.2f}); at "
                f"most {share:.2f} of the theorem's bound",
                share <= 1 and orders[name] < 0.25 - p,
            )
        )
    for p in _STEPS:
        share = (losses[f"naive {p}"] / losses[f"bound {p}"]).max()
        claims.append(
            Claim(
                _PAPER if p == 3 else "Ours",
                f"Euler's method on the flow of order {p} is unstable.",
                f"fitted order {orders[f'naive {p}']:.2f}; up to {share:.2g} times "
                "the bound",
                share > 10,
            )
        )
    return claims


def _conclude(outcomes: dict[Any, Any]) -> Findings:
    losses = pd.DataFrame(
        {
            name: pd.Series(curve)
            for (case, name), curve in outcomes.items()
            if case == "convex"
        }
    )
    losses.index = pd.RangeIndex(1, len(losses) + 1, name="iteration")
    figure, [axes] = panels(1, 2)
    for p, ax in zip(_STEPS, axes, strict=True):
        # h(u*) / ε (k / p)^p, where ‖u*‖ and ε are 1 in units of the target's size.
        losses[f"bound {p}"] = 2 ** (p - 2) / p * (p / losses.index.to_numpy()) ** p
        for name in "rgd", f"naive {p}", f"order {p}":
            ax.loglog(losses[name], label=name)
        ax.loglog(losses[f"bound {p}"], "k--", label="bound")
        ax.set(xlabel="iteration", ylabel="loss", title=f"p = {p}")
        ax.legend(fontsize="small")

    table = rivals.table(outcomes)
    claims = _rate_claims(losses) + [
        rivals.claim(
            f"On warps too, {ours} trains further than `{other}` at equal depth.",
            table, "train_error", ours, other,
        )
        for ours, other in [("order 2", "momentum"), ("order 3", "rdn")]
    ]  # fmt: skip
    tables = {"bregman-rates": losses.reset_index(), "bregman-rivals": table}
    return Findings(claims, tables, {"bregman": figure})


STUDY = Study(
    "Accelerated flows of order 2 and 3",
    "This study is not in the thesis; the claims are those of Wibisono, Wilson and "
    "Jordan (2016). The convex case is a padded flow with a target so small that the "
    "loss is quadratic, run with a fixed step and no restarts. The comparison gives "
    "each solver its defaults, 100 layers, 200 points in 2-D and r = 5.",
    _jobs,
    _conclude,
)
