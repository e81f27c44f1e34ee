"""From the winner's own posterior to the predictor that the user gets."""

import numpy as np

from kerode._algebra import factor_with_jitter
from kerode._native import core
from kerode.kernels import Matern52
from kerode.posterior import ExactPosterior
from kerode.surrogates import KnownNoise, Logarithmic, Predictor, WithGaps
from kerode.tuning.job import Job
from kerode.tuning.recipe import Recipe


def with_gaps(job: Job, inner: Predictor) -> Predictor:
    """Measure the design's gaps with a rough process that weighs all columns alike."""
    policy, axes, data = job.policy, job.probes.axes, job.on(job.policy.gap_rows).data
    d, ratio = len(axes.varying), policy.gap_ratio
    inputs = axes.input_map(np.eye(d) * policy.gap_rate / np.sqrt(d))
    recipe, z = Recipe(Matern52(0.5), inputs, 1.0, 1, ratio), inputs(data.x)
    gram = core.gram(recipe.kernel.native(z.shape[1]), z, z, True)
    factor = factor_with_jitter(gram, np.full(len(z), ratio))
    isolation = np.quantile(1 / factor.inverse_diagonal(), policy.gap_quantile)
    tested = min(policy.gap_margin * float(isolation), (1 + float(isolation)) / 2)
    sceptic = ExactPosterior(
        recipe.at_rest(data), data.x, ratio, policy.gap_amplitude, np.ones(len(z))
    )
    return WithGaps(inner, sceptic, policy.gap_amplitude * tested)


def as_the_user_sees_it(job: Job, predictor: Predictor) -> Predictor:
    """With any stated noise, and with any transform undone."""
    data, noise = job.data, job.settings.noise
    if noise is not None:
        predictor = KnownNoise(predictor, data.noise)
    return Logarithmic(predictor, noise or None) if data.is_log else predictor
