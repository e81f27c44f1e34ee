"""Training the tuned problem afresh with another solver."""

from dataclasses import replace

from kerode.driver import solve
from kerode.problems import ControlProblem, Problem
from kerode.result import Status
from kerode.tuning.candidate import Recipe
from kerode.tuning.probes import Probes
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings
from kerode.tuning.surrogate import Surrogate


def retrained(tuned: Surrogate, sample: Sample, settings: Settings) -> Surrogate:
    solver, recipe = settings.solver, Recipe.of(tuned.model)
    control = recipe.problem(sample, tuned.ridge)
    if solver.problem_type is ControlProblem:
        result = solve(control, solver, max_iter=settings.max_iter)
    else:
        # These have no penalty, so they stop once the misfit is down to the noise.
        noise = (tuned.noise_std / sample.scale) ** 2 / 2
        problem = Problem(
            control.x,
            sample.y,
            kernel=recipe.kernel,
            head=control.head,
            weights=sample.weights,
            pad=1,
        )
        result = solve(
            problem,
            solver,
            max_iter=settings.max_iter,
            callback=lambda now: now.objective <= noise,
        )

    model, posterior = recipe.in_user_units(result.model, sample), None
    if solver.problem_type is ControlProblem and tuned.posterior is not None:
        # A run that stopped short of the minimum has wider error bars.
        amplitude = 2 * result.objective / (control.gamma * sample.n_observations)
        amplitude = max(amplitude, tuned.posterior.amplitude)
        posterior = replace(tuned.posterior, model=model, amplitude=amplitude)
    warning = ""
    if result.status not in (Status.CONVERGED, Status.CALLBACK):
        warning = (
            f"The solver {solver.name!r} {result}. Raise max_iter, max_time or ridge, "
            "or use solver='gauss-newton'."
        )
    determinant = Probes(sample, settings.seed).min_determinant(model)
    return replace(
        tuned,
        model=model,
        posterior=posterior,
        noise_std=(posterior or tuned).noise_std,
        min_determinant=determinant,
        n_iter=result.n_iter,
        warning=warning,
    )
