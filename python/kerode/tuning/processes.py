"""The first stage of tuning: which Gaussian processes are worth keeping."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kerode.tuning.gaussian_process import Process, optimise
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.sample import Sample
from kerode.tuning.settings import Settings

_MAX_MIXED_COLUMNS = 12


def first_guess(sample: Sample, settings: Settings) -> Process:
    metric = Metric.standard(sample.x)
    d, ridge = len(metric.varying), settings.ridge or 1e-2
    if settings.input_map is not None or d == 0:
        fixed = FixedMetric(settings.input_map or metric.input_map())
        return Process(settings.kernels[-1], fixed, ridge)
    metric = replace(metric, log_rates=np.full(d, -np.log(d) / 2))
    return Process(settings.kernels[-1], metric, ridge)


def candidates(sample: Sample, settings: Settings) -> Iterator[Process]:
    """For each kernel, the process with a length scale for each column, then refined."""
    smooth = first_guess(sample, settings)
    rough = replace(
        smooth,
        metric=smooth.metric.with_parameters(smooth.metric.parameters + np.log(4)),
        ridge=settings.ridge or 1e-4,
    )
    for kernel in settings.kernels:
        fits = [
            optimise(
                replace(start, kernel=kernel), sample, fit_ridge=settings.ridge is None
            )
            for start in (smooth, rough)
        ]
        yield (plain := min(fits, key=lambda process: process.evidence))
        yield from _refined(plain, sample, settings)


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
