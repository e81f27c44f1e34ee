"""The first stage: Gaussian processes. Later ones refine their input maps."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from operator import attrgetter

import numpy as np

from kerode._base.checks import Array
from kerode.errors import NotPositiveDefinite
from kerode.kernels import Kernel
from kerode.tuning.candidate import Candidate
from kerode.tuning.gaussian_process import Process, least_surprise, optimise
from kerode.tuning.job import Job
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.recipe import Recipe
from kerode.tuning.train import train_process

_SURPRISE = attrgetter("surprise")


def processes(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """For each kernel, a process with a length scale for each column."""
    job = job.sample
    return job.all_of([partial(plain, job, kernel) for kernel in job.settings.kernels])


def plain(job: Job, kernel: Kernel) -> Candidate:
    """The evidence has several maxima, so a scan of the scales picks the start."""
    spreads = scanned_spreads(job) if job.chooses_map else [1.0]
    guesses = [replace(first_guess(job, spread), kernel=kernel) for spread in spreads]
    starts = [least_surprise(job, guess) for guess in guesses]
    fit = optimise(job, min(starts, key=_SURPRISE))
    if job.chooses_map and fit.noise_ratio > job.policy.loud_ratio:  # Noise, or a wave?
        starts = [starts[-1], *_waves(job, guesses[0])]
        fit = min(fit, optimise(job, min(starts, key=_SURPRISE)), key=_SURPRISE)
    return as_candidate(job, fit)


def _waves(job: Job, smooth: Process) -> Iterator[Process]:
    """Along one column alone, the rows resolve far finer detail than along all."""
    rates, n = smooth.metric.parameters, len(job.data)
    if job.policy.rows_per_parameter * len(rates) > n:
        return
    for column, share in product(np.eye(len(rates), dtype=bool), (1, 2)):
        fine = np.where(column, np.log(n / job.policy.rate_factor**share), rates)
        metric = smooth.metric.with_parameters(fine)
        yield least_surprise(job, replace(smooth, metric=metric))


def scanned_spreads(job: Job) -> Array:
    """The rows' spread in length scales: from under one, until they lie one apart."""
    factor, columns = job.policy.rate_factor, job.data.x.T
    d = max(sum(len(np.unique(c)) > job.policy.few_levels for c in columns), 1)
    finest = max(len(job.data) ** (1 / d) / 12**0.5, 1.0)  # 12 is range² over variance.
    return np.geomspace(1 / factor, finest, 2 + math.ceil(math.log(finest, factor)))


def first_guess(job: Job, spread: float = 1.0) -> Process:
    axes, kernel = job.axes, job.settings.kernels[-1]
    ratio = float(np.clip(job.policy.loud_ratio, *job.noise_ratios))
    if not job.chooses_map:
        given = job.settings.input_map or axes.input_map(np.eye(0))
        return Process(kernel, FixedMetric(given), ratio)
    stds = axes.apply(axes.unit(job.data.x)).std(axis=0).clip(0.03)
    rates = spread / (stds * np.sqrt(len(stds)))
    return Process(kernel, Metric(axes, np.log(rates)), ratio)


def bent(job: Job, base: Candidate) -> Candidate | None:
    return _refined(job, base, replace(metric_of(base), bends_freely=True))


def mixed(job: Job, base: Candidate) -> Candidate | None:
    """A rotation, which lets a front lie across the axes."""
    metric, policy = metric_of(base), job.policy
    if len(metric.log_rates) == 1:
        return None
    explains_little = base.leave_one_out**2 > 1 / 2  # Fine scales can pass for noise.
    if explains_little or base.recipe.noise_ratio > policy.loud_ratio:
        # Along the axes it all looks like noise, which leaves no gradient to follow.
        guess = first_guess(job, np.sqrt(policy.rate_factor))
        metric = replace(metric, log_rates=guess.metric.parameters)
    return _refined(job, base, metric.with_mixing(1 / policy.rate_factor))


def refitted(job: Job, process: Process) -> Candidate:
    """The process fitted on more rows, which may reveal a column that it dropped."""
    if process.noise_ratio > job.policy.noiseless_ratio:
        process = replace(process, metric=process.metric.revived())
    return as_candidate(job, optimise(job, process))


def as_candidate(job: Job, process: Process) -> Candidate:
    scale = float(job.settings.readout_scale or process.signal_std)
    inputs = process.metric.input_map()
    recipe = Recipe(process.kernel, inputs, scale, 1, process.noise_ratio)
    return train_process(job, recipe).mapped_by(process)


def metric_of(candidate: Candidate) -> Metric:
    assert candidate.process is not None
    assert isinstance(candidate.process.metric, Metric)
    return candidate.process.metric


def _refined(job: Job, base: Candidate, metric: Metric) -> Candidate | None:
    """The richer map, in rounds. While it gains much, another kernel may suit it."""
    policy, n, plainer = job.policy, len(job.data), base.process
    assert plainer is not None
    if policy.rows_per_parameter * len(metric.parameters) > n:
        return None
    ratio = min(plainer.noise_ratio, policy.loud_ratio)
    before = plainer
    fit = optimise(job, replace(plainer, metric=metric, noise_ratio=ratio))
    while before.surprise - fit.surprise > policy.round_gain * n:
        before, again = fit, replace(fit, metric=fit.metric.reframed())
        starts = [
            least_surprise(job, replace(again, kernel=kernel), fit.noise_ratio)
            for kernel in job.settings.kernels
        ]
        fit = min(fit, optimise(job, min(starts, key=_SURPRISE)), key=_SURPRISE)
    try:
        return as_candidate(job, fit) if fit.surprise < plainer.surprise else None
    except NotPositiveDefinite:  # A bend's offset can swamp a polynomial kernel.
        return None
