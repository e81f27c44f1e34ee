"""From the winner's own posterior to the predictor that the user gets."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from kerode._base.algebra import factor_with_jitter
from kerode._base.native import core
from kerode.kernels import Matern52
from kerode.predictors import (
    BetweenLevels,
    KnownNoise,
    Logarithmic,
    Predictor,
    WithGaps,
)
from kerode.predictors.levels import Span
from kerode.predictors.posterior import ExactPosterior, Posterior
from kerode.predictors.posterior.calibration import calibrated
from kerode.tuning.axes import Axes
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.processes import plain


def cross_validated(job: Job, winner: Candidate) -> Posterior:
    """The posterior, widened on few rows by tuning afresh without each fold.

    Leave-one-out keeps the tuning that the row helped to choose. With few rows for
    each length scale, that choice is most of the fit.
    """
    data, policy, posterior = job.data, job.policy, winner.posterior
    n, d = len(data), len(job.axes.varying)
    is_few = n <= policy.rows_per_parameter * d or (
        n < policy.few_rows and not winner.is_warp
    )
    is_few &= winner.n_rows == n  # Gradients are rows enough.
    if not (is_few and job.chooses_map and 3 < n <= policy.search_rows):
        return posterior
    errors, stds = np.empty((2, n))
    order = np.random.default_rng(job.settings.seed).permutation(n)
    for fold in np.array_split(order, min(policy.n_folds, n)):
        rest = replace(job, data=data.take(np.setdiff1d(order, fold)))
        tuned, x = plain(rest, winner.recipe.kernel).posterior, data.x[fold]
        errors[fold] = (tuned.model.predict(x) - data.shift) / data.scale - data.y[fold]
        noise = tuned.noise_variance / data.weights[fold]
        stds[fold] = np.sqrt(tuned.spread(x).variance + noise)
    # The folds' errors say how wide the bars should be on average, and their own bars
    # whether the misses are uneven, which asks for more.
    least = policy.tie * np.mean(errors**2) / winner.probe_std**2
    factor = np.clip(calibrated(1.0, errors / stds), least, 2 * least)
    return replace(posterior, amplitude=posterior.amplitude * max(1.0, float(factor)))


def with_doubts_of_the_design(job: Job, inner: Predictor) -> Predictor:
    doubting, spans = with_gaps(job, inner), _spans(job)
    return BetweenLevels(doubting, spans) if spans else doubting


def as_the_user_sees_it(job: Job, predictor: Predictor) -> Predictor:
    """With any stated noise, and with any transform undone."""
    data, noise = job.data, job.settings.noise
    if noise is not None:
        predictor = KnownNoise(predictor, data.noise)
    if data.is_log:
        predictor = Logarithmic(predictor, noise or None, data.is_negative)
    return predictor


def with_gaps(job: Job, inner: Predictor) -> Predictor:
    """Measure the design's gaps with a rough process that weighs all columns alike."""
    policy, axes, data = job.policy, job.axes, job.on(job.policy.sample_rows).data
    if len(data) == 1:  # It has no range, so its own size stands for one.
        axes = Axes.of(np.vstack([data.x, data.x + axes.width]))
    if data.scale == 0:
        data = replace(data, scale=(not data.is_log and abs(data.shift)) or 1.0)
    d, ratio = len(axes.varying), policy.gap_ratio
    inputs = axes.input_map(np.eye(d) * policy.gap_rate / np.sqrt(d))
    recipe, z = Recipe(Matern52(0.5), inputs, 1.0, 1, ratio), inputs(data.x)
    gram = core.gram(recipe.kernel.native(z.shape[1]), z, z, True)
    isolations = 1 / factor_with_jitter(gram, np.full(len(z), ratio)).inverse_diagonal()
    # The median, since a few far rows vouch for no gap beside a cluster.
    tested = min(policy.gap_margin * np.median(isolations), (1 + isolations.max()) / 2)
    amplitude = policy.gap_std**2
    sceptic = ExactPosterior(
        recipe.at_rest(data), data.x, ratio, amplitude, np.ones(len(z))
    )
    return WithGaps(inner, sceptic, amplitude * float(tested), distrust(job))


def distrust(job: Job) -> float:
    """It grows as the rows get too few to test a tuning, or to show y's own spread."""
    data = job.data
    count = int(data.is_judged.sum())
    if data.gradients is not None:
        count += int(np.isfinite(data.gradients[data.is_judged]).sum())
    return max(job.policy.scant_rows / count - 1, 0.0)


def _spans(job: Job) -> tuple[Span, ...]:
    """A parabola's error falls with the square of the spacing."""
    spans, policy = list[Span](), job.policy
    for column in job.axes.varying.tolist():
        levels = np.unique(job.data.x[:, column]).tolist()
        if len(levels) <= policy.few_levels:
            std = policy.gap_std / (len(levels) - 1) ** 2
            spans += [Span(column, low, high, std) for low, high in pairwise(levels)]
    return tuple(spans)
