"""From a table to one Surrogate for each output, within the time allowed."""

import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from kerode._checks import Array
from kerode._native import no_time_limit, serial_blas, time_limit
from kerode._progress import progress_bar
from kerode.errors import OutOfTime
from kerode.posterior import Posterior
from kerode.tuning.candidate import Recipe
from kerode.tuning.contest import Contest
from kerode.tuning.more_rows import resume
from kerode.tuning.processes import first_guess
from kerode.tuning.retraining import retrained
from kerode.tuning.sample import Sample
from kerode.tuning.search import search
from kerode.tuning.settings import Settings
from kerode.tuning.surrogate import Surrogate

_FOLD_CHECK_ROWS_WHEN_LATE = 2000
_LATE = "Tuning reached max_time and kept the best model so far. Raise max_time."
_CUT_SHORT = "Training reached max_iter={} before it settled. Raise it, or pass None."


def fit_outputs(
    x: Array,
    columns: Array,
    weights: Array,
    settings: Settings,
    earlier: list[Surrogate] | None,
    max_time: float | None,
    progress: bool,
) -> tuple[list[Surrogate], bool]:
    """The surrogates, and whether Ctrl-C cut them short."""
    surrogates, interrupted = list[Surrogate](), False
    deadline = time.perf_counter() + (max_time or np.inf)
    with (
        serial_blas,
        np.errstate(all="ignore"),
        progress_bar("Tuning", None, shown=progress) as report,
    ):
        for index, y in enumerate(columns):
            sample = Sample.merged(x, y, weights)
            share = (deadline - time.perf_counter()) / (len(columns) - index)
            surrogate, stopped = _fit_output(
                sample,
                settings,
                earlier[index] if earlier else None,
                0 if interrupted else share,
                report,
            )
            surrogates.append(surrogate)
            interrupted |= stopped
    return surrogates, interrupted


def _fit_output(
    sample: Sample,
    settings: Settings,
    earlier: Surrogate | None,
    seconds: float,
    report: Callable[[str], None],
) -> tuple[Surrogate, bool]:
    if sample.scale == 0 or len(sample) == 1:
        return _constant(sample, settings), False
    tuned_rows = earlier.tuned_rows if earlier else 0
    past = earlier.posterior if earlier and earlier.suits(sample, settings) else None
    if past is not None:
        sample = sample.rescaled(past.model.output_shift, past.model.output_scale)
    contest, surrogate = Contest(sample, settings, report), None
    try:
        with time_limit(seconds):
            if past is None or not resume(contest, past):
                tuned_rows = len(sample)
                search(contest)
            surrogate = _surrogate(contest, sample.x, tuned_rows)
            if settings.retrains:
                surrogate = retrained(surrogate, sample, settings)
            return surrogate, False
    except (OutOfTime, KeyboardInterrupt) as stop:
        with no_time_limit():
            rows = sample.thinned(_FOLD_CHECK_ROWS_WHEN_LATE, settings.seed).x
            surrogate = surrogate or _surrogate(contest, rows, tuned_rows=0)
        interrupted = isinstance(stop, KeyboardInterrupt)
        return replace(surrogate, warning="" if interrupted else _LATE), interrupted


def _surrogate(contest: Contest, rows: Array, tuned_rows: int) -> Surrogate:
    winner, process = contest.best(), contest.pool.best_process()
    determinant, floor = 1.0, None  # One layer only shears the padded coordinate.
    if winner.recipe.n_layers > 1:
        at_rows = winner.model.min_layer_determinant(rows).min()
        determinant = min(winner.min_determinant, float(at_rows))
        floor = process.posterior if process else None
    cut_short = contest.pool.was_cut_short
    return Surrogate(
        model=winner.model,
        posterior=replace(winner.posterior, unwarped=floor),
        ridge=float(winner.ridge),
        noise_std=winner.posterior.noise_std,
        min_determinant=determinant,
        n_iter=contest.n_steps,
        tuned_rows=tuned_rows,
        warning=_CUT_SHORT.format(contest.settings.max_iter) if cut_short else "",
    )


def _constant(sample: Sample, settings: Settings) -> Surrogate:
    """A flow at rest, for an output with only its mean and its noise to learn."""
    row = sample.take(np.arange(1))
    guess = first_guess(sample, settings)
    recipe = Recipe(guess.kernel, guess.metric.input_map(), 1.0, 1)
    problem = recipe.problem(row, 1.0)
    model = recipe.in_user_units(
        problem.model(problem.sweep(problem.zero_weights())), sample
    )
    noise = float(sample.scatter.sum() / max(sample.n_observations - 1, 1))
    posterior = Posterior(model, row.x, row.weights, 1.0, noise)
    return Surrogate(
        model, posterior, 1.0, posterior.noise_std, 1.0, n_iter=1, tuned_rows=0
    )
