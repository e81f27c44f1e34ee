"""The one loop that decides when any solver stops."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from math import isfinite

import numpy as np

from kerode._base.checks import require_count, require_number
from kerode._base.native import no_time_limit, serial_blas, time_limit
from kerode._base.progress import progress_bar
from kerode.errors import Diverged, Interrupted, NotPositiveDefinite, OutOfTime, Stall
from kerode.model import Model
from kerode.problems import ControlProblem, Problem
from kerode.problems.base import Regression
from kerode.solvers import SOLVERS, Solver
from kerode.solvers.result import Iterate, Record, Result, Status


def solve(
    problem: Problem | ControlProblem,
    solver: Solver | str,
    *,
    max_iter: int | None = None,
    tol: float | None = None,
    max_time: float | None = None,
    patience: int | None = None,
    start: Result | Model | None = None,
    perturb: float = 0.0,
    seed: int = 0,
    callback: Callable[[Iterate], bool | None] | None = None,
    progress: bool = False,
) -> Result:
    """Run ``solver`` on ``problem``. Numerical trouble is a status, not an error.

    Args:
        max_iter, tol: limits on the iterations and on the residual. Each solver has
            defaults of its own.
        max_time: seconds, after which the last iterate is returned.
        patience: stop after this many iterations without a better validation loss.
        start: an earlier result to go on from, of any solver, depth or γ.
        perturb, seed: leave a saddle by starting from a random warp, which moves the
            points by this fraction of their spread.
        callback: called with each iterate, the start included; True stops the run.
        progress: show a bar on stderr.

    Ctrl-C raises ``Interrupted``, a KeyboardInterrupt that carries the result so far.
    """
    solver = as_solver(solver, problem)
    max_iter = solver.default_max_iter if max_iter is None else max_iter
    run = _Run(problem, max_iter, tol, patience, callback)
    if max_time is not None:
        require_number("max_time", max_time)
    iterates = solver.iterates(problem, _starting_model(problem, start, perturb, seed))

    with (
        serial_blas,
        np.errstate(all="ignore"),  # Overflow in a trial step is the line search's job.
        progress_bar(solver.name, max_iter + 1, shown=progress) as advance,
    ):
        try:
            with time_limit(max_time):
                with no_time_limit():
                    iterate = next(iterates)
                while (verdict := run.judge(iterate)) is None:
                    advance(f"objective {iterate.objective:.6e}" if progress else "")
                    iterate = next(iterates)
        except OutOfTime:
            verdict = Status.MAX_TIME, f"residual {run.history[-1].residual:.1e}"
        except (Stall, NotPositiveDefinite) as trouble:
            diverged = isinstance(trouble, Diverged)
            verdict = Status.DIVERGED if diverged else Status.STALLED, str(trouble)
        except KeyboardInterrupt:
            if run.kept is None:
                raise
            raise Interrupted(
                run.result(solver, Status.INTERRUPTED, "Ctrl-C")
            ) from None
        return run.result(solver, *verdict)


def as_solver(solver: Solver | str, problem: Regression) -> Solver:
    if not isinstance(problem, Problem | ControlProblem):
        raise TypeError(
            "problem must be a Problem or a ControlProblem, got "
            f"{type(problem).__name__}."
        )
    if isinstance(solver, str) and solver in SOLVERS:
        solver = SOLVERS[solver]()
    if isinstance(solver, Solver) and isinstance(problem, solver.problem_type):
        return solver
    suited = [
        name for name, kind in SOLVERS.items() if isinstance(problem, kind.problem_type)
    ]
    cause = (
        f"The solver {solver.name!r} needs a {solver.problem_type.__name__}"
        if isinstance(solver, Solver)
        else f"solver={solver!r} is not a solver or its name"
    )
    raise ValueError(f"{cause}. A {type(problem).__name__} takes: {', '.join(suited)}.")


def _starting_model(
    problem: Regression, start: Result | Model | None, perturb: float, seed: int
) -> Model | None:
    require_number("perturb", perturb, zero_ok=True)
    require_count("seed", seed, minimum=0)
    if start is None:
        return problem.perturbed_identity(perturb, seed) if perturb else None
    if perturb:
        raise ValueError(
            "Pass start or perturb, not both: each sets the first iterate."
        )
    model = start.model if isinstance(start, Result) else start
    if not isinstance(model, Model):
        raise TypeError(
            f"start must be a Result or a Model, got {type(start).__name__}."
        )
    if model.flow.dimension != problem.dimension:
        raise ValueError(
            f"start warps {model.flow.dimension} coordinates, but the problem has "
            f"{problem.dimension}. Use the same columns and padding."
        )
    return model


@dataclass
class _Run:
    """The history of one call, the iterate to return, and the rules for stopping."""

    problem: Regression
    max_iter: int
    tol: float | None
    patience: int | None
    callback: Callable[[Iterate], bool | None] | None
    history: list[Record] = field(default_factory=list)
    kept: tuple[int, Iterate] | None = None
    origin: float = field(default_factory=time.perf_counter)

    def __post_init__(self) -> None:
        require_count("max_iter", self.max_iter, minimum=0)
        if self.tol is not None:
            require_number("tol", self.tol, zero_ok=True)
        if self.callback is not None and not callable(self.callback):
            raise TypeError(f"callback must be a function, got {self.callback!r}.")
        if self.patience is not None:
            require_count("patience", self.patience)
            if getattr(self.problem, "validation", None) is None:
                raise ValueError("patience needs a Problem with validation=(x, y).")

    def judge(self, iterate: Iterate) -> tuple[Status, str] | None:
        """Record the iterate, and say why the run ends here if it does."""
        k, (_, objective, residual, tol, kind, held_out) = len(self.history), iterate
        if not (isfinite(objective) and isfinite(residual)):
            return Status.DIVERGED, f"iterate {k} is not finite"
        now = time.perf_counter()
        self.history.append(
            Record(objective, residual, now - self.origin, kind, held_out)
        )
        best = None if self.kept is None else self.kept[1].validation_loss
        if self.kept is None or best is None or held_out is None or held_out < best:
            self.kept = k, iterate
        if self.callback is not None:
            with no_time_limit():
                stop = self.callback(iterate)
            self.origin += time.perf_counter() - now
            if stop:
                return Status.CALLBACK, f"residual {residual:.1e}"

        tol = tol if self.tol is None else self.tol
        if k == 0 and self._is_saddle(iterate):
            return Status.STATIONARY_START, (
                "the gradient vanishes at the identity with objective "
                f"{objective:.3e}, "
                "as at a saddle of symmetric data; pass perturb=0.01 to leave it"
            )
        if residual <= tol:
            return Status.CONVERGED, f"residual {residual:.1e} <= {tol:.1e}"
        if self.patience is not None and k - self.kept[0] >= self.patience:
            return Status.PATIENCE, f"the validation loss was least at {self.kept[0]}"
        if k >= self.max_iter:
            return Status.MAX_ITER, f"residual {residual:.1e} > {tol:.1e}"
        return None

    def _is_saddle(self, iterate: Iterate) -> bool:
        """Whether this is the identity, with a misfit but no gradient."""
        if iterate.residual > 1e-6 * abs(iterate.objective):
            return False
        fit = self.problem.fit_head(self.problem.particles)
        spread = np.ptp(fit.points, axis=0).max()
        return bool(
            not self.problem.is_negligible(fit.loss)
            and spread > 0
            and np.isclose(iterate.objective, fit.loss, rtol=1e-12, atol=0)
            and np.abs(fit.gradient()).sum() * spread < 1e-9 * abs(fit.loss)
        )

    def result(self, solver: Solver, status: Status, message: str) -> Result:
        if self.kept is None:
            raise ValueError(
                f"The starting point cannot be evaluated ({message}). Scale x and y "
                "nearer to 1, or leave out start."
            )
        index, iterate = self.kept
        with no_time_limit():
            model = iterate.model
        history = tuple(self.history)
        return Result(
            model, solver.name, status, message, history, index, self.problem.x
        )
