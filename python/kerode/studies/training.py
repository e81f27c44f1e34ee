"""Figure 3.2: the five algorithms on the problem of Table 3.1."""

from functools import partial
from typing import Any

import pandas as pd

from kerode.diagnostics import shooting_residual
from kerode.solvers import Solver
from kerode.solvers.control import TimeParallel, TimeParallelMultigrid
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
    no_fold,
    panels,
)

_LINEAR, _PRINTED, _RICH = _SETTINGS = [
    Setting("arctan", 1, head, n) for head, n in [("V¹", 10), ("V²", 10), ("V²", 20)]
]
_AS_PRINTED: dict[str, Solver] = {
    "printed tp": TimeParallel(damping=0.5, safeguard=False),
    "printed tpmg": TimeParallelMultigrid(n_coarse=5, safeguard=False),
}
_ITERATIONS = dict.fromkeys(["pgd", "tp", "tpmg", *_AS_PRINTED], 500)
_ITERATIONS |= {"rgd": 1000, "rdn": 100}


def _layerwise(setting: Setting, name: str, max_iter: int) -> pd.DataFrame:
    last: list[Iterate] = []
    problem = setting.problem(validation=setting.test_x)
    result = solve(problem, name, max_iter=max_iter, callback=last.append)
    least = setting.least_determinant(last[-1].model)
    # §3.1.4 and §3.1.5 choose the depth on validation points.
    held_out = setting.problem(validation=setting.validation_x)
    chosen = setting.error(
        solve(held_out, name, max_iter=max_iter).model, setting.test_x
    )
    curve = setting.learning_curve(result)
    return curve.assign(least_determinant=least, test_error_at_chosen_depth=chosen)


def _control(setting: Setting, name: str, max_iter: int) -> pd.DataFrame:
    problem = setting.control(1e-4, 25)
    rows: list[dict[str, float]] = []
    points = {"train_error": problem.x, "test_error": setting.test_x}

    def measure(iterate: Iterate) -> None:
        model, residual = iterate.model, iterate.residual
        if name == "pgd":  # Its own residual is on another scale than the thesis's.
            residual = shooting_residual(problem, model)
        errors = {key: setting.error(model, x) for key, x in points.items()}
        rows.append({"iteration": len(rows), "residual": residual, **errors})

    solver = _AS_PRINTED.get(name, name)
    result = solve(problem, solver, max_iter=max_iter, callback=measure)
    return pd.DataFrame(rows).assign(seconds=[r.seconds for r in result.history])


def _jobs(quick: bool) -> Jobs:
    return {
        (setting, name): partial(
            _layerwise if name in ("rgd", "rdn") else _control,
            setting,
            name,
            5 if quick else count,
        )
        for setting in _SETTINGS
        for name, count in _ITERATIONS.items()
    }


def _conclude(curves: dict[Any, pd.DataFrame]) -> Findings:
    tables = {
        s: pd.concat(
            curves[s, name].assign(solver=name, head=s.head, n=s.n)
            for name in _ITERATIONS
        )
        for s in _SETTINGS
    }
    figure, axes = panels(2, 3)
    for setting, row in zip([_LINEAR, _RICH], axes, strict=True):
        for ax, y in zip(row, ["residual", "train_error", "test_error"], strict=True):
            draw_curves(ax, tables[setting], "iteration", y, "solver")
            ax.set(title=f"{setting.head}, N = {setting.n}", xscale="symlog", xlim=0)
            ax.get_legend().remove()
    figure.legend(handles=axes[0, 0].lines, loc="outside upper center", ncols=7)

    linear, printed, rich = (t.groupby("solver").last() for t in tables.values())
    chosen, chosen_rich = (
        t.test_error_at_chosen_depth[["rgd", "rdn"]] for t in (linear, rich)
    )

    def vanishes(name: str) -> Claim:
        runs = linear.loc[[f"printed {name}", name]]
        return Claim(
            "Fig. 3.2",
            f"With V¹, the residual of {name.upper()} goes to zero.",
            "; ".join(
                f"{label} {run.residual:.0e} after {run.iteration} iterations"
                for label, run in runs.iterrows()
            ),
            runs.residual.iloc[0] < 1e-5,
        )

    claims = [
        Claim(
            "Fig. 3.2",
            "With V¹, PGD's residual is still near 0.1 after 500 iterations.",
            f"{linear.residual['pgd']:.2f}",
            0.03 < linear.residual["pgd"] < 0.3,
        ),
        vanishes("tp"),
        vanishes("tpmg"),
        Claim(
            "Fig. 3.2",
            "With V¹, RDN trains further than RGD and generalises better.",
            f"train: {listing(linear.train_error[['rgd', 'rdn']])}; "
            f"test: {listing(chosen)}; RDN's last iterate "
            f"{linear.test_error['rdn']:.1e}",
            linear.train_error.rdn < linear.train_error.rgd and chosen.rdn < chosen.rgd,
        ),
        Claim(
            "Table 3.1",
            "The solvers also train with V² on N = 10 points.",
            "11 functions interpolate 10 points: the train error starts at "
            f"{curves[_PRINTED, 'rgd'].train_error[0]:.0e}, and the best test error of "
            f"any solver is {printed.test_error.min():.1e}",
            printed.test_error.min() < 0.9 * curves[_PRINTED, "rgd"].test_error[0],
        ),
        Claim(
            "Fig. 3.2",
            "With V² (here N = 20), unpenalised RDN tests better than the control "
            "problem.",
            f"tp {rich.test_error['tp']:.1e}, {listing(chosen_rich)}; RDN's last "
            f"iterate {rich.test_error['rdn']:.1e}",
            chosen_rich.rdn < rich.test_error["tp"],
        ),
        no_fold("Fig. 3.2", [curves[s, "rdn"].least_determinant[0] for s in _SETTINGS]),
    ]
    table = pd.concat(tables.values())
    return Findings(claims, {"training": table}, {"training": figure})


STUDY = Study(
    "Training (Figure 3.2)",
    "arctan(10x) with r = 5, and γ = 1e-4 and L = 25 for the control problem. `tp` and "
    "`tpmg` run with and without their safeguards, and are judged without. 200 "
    "uniform points choose the depth of `rgd` and `rdn`, as §3.1.4 and §3.1.5 propose.",
    _jobs,
    _conclude,
)
