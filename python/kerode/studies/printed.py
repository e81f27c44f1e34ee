"""Why Algorithms 3.1.2 and 3.1.3 seldom converge as printed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import eigvals

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.model.heads import Identity
from kerode.problems import ControlProblem, initial_weights
from kerode.solvers.control import TimeParallel, TimeParallelMultigrid
from kerode.solvers.control.shooting import Shot
from kerode.solvers.driver import solve
from kerode.solvers.linesearch import Backtracking
from kerode.studies.base import Claim, Findings, Jobs, Setting, Study, listing

T = TypeVar("T")

_SIZES = [("V¹", 10), ("V¹", 20), ("V¹", 40), ("V²", 20), ("V²", 40)]
_CUTS = np.arange(0, 26, 5)  # Table 3.1's coarse grid.
_SOLVED = 1e-7  # The residual of a run that counts as converged.


class _FullSteps(Backtracking):
    def search(
        self, trial: Callable[[float], tuple[float, T]], **_: Any
    ) -> tuple[float, T]:
        return 1.0, trial(1.0)[1]


@dataclass(frozen=True)
class _Frozen(Identity):
    slope: float

    def fixed_slope(self, dimension: int, n_outputs: int) -> Array:
        return np.array([[self.slope]])


def _time_parallel(
    setting: Setting, gamma: float, damping: float, steps: str, max_iter: int
) -> dict[str, Any]:
    search = _FullSteps() if steps == "full steps" else Backtracking()
    solver = TimeParallel(damping=damping, line_search=search, safeguard=False)
    result = solve(setting.control(gamma, 10), solver, max_iter=max_iter)
    case = {"head": setting.head, "n": setting.n, "γ": gamma}
    outcome = {"n_iter": result.n_iter, "residual": result.residual}
    return case | {"steps": steps, "damping": damping} | outcome


def _multigrid(gamma: float, head: str, max_iter: int) -> dict[str, Any]:
    problem = Setting("arctan", 1, "V¹", 10).control(gamma, 25)
    if head == "frozen":  # At the coarse problem's, as in §3.2.1.
        model = solve(problem.with_times(problem.times[_CUTS]), "newton").model
        low, high = model.head.values(np.eye(2, 1, -1), model.coefficients[-1])[:, 0]
        problem = ControlProblem(
            problem.x, problem.y - low, kernel=problem.kernel, head=_Frozen(high - low),
            gamma=gamma, n_layers=25,
        )  # fmt: skip
    optimum = initial_weights(problem, solve(problem, "newton").model)
    fine = Shot.along(problem, problem.sweep(optimum))
    coarse = Shot(
        problem.with_times(problem.times[_CUTS]), fine.z[_CUTS], fine.b[_CUTS]
    )
    # The Jacobian of (3.27) is the fine one with the inner nodes eliminated.
    spectrum = eigvals(_inverse(coarse, np.arange(len(_CUTS))), _inverse(fine, _CUTS))
    solver = TimeParallelMultigrid(n_coarse=len(_CUTS) - 1, safeguard=False)
    return {
        "head": head,
        "γ": gamma,
        "least_eigenvalue": spectrum.real.min(),
        "residual": solve(problem, solver, max_iter=max_iter).residual,
    }


def _inverse(shot: Shot, nodes: NDArray[np.int_]) -> Array:
    """The rows and columns at these nodes of the Jacobian's inverse, negated."""
    shot.linearise(jacobian := core.ShootingJacobian())
    jacobian.factor(0)
    columns = []
    for unit in np.eye(2 * shot.z[nodes].size):
        right = np.zeros((2, *shot.z.shape))
        right[:, nodes] = unit.reshape(2, *shot.z[nodes].shape)
        columns.append(
            np.array(jacobian.solve(right[0], right[1], 1))[:, nodes].ravel()
        )
    return np.array(columns).T


def _jobs(quick: bool) -> Jobs:
    max_iter, jobs = 3 if quick else 1000, Jobs()
    cases = list(product(_SIZES, [1e-4, 1e-6, 1e-8]))[: 1 if quick else None]
    for (size, gamma), damping, steps in product(
        cases, [0.5, 10.0], ["(3.21)", "full steps"]
    ):
        jobs["tp", size, gamma, damping, steps] = partial(
            _time_parallel, Setting("arctan", 1, *size), gamma, damping, steps, max_iter
        )
    for case in product(
        [1e-2, 1e-3, 1e-4, 1e-5][: 1 if quick else None], ["refitted", "frozen"]
    ):
        jobs["tpmg", case] = partial(_multigrid, *case, max_iter)
    return jobs


def _conclude(outcomes: dict[Any, dict[str, Any]]) -> Findings:
    tp, tpmg = (
        pd.DataFrame(row for key, row in outcomes.items() if key[0] == name)
        for name in ("tp", "tpmg")
    )
    counts: Any = (tp.residual < _SOLVED).groupby([tp.steps, tp.damping]).sum()
    counts = counts.rename("ρ₀ = {:g}:".format, level=1)
    searched, full = counts["(3.21)"], counts["full steps"]
    solved, attracts = tpmg.residual < _SOLVED, tpmg.least_eigenvalue > 0
    least = tpmg.set_index(["head", "γ"]).least_eigenvalue.rename(
        "{:.0e}:".format, level=1
    )
    claims = [
        Claim(
            "Ours",
            "TP converges more often with full steps than with its line search.",
            f"of {len(tp) // 4} problems, with (3.21): {listing(searched, 'd')}; with "
            f"full steps: {listing(full, 'd')}",
            full.max() > searched.max(),
        ),
        Claim(
            "Ours",
            "TPMG converges just where Ĵ⁻¹J has no negative eigenvalue at the "
            "solution.",
            f"least real part at γ = {listing(least['refitted'], '.2f')}; with a "
            f"frozen head, {listing(least['frozen'], '.2f')}; {solved.sum()} of "
            f"{len(tpmg)} runs converge",
            bool((solved == attracts).all()),
        ),
    ]
    return Findings(claims, {"printed-tp": tp, "printed-tpmg": tpmg}, {})


STUDY = Study(
    "Why the printed TP and TPMG fail",
    "TP gets 1,000 iterations on arctan(10x) with 10 layers, both heads, 10 to 40 "
    "points and γ from 1e-4 to 1e-8. TPMG gets Table 3.1's problem; J is the Jacobian "
    "of (3.27), and Ĵ its approximation (3.28). To converge is to reach a residual of "
    "1e-7.",
    _jobs,
    _conclude,
)
