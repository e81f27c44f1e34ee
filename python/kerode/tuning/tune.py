"""One output's tuning: run the stages, and make a predictor of the winner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerode._deadline import Deadline
from kerode.errors import OutOfTime
from kerode.posterior import ExactPosterior
from kerode.surrogates import Floored, Laplace, Predictor
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.retraining import retrained, shortfall
from kerode.tuning.select import ranked, select
from kerode.tuning.stages import SEARCH, warm
from kerode.tuning.stages.processes import as_candidate, first_guess
from kerode.tuning.tuned import Tuned

_LATE = "Tuning reached max_time and kept the best model so far. Raise max_time."
_CUT_SHORT = "Training reached max_iter={} before it settled. Raise it, or pass None."


def tune(
    job: Job, earlier: Tuned | None, report: Callable[[str], None]
) -> tuple[Tuned, bool]:
    """The tuned output, and whether Ctrl-C cut it short."""
    data, settings, policy = job.data, job.settings, job.policy
    if data.scale == 0 or len(data) == 1:
        return _constant(job), False
    known: list[Candidate] = []

    def enter(found: Iterator[Candidate]) -> None:
        for candidate in found:
            known.append(candidate)
            report(
                f"depth {candidate.marks.n_layers} on {candidate.marks.n_rows:,} rows"
            )

    try:
        tuned_rows = len(data)
        if earlier is not None and warm.suits(earlier, data, settings, policy):
            model = earlier.predictor.model
            job = replace(
                job, data=data.rescaled(model.output_shift, model.output_scale)
            )
            enter(warm.resumed(job, earlier))
            tuned_rows = earlier.tuned_rows if known else tuned_rows
        if not known:
            for stage in SEARCH:
                enter(stage(job, known))
        return _concluded(job, known, tuned_rows, retrain=settings.retrains), False
    except (OutOfTime, KeyboardInterrupt) as stop:
        interrupted = not isinstance(stop, OutOfTime)
    job = replace(job.on(policy.search_rows), deadline=Deadline())
    tuned = _concluded(job, known or [as_candidate(job, first_guess(job))], 0)
    return replace(tuned, warning="" if interrupted else _LATE), interrupted


def _concluded(
    job: Job, known: Sequence[Candidate], tuned_rows: int, *, retrain: bool = False
) -> Tuned:
    winner = select(known, job.policy, job.settings.n_layers)
    predictor: Predictor = Laplace(winner.posterior)
    determinant = winner.marks.min_determinant
    n_iter = sum(candidate.n_steps for candidate in known)
    cut_short = any(candidate.cut_short for candidate in known)
    warning = _CUT_SHORT.format(job.settings.max_iter) if cut_short else ""
    if retrain:
        predictor, result = retrained(job, winner)
        n_iter, warning = result.n_iter, shortfall(result)
        determinant = job.probes.min_determinant(predictor.model)

    floor = None
    if winner.marks.is_warp:
        at_rows = predictor.model.min_layer_determinant(job.data.x).min()
        determinant = min(determinant, float(at_rows))
        # A process on landmarks would add its whole information matrix to the file.
        exact = [c for c in known if not (c.marks.is_warp or c.marks.on_landmarks)]
        if exact:
            floor = ranked(exact, job.policy)[0]
            predictor = Floored(predictor, floor.posterior)
    return Tuned(
        predictor,
        float(winner.recipe.noise_ratio),
        determinant,
        n_iter,
        tuned_rows,
        warning,
        floor.recipe if floor else None,
    )


def _constant(job: Job) -> Tuned:
    """A flow at rest, for an output with only its mean and its noise to learn."""
    data, guess = job.data, first_guess(job)
    row = data.take(np.arange(1))
    recipe = Recipe(guess.kernel, guess.metric.input_map(), 1.0, 1)
    problem = recipe.problem(row)
    at_rest = problem.model(problem.sweep(problem.zero_weights()))
    noise = float(data.scatter.sum() / max(data.n_observations - 1, 1))
    model = recipe.in_user_units(at_rest, data)
    posterior = ExactPosterior(model, row.x, 1.0, noise, row.weights)
    return Tuned(Laplace(posterior), 1.0, 1.0, n_iter=1, tuned_rows=0)
