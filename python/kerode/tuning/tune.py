"""One output's tuning: run the stages, and make a predictor of the winner."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerode._base.deadline import Deadline
from kerode.errors import OutOfTime
from kerode.predictors import Laplace, Predictor
from kerode.predictors.posterior import ExactPosterior
from kerode.tuning.candidate import Candidate
from kerode.tuning.error_bars import (
    as_the_user_sees_it,
    cross_validated,
    with_doubts_of_the_design,
)
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.retraining import retrained, shortfall
from kerode.tuning.select import ranked, select
from kerode.tuning.stages import SEARCH, warm
from kerode.tuning.stages.processes import as_candidate, first_guess
from kerode.tuning.tuned import Start, Tuned

_LATE = "Tuning reached max_time and kept the best model so far. Raise max_time."
_CUT_SHORT = "Training reached max_iter={} before it settled. Raise it, or pass None."


def tune(
    job: Job, earlier: Tuned | None, report: Callable[[str], None]
) -> tuple[Tuned, bool]:
    """The tuned output, and whether Ctrl-C cut it short."""
    if job.data.scale == 0 or len(job.data) == 1:
        return _constant(job), False
    known, tuned_rows = list[Candidate](), len(job.data)

    def enter(found: Iterator[Candidate]) -> None:
        for candidate in found:
            known.append(candidate)
            marks = candidate.marks
            report(f"depth {marks.n_layers} on {marks.n_rows:,} rows")

    try:
        if earlier is not None and (same := warm.suited(job, earlier)):
            enter(warm.resumed(same, earlier))
            if known:
                job, tuned_rows = same, earlier.tuned_rows
        if not known:
            for stage in SEARCH:
                enter(stage(job, known))
        return _concluded(job, known, tuned_rows, retrain=job.settings.retrains), False
    except (OutOfTime, KeyboardInterrupt) as stop:
        interrupted = not isinstance(stop, OutOfTime)
    job = replace(job.on(job.policy.search_rows), deadline=Deadline())
    tuned = _concluded(job, known or [as_candidate(job, first_guess(job))], 0)
    return replace(tuned, warning="" if interrupted else _LATE), interrupted


def _concluded(
    job: Job, known: Sequence[Candidate], tuned_rows: int, *, retrain: bool = False
) -> Tuned:
    winner = select(known, job.policy, job.settings.n_layers)
    job = job.transformed(winner.marks.is_log)
    posterior = cross_validated(job, winner) if tuned_rows else winner.posterior
    predictor: Predictor = Laplace(posterior)
    determinant = winner.min_determinant
    n_iter = sum(candidate.n_steps for candidate in known)
    cut_short = any(candidate.cut_short for candidate in known)
    warning = _CUT_SHORT.format(job.settings.max_iter) if cut_short else ""
    if retrain:
        predictor, result = retrained(job, winner)
        n_iter, warning = result.n_iter, shortfall(result)
        determinant = job.probes.min_determinant(predictor.model)
    if winner.marks.is_warp and not job.probes.has_all_rows:
        at_rows = predictor.model.min_layer_determinant(job.data.x).min()
        determinant = min(determinant, float(at_rows))
    return Tuned(
        as_the_user_sees_it(job, with_doubts_of_the_design(job, predictor)),
        float(winner.recipe.noise_ratio),
        determinant,
        n_iter,
        tuned_rows,
        warning,
        _rival(job, known, winner),
        winner.marks.user_error,
    )


def _rival(job: Job, known: Sequence[Candidate], winner: Candidate) -> Start | None:
    kind = winner.marks.is_log, not winner.marks.is_warp
    others = [c for c in known if (c.marks.is_log, c.marks.is_warp) == kind]
    if (
        not others
        or job.data.gradients is not None
        or winner.marks.n_rows > job.search_rows
    ):
        return None
    best = ranked(others, job.policy)[0]
    return Start(best.model, float(best.recipe.noise_ratio))


def _constant(job: Job) -> Tuned:
    """A flow at rest, for an output with only its mean and its noise to learn."""
    data, guess = job.data, first_guess(job)
    model = Recipe(guess.kernel, guess.metric.input_map(), 1.0, 1).at_rest(data)
    noise = float(data.scatter.sum() / max(data.n_observations - 1, 1))
    row = data.take(np.arange(1))
    predictor = Laplace(ExactPosterior(model, row.x, 1.0, noise, row.weights))
    return Tuned(as_the_user_sees_it(job, predictor), 1.0, 1.0, n_iter=1, tuned_rows=0)
