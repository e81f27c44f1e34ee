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
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe
from kerode.tuning.stages.processes import is_tuned, plain


def cross_validated(job: Job, winner: Candidate) -> Posterior:
    """The posterior, widened on few rows by tuning afresh without each fold.

    Leave-one-out keeps the tuning that the row helped to choose. With few rows for
    each length scale, that choice is most of the fit.
    """
    data, policy, posterior = job.data, job.policy, winner.posterior
    n, d = len(data), len(job.probes.axes.varying)
    is_few = n <= policy.few_rows_per_column * d or (
        n < policy.few_rows and not winner.marks.is_warp
    )
    is_few &= winner.marks.n_rows == n  # Gradients are rows enough.
    if not (is_few and is_tuned(job) and 3 < n <= policy.search_rows):
        return posterior
    errors, stds = np.empty((2, n))
    order = np.random.default_rng(job.settings.seed).permutation(n)
    for fold in np.array_split(order, min(policy.n_folds, n)):
        rest = replace(job, targets=(data.take(np.setdiff1d(order, fold)),))
        tuned, x = plain(rest, winner.recipe.kernel).posterior, data.x[fold]
        errors[fold] = (tuned.model.predict(x) - data.shift) / data.scale - data.y[fold]
        noise = tuned.noise_variance / data.weights[fold]
        stds[fold] = np.sqrt(tuned.spread(x).variance + noise)
    # The folds' errors say how wide the bars should be on average, and their own bars
    # whether the misses are uneven, which asks for more.
    least = policy.few_rows_margin * np.mean(errors**2) / winner.marks.probe_std**2
    factor = np.clip(calibrated(1.0, errors / stds), least, 2 * least)
    return replace(posterior, amplitude=posterior.amplitude * max(1.0, float(factor)))


def with_doubts_of_the_design(job: Job, inner: Predictor) -> Predictor:
    with_gaps = _with_gaps(job, inner)
    spans = _spans(job)
    return BetweenLevels(with_gaps, spans) if spans else with_gaps


def as_the_user_sees_it(job: Job, predictor: Predictor) -> Predictor:
    """With any stated noise, and with any transform undone."""
    data, noise = job.data, job.settings.noise
    if noise is not None:
        predictor = KnownNoise(predictor, data.noise)
    return Logarithmic(predictor, noise or None) if data.is_log else predictor


def _with_gaps(job: Job, inner: Predictor) -> Predictor:
    """Measure the design's gaps with a rough process that weighs all columns alike."""
    policy, axes, data = job.policy, job.probes.axes, job.on(job.policy.gap_rows).data
    d, ratio = len(axes.varying), policy.gap_ratio
    inputs = axes.input_map(np.eye(d) * policy.gap_rate / np.sqrt(d))
    recipe, z = Recipe(Matern52(0.5), inputs, 1.0, 1, ratio), inputs(data.x)
    gram = core.gram(recipe.kernel.native(z.shape[1]), z, z, True)
    isolations = 1 / factor_with_jitter(gram, np.full(len(z), ratio)).inverse_diagonal()
    usual, most = np.quantile(isolations, [0.5, policy.gap_quantile])
    tested = min(
        policy.gap_margin * most, policy.cluster_margin * usual, (1 + most) / 2
    )
    sceptic = ExactPosterior(
        recipe.at_rest(data), data.x, ratio, policy.gap_amplitude, np.ones(len(z))
    )
    return WithGaps(inner, sceptic, policy.gap_amplitude * float(tested))


def _spans(job: Job) -> tuple[Span, ...]:
    """A parabola's error falls with the square of the spacing."""
    spans, policy = list[Span](), job.policy
    for column in job.probes.axes.varying.tolist():
        levels = np.unique(job.data.x[:, column]).tolist()
        if len(levels) <= policy.few_levels:
            std = policy.bulge / (len(levels) - 1) ** 2
            spans += [Span(column, low, high, std) for low, high in pairwise(levels)]
    return tuple(spans)
