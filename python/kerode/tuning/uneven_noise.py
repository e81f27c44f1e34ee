"""Noise that differs from row to row: stated for each, or learnt as a function."""

from dataclasses import replace

import numpy as np

from kerode._base.checks import Array
from kerode.kernels import Matern52
from kerode.model import Model
from kerode.predictors import KnownNoise, Logarithmic, Predictor, VaryingNoise
from kerode.solvers import GaussNewton
from kerode.tuning.learner import Learner
from kerode.tuning.observations import Observations
from kerode.tuning.tuned import Tuned

# The mean and the std of log |e| for a standard normal e.
_LOG_MEAN, _LOG_STD = -0.635, 1.111


def with_its_noise(
    learner: Learner, seen: Observations, earlier: Tuned | None
) -> Tuned:
    settings = learner.settings
    if seen.noise_stds is None and not settings.noise_varies:
        return learner(seen, earlier)
    is_log, is_negative = settings.transforms == (True,), bool(seen.y[0] < 0)
    seen = seen.logarithm() if is_log else seen
    learner = learner.with_settings(transforms=(False,))
    if seen.noise_stds is None:
        tuned, loudness = _learnt(learner, seen)
    else:
        tuned, loudness = _stated(learner, seen, seen.noise_stds)
    predictor: Predictor = VaryingNoise(tuned.predictor, loudness)
    predictor = Logarithmic(predictor, None, is_negative) if is_log else predictor
    return replace(tuned, predictor=predictor, tuned_rows=0)


def _stated(learner: Learner, seen: Observations, stds: Array) -> tuple[Tuned, Model]:
    """New runs are taken to be as noisy as the stated ones near them."""
    stds = stds.clip(learner.policy.quiet_ratio * stds.max())
    weights = seen.weights / np.median(seen.weights) * (np.median(stds) / stds) ** 2
    typical = float(np.median(stds) / np.sqrt(np.median(weights)))
    loudness = _smoothed(learner.within(4), seen.x, np.log(stds / typical), None)
    tuned = learner.with_settings(noise=typical)(replace(seen, weights=weights))
    # What the fit finds beyond the stated noise counts as its own error, everywhere. An
    # excess within two standard errors is chance, and would swamp the quiet rows.
    if isinstance(stated := tuned.predictor, KnownNoise):
        excess = stated.inner.noise_std / stated.noise
        if 1 < excess < 1 + np.sqrt(2 / len(stds)):
            shift = float(loudness.output_shift - np.log(excess))
            loudness = replace(loudness, output_shift=shift)
            tuned = replace(tuned, predictor=stated.inner)
    return tuned, loudness


def _learnt(learner: Learner, seen: Observations) -> tuple[Tuned, Model]:
    """Fit, model the size of the misses, weigh the rows by that, and again."""
    rounds = learner.policy.noise_rounds
    given = seen.weights / np.median(seen.weights)
    tuned, levels = learner.within(rounds + 1)(seen), np.zeros(len(seen.y))
    for index in range(rounds):
        misses = _misses(tuned.predictor, seen, np.exp(levels) / np.sqrt(given))
        if index == 0:  # The logarithm finds levels that lie decades apart,
            targets, noise = np.log(misses.clip(0.02 * np.median(misses))), _LOG_STD
            targets -= _LOG_MEAN
        else:  # and Fisher scoring then makes the most of each row.
            targets, noise = levels + (misses**2 - 1).clip(max=12) / 2, 0.5**0.5
        loudness = _smoothed(learner.within(rounds + 1 - index), seen.x, targets, noise)
        weights = given * np.exp(-2 * loudness.predict(seen.x))
        # The tuner's noise is that of the median weight.
        shift = loudness.output_shift + np.log(np.median(weights)) / 2
        loudness = replace(loudness, output_shift=float(shift))
        levels = loudness.predict(seen.x)
        tuned = learner.within(rounds - index)(replace(seen, weights=weights))
    return tuned, loudness


def _misses(predictor: Predictor, seen: Observations, shares: Array) -> Array:
    """Each row's |residual| over its expected size, which the fit's own use lowers."""
    noise = (predictor.noise_std or 1.0) * shares
    used = (predictor.std(seen.x) / noise).clip(max=0.95) ** 2
    errors = np.abs(seen.y - predictor.mean(seen.x)) / noise / np.sqrt(1 - used)
    return errors.clip(1e-6)


def _smoothed(learner: Learner, x: Array, values: Array, noise: float | None) -> Model:
    process = learner.with_settings(
        kernels=(Matern52(0.5),),
        input_map=None,
        readout_scale=None,
        ridge=None,
        n_layers=1,
        solver=GaussNewton(),
        noise=noise,
    )
    return process(Observations(x, values, np.ones(len(x)))).predictor.model
