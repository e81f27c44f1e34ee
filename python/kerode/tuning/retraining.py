"""Training the tuned problem afresh with another solver."""

from dataclasses import replace

from kerode.errors import OutOfTime
from kerode.predictors import Laplace, Predictor, WithoutErrorBars
from kerode.predictors.posterior import Posterior
from kerode.problems import ControlProblem, Problem
from kerode.solvers.driver import solve
from kerode.solvers.result import Result, Status
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job


def retrained(job: Job, winner: Candidate) -> tuple[Predictor, Result]:
    data, recipe, posterior = job.data, winner.recipe, winner.posterior
    control = recipe.problem(data)
    if job.settings.solver.problem_type is ControlProblem:
        result = _solved(job, control, None)
        # A run that stopped short of the minimum has wider error bars.
        amplitude = 2 * result.objective / (control.gamma * data.n_observations)
        moved: Posterior = replace(
            posterior,
            model=recipe.in_user_units(result.model, data),
            amplitude=max(amplitude, posterior.amplitude),
        )
        return Laplace(moved), result
    problem = Problem(
        control.x,
        data.y,
        kernel=recipe.kernel,
        head=control.head,
        weights=data.weights,
        pad=1,
    )
    # These have no penalty, so they stop once the misfit is down to the noise.
    result = _solved(job, problem, posterior.noise_variance / 2)
    model = recipe.in_user_units(result.model, data)
    return WithoutErrorBars(model, Laplace(posterior).noise_std), result


def shortfall(result: Result) -> str:
    if result.status in (Status.CONVERGED, Status.CALLBACK):
        return ""
    return (
        f"The solver {result.solver!r} {result}. Raise max_iter, max_time or ridge, "
        "or use solver='gauss-newton'."
    )


def _solved(job: Job, problem: Problem | ControlProblem, goal: float | None) -> Result:
    job.deadline.check()
    result = solve(
        problem,
        job.settings.solver,
        max_iter=job.settings.max_iter,
        max_time=float(min(max(job.deadline.seconds_left, 1e-9), 1e9)),
        callback=None if goal is None else lambda now: now.objective <= goal,
    )
    if result.status is Status.MAX_TIME:
        raise OutOfTime
    return result
