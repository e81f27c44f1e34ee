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
from kerode.tuning.processes import first_guess
from kerode.tuning.retraining import retrained
from kerode.tuning.sample import Sample
from kerode.tuning.search import Search
from kerode.tuning.settings import Settings
from kerode.tuning.surrogate import Surrogate

_FOLD_CHECK_ROWS_WHEN_LATE = 2000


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
    past = earlier.posterior if earlier and earlier.resumable else None
    if past is not None:
        sample = sample.rescaled(past.model.output_shift, past.model.output_scale)
    search, surrogate = Search(sample, settings, report), None
    try:
        with time_limit(seconds):
            if not (
                past
                and earlier
                and search.resume(past.model, earlier.ridge, past.unwarped)
            ):
                search.run()
            surrogate = _surrogate(search, sample.x)
            return retrained(
                surrogate, sample, settings
            ) if settings.retrains else surrogate, False
    except (OutOfTime, KeyboardInterrupt) as stop:
        with no_time_limit():
            rows = sample.thinned(_FOLD_CHECK_ROWS_WHEN_LATE, settings.seed).x
            surrogate = surrogate or _surrogate(search, rows)
        late = "Tuning reached max_time and kept the best model so far. Raise max_time for a better one."
        return replace(surrogate, warning=late), isinstance(stop, KeyboardInterrupt)


def _surrogate(search: Search, rows: Array) -> Surrogate:
    winner, process = search.best(), search.pool.best_process()
    determinant = 1.0  # One layer moves the padded coordinate alone, which is a shear.
    if winner.recipe.n_layers > 1:
        determinant = min(
            winner.min_determinant, winner.model.min_layer_determinant(rows).min()
        )
    floor = process.posterior if process and winner.recipe.n_layers > 1 else None
    warning = ""
    if search.pool.was_cut_short:
        warning = (
            f"Training reached max_iter={search.settings.max_iter} before the evidence "
            "settled. Raise max_iter, or leave it at None."
        )
    return Surrogate(
        winner.model,
        replace(winner.posterior, unwarped=floor),
        float(winner.ridge),
        winner.posterior.noise_std,
        float(determinant),
        search.n_steps,
        warning,
    )


def _constant(sample: Sample, settings: Settings) -> Surrogate:
    """A flow at rest, for an output with nothing to learn but its mean and its noise."""
    row = sample.take(np.arange(1))
    guess = first_guess(sample, settings)
    recipe = Recipe(guess.kernel, guess.metric.input_map(), 1.0, 1)
    problem = recipe.problem(row, 1.0)
    model = recipe.in_user_units(
        problem.model(problem.sweep(problem.zero_weights())), sample
    )
    noise = float(sample.scatter.sum() / max(sample.n_observations - 1, 1))
    posterior = Posterior(model, row.x, row.weights, 1.0, noise)
    return Surrogate(model, posterior, 1.0, posterior.noise_std, 1.0, 1)
