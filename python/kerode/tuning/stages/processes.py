"""The first stage: Gaussian processes. Later ones refine their input maps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kerode.kernels import Kernel
from kerode.tuning.candidate import Candidate
from kerode.tuning.gaussian_process import Process, least_surprise, optimise
from kerode.tuning.job import Job
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.recipe import Recipe
from kerode.tuning.train import train_process


def processes(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """For each transform and kernel, a process with a length scale for each column."""
    job = job.on(job.search_rows)
    return job.all_of(
        [
            partial(_plain, job.transformed(target.is_log), kernel)
            for target in job.targets
            for kernel in job.settings.kernels
        ]
    )


def first_guess(job: Job) -> Process:
    axes, settings = job.probes.axes, job.settings
    kernel, d = settings.kernels[-1], len(axes.varying)
    ratio = float(np.clip(job.policy.first_noise_ratios[-1], *job.noise_ratios))
    if not is_tuned(job):
        given = settings.input_map or axes.input_map(np.eye(0))
        return Process(kernel, FixedMetric(given), ratio)
    spreads = axes.apply(axes.unit(job.data.x)).std(axis=0).clip(0.03)
    return Process(kernel, Metric(axes, -np.log(spreads * np.sqrt(d))), ratio)


def is_tuned(job: Job) -> bool:
    """Whether there is an input map to choose."""
    return job.settings.input_map is None and len(job.probes.axes.varying) > 0


def as_candidate(job: Job, process: Process) -> Candidate:
    scale = float(job.settings.readout_scale or process.signal_std)
    inputs = process.metric.input_map()
    found = train_process(
        job, Recipe(process.kernel, inputs, scale, 1, process.noise_ratio)
    )
    marks = replace(found.marks, n_refinements=process.metric.n_refinements)
    return replace(found, marks=marks, process=process)


def metric_of(candidate: Candidate) -> Metric:
    assert candidate.process is not None
    assert isinstance(candidate.process.metric, Metric)
    return candidate.process.metric


def bent(job: Job, base: Candidate) -> Candidate | None:
    return refined(job, base, replace(metric_of(base), bends_freely=True))


def mixed(job: Job, base: Candidate) -> Candidate | None:
    metric = metric_of(base)
    if metric.ramps or len(metric.log_rates) > job.policy.max_mixed_columns:
        return None
    if base.recipe.noise_ratio > job.policy.hopeless_ratio:
        # Along the axes it all looks like noise, which leaves no gradient to follow.
        guess = first_guess(job)
        start = guess.metric.parameters + np.log(job.policy.rate_factor) / 2
        metric = replace(metric, log_rates=start)
    return refined(job, base, metric.with_mixing())


def refined(job: Job, base: Candidate, metric: Metric) -> Candidate | None:
    """The process on a richer map, if the gain pays for the parameters."""
    assert base.process is not None
    policy, n, size = job.policy, len(job.data), len(metric.parameters)
    n_more = size - len(base.process.metric.parameters)
    if n_more == 0 or policy.rows_per_parameter * size > n:
        return None
    ratio = min(base.process.noise_ratio, policy.first_noise_ratios[-1])
    fit = optimise(
        job,
        replace(base.process, metric=metric, noise_ratio=ratio),
        policy.refined_evaluations,
    )
    gain = base.process.surprise - fit.surprise
    if not gain > policy.refinement_price + n_more * np.log(n) / 4:
        return None
    if gain > policy.clear_lead * n:  # On so much better a map, it pays to look again.
        starts = [replace(fit, kernel=kernel) for kernel in job.settings.kernels]
        starts = [
            least_surprise(job, s) if s.kernel != fit.kernel else s for s in starts
        ]
        fits = [optimise(job, start, policy.refined_evaluations) for start in starts]
        fit = min(fit, *fits, key=lambda process: process.surprise)
    return as_candidate(job, fit)


def refitted(job: Job, process: Process) -> Candidate:
    """The process fitted on more rows, which may reveal a column that it dropped."""
    if process.noise_ratio > job.policy.noiseless_ratio:
        process = replace(process, metric=process.metric.revived())
    return as_candidate(job, optimise(job, process, job.policy.refit_evaluations))


def _plain(job: Job, kernel: Kernel) -> Candidate:
    """The evidence has several maxima, so a scan of the scales picks the start."""
    guess, policy = replace(first_guess(job), kernel=kernel), job.policy
    metrics = [guess.metric]
    if is_tuned(job):
        rates, factor = guess.metric.parameters, policy.rate_factor
        finest = 0.3 * len(job.data) ** (1 / len(rates))  # The rows' spacing, in stds.
        count = max(int(np.ceil(np.log(finest / 0.4) / np.log(factor))) + 1, 2)
        metrics = [
            guess.metric.with_parameters(rates + np.log(scale))
            for scale in np.geomspace(0.4, max(finest, 1.2), count)
        ]
    starts = [least_surprise(job, replace(guess, metric=m)) for m in metrics]
    start = min(starts, key=lambda process: process.surprise)
    fit = optimise(job, start, policy.plain_evaluations)
    if fit.noise_ratio > policy.hopeless_ratio and start is not starts[-1]:
        finer = optimise(job, starts[-1], policy.plain_evaluations)
        fit = min(fit, finer, key=lambda process: process.surprise)
    return as_candidate(job, fit)
