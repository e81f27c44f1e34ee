"""One output's tuning: run the stages, and make a predictor of the winner."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from kerode._base.deadline import Deadline
from kerode.errors import OutOfTime
from kerode.predictors import Laplace, Predictor
from kerode.predictors.posterior import ExactPosterior
from kerode.tuning.candidate import Candidate, best, ranked
from kerode.tuning.error_bars import (
    as_the_user_sees_it,
    cross_validated,
    distrust,
    with_doubts_of_the_design,
    with_gaps,
)
from kerode.tuning.gaussian_process import least_surprise
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.retraining import retrained, shortfall
from kerode.tuning.stages import OPENING, SEARCH, Stage, warm
from kerode.tuning.stages.processes import as_candidate, first_guess
from kerode.tuning.tuned import Start, Tuned

_LATE = "Tuning reached max_time and kept the best model so far. Raise max_time."
_CUT_SHORT = "Training reached max_iter={} before it settled. Raise it, or pass None."


def tune(
    jobs: Sequence[Job], earlier: Tuned | None, report: Callable[[str], None]
) -> tuple[Tuned, bool]:
    """The tuned output, and whether Ctrl-C cut it short.

    There is a job for each transform of the target. After each part of the opening,
    those that are too far behind drop out.
    """
    job = jobs[0]
    if job.data.scale == 0 or len(job.data) == 1:
        return _constant(job), False
    known = list[Candidate]()

    def enter(found: Iterable[Candidate], into: list[Candidate]) -> None:
        for candidate in found:
            into.append(candidate)
            n_rows = candidate.job.data.n_observations
            report(f"depth {candidate.recipe.n_layers} on {n_rows:,.0f} rows")

    try:
        if earlier is not None and (same := warm.suited(jobs, earlier)):
            enter(warm.resumed(same, earlier), known)
            if known:
                return _concluded(same, known, earlier.tuned_rows), False
        rivals = [(job, known), *((other, []) for other in jobs[1:])]
        for stages, margin in zip(OPENING, (job.policy.close_score, 0), strict=True):
            for own, found in rivals:
                enter(_staged(stages, own, found), found)
            scores = [ranked(found)[0].user_score for _, found in rivals]
            job, known = rivals[scores.index(min(scores))]
            rivals = [*compress(rivals, np.less_equal(scores, min(scores) + margin))]
        enter(_staged(SEARCH, job, known), known)
        return _concluded(job, known, len(job.data)), False
    except (OutOfTime, KeyboardInterrupt) as stop:
        interrupted = not isinstance(stop, OutOfTime)
    job = replace(job.on(job.policy.search_rows), deadline=Deadline())
    known = known or [as_candidate(job, least_surprise(job, first_guess(job)))]
    tuned = _concluded(job, known, 0)
    return replace(tuned, warning="" if interrupted else _LATE), interrupted


def _staged(
    stages: Iterable[Stage], job: Job, known: Sequence[Candidate]
) -> Iterator[Candidate]:
    return (candidate for stage in stages for candidate in stage(job, known))


def _concluded(job: Job, known: Sequence[Candidate], tuned_rows: int) -> Tuned:
    """A search that was cut short has no ``tuned_rows``, and no time for more fits."""
    winner = best(known)
    posterior = cross_validated(job, winner) if tuned_rows else winner.posterior
    predictor: Predictor = Laplace(posterior)
    determinant = winner.min_determinant
    n_iter = sum(candidate.n_steps for candidate in known)
    cut_short = any(candidate.cut_short for candidate in known)
    warning = _CUT_SHORT.format(job.settings.max_iter) if cut_short else ""
    if tuned_rows and job.settings.retrains:
        predictor, result = retrained(job, winner)
        n_iter, warning = result.n_iter, shortfall(result)
        determinant = job.probes.min_determinant(predictor.model)
    if winner.is_warp:  # The probes may hold only some of the rows.
        at_rows = predictor.model.min_layer_determinant(winner.job.data.x).min()
        determinant = min(determinant, float(at_rows))
    return Tuned(
        as_the_user_sees_it(job, with_doubts_of_the_design(job, predictor)),
        float(winner.recipe.noise_ratio),
        determinant,
        n_iter,
        tuned_rows,
        warning,
        _rival(job, known, winner),
        winner.user_error,
    )


def _rival(job: Job, known: Sequence[Candidate], winner: Candidate) -> Start | None:
    others = [c for c in ranked(known) if c.is_warp != winner.is_warp]
    if not (others and job.search_is_final and job.data.gradients is None):
        return None
    return Start(others[0].model, float(others[0].recipe.noise_ratio))


def _constant(job: Job) -> Tuned:
    """A flow at rest, for an output with only its mean and its noise to learn."""
    data, guess = job.data, first_guess(job)
    model = Recipe(guess.kernel, guess.metric.input_map(), 1.0, 1).at_rest(data)
    noise = float(data.scatter.sum() / max(data.n_observations - 1, 1))
    row = data.take(np.arange(1))
    predictor: Predictor = Laplace(
        ExactPosterior(model, row.x, 1.0, noise, row.weights)
    )
    predictor = with_gaps(job, predictor) if distrust(job) else predictor
    return Tuned(as_the_user_sees_it(job, predictor), 1.0, 1.0, n_iter=1, tuned_rows=0)
