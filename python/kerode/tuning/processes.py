"""The first stage of tuning: which Gaussian processes are worth keeping."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kerode.tuning.gaussian_process import Process, optimise
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings

_STARTS = [(1.0, 1e-2), (4.0, 1e-4), (0.3, 1e-4)]  # Factors on the rates, and ridges.
_MAX_MIXED_COLUMNS = 12
_NOISELESS = 1e-8  # Below this ridge, a column that matters cannot hide in the noise.


def first_guess(sample: Sample, settings: Settings) -> Process:
    metric = Metric.standard(sample.x)
    d, ridge = len(metric.varying), settings.ridge or 1e-2
    if settings.input_map is not None or d == 0:
        fixed = FixedMetric(settings.input_map or metric.input_map())
        return Process(settings.kernels[-1], fixed, ridge)
    metric = replace(metric, log_rates=np.full(d, -np.log(d) / 2))
    return Process(settings.kernels[-1], metric, ridge)


def candidates(sample: Sample, settings: Settings) -> Iterator[Process]:
    """For each kernel, a process with a length scale per column; then refined ones."""
    guess = first_guess(sample, settings)
    for kernel in settings.kernels:
        fits = []
        for factor, ridge in _STARTS:
            metric = guess.metric.with_parameters(
                guess.metric.parameters + np.log(factor)
            )
            start = Process(kernel, metric, settings.ridge or ridge)
            fits.append(optimise(start, sample, fit_ridge=settings.ridge is None))
        yield (plain := min(fits, key=lambda process: process.evidence))
        yield from _refined(plain, sample, settings)


def refitted(process: Process, sample: Sample, settings: Settings) -> Process:
    """The process fitted on more rows, which may reveal a column that it had dropped.

    Such a column has no gradient to come back by, so it is revived first.
    """
    if isinstance(metric := process.metric, Metric) and process.ridge > _NOISELESS:
        revived = replace(metric, log_rates=np.maximum(metric.log_rates, -2.0))
        process = replace(process, metric=revived)
    return optimise(
        process, sample, fit_ridge=settings.ridge is None, max_evaluations=30
    )


def _refined(plain: Process, sample: Sample, settings: Settings) -> Iterator[Process]:
    """The same with bent or mixed columns, where the gain pays for the parameters."""
    if not isinstance(plain.metric, Metric) or plain.z_gradient is None:
        return

    def refined(base: Process, metric: Metric) -> Process | None:
        n_more = len(metric.parameters) - len(base.metric.parameters)
        if n_more == 0 or 4 * len(metric.parameters) > len(sample):
            return None
        start = replace(base, metric=metric)
        fit = optimise(
            start, sample, fit_ridge=settings.ridge is None, max_evaluations=100
        )
        price = 3 + n_more * np.log(len(sample)) / 4
        return fit if fit.evidence + price < base.evidence else None

    t = plain.metric.standardised(sample.x)
    if bent := refined(plain, plain.metric.with_bends(t, plain.z_gradient)):
        yield bent
    if t.shape[1] <= _MAX_MIXED_COLUMNS and (
        mixed := refined(plain, plain.metric.with_mixing())
    ):
        yield mixed
