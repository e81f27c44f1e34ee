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
            partial(plain, job.transformed(target.is_log), kernel)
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
    metric = replace(metric_of(base), bends_freely=True)
    return _if_it_pays(job, base, _refined(job, base, metric))


def mixed(job: Job, base: Candidate) -> Candidate | None:
    """A rotation, in rounds that start from the last one's principal directions."""
    metric, policy = metric_of(base), job.policy
    if not 1 < len(metric.log_rates) <= policy.max_mixed_columns:
        return None
    if base.recipe.noise_ratio > policy.hopeless_ratio:
        # Along the axes it all looks like noise, which leaves no gradient to follow.
        rates = first_guess(job).metric.parameters + np.log(policy.rate_factor) / 2
        metric = replace(metric, log_rates=rates)
    fit = _refined(job, base, metric.with_mixing(policy.first_tilt))
    assert base.process is not None
    before = base.process.surprise
    for _ in range(policy.mixing_rounds - 1):
        if not (fit and before - fit.surprise > policy.round_gain * len(job.data)):
            break
        assert isinstance(fit.metric, Metric)
        before, again = fit.surprise, replace(fit, metric=fit.metric.with_mixing(0.0))
        starts = [
            least_surprise(job, replace(again, kernel=kernel), fit.noise_ratio)
            for kernel in job.settings.kernels
        ]
        start = min(starts, key=_surprise)
        fit = min(fit, optimise(job, start, policy.refined_evaluations), key=_surprise)
    return _if_it_pays(job, base, fit)


def _refined(job: Job, base: Candidate, metric: Metric) -> Process | None:
    assert base.process is not None
    policy = job.policy
    if policy.rows_per_parameter * len(metric.parameters) > len(job.data):
        return None
    ratio = min(base.process.noise_ratio, policy.first_noise_ratios[-1])
    start = replace(base.process, metric=metric, noise_ratio=ratio)
    return optimise(job, start, policy.refined_evaluations)


def _if_it_pays(job: Job, base: Candidate, fit: Process | None) -> Candidate | None:
    assert base.process is not None
    if fit is None:
        return None
    n_more = fit.metric.n_refinements - base.marks.n_refinements
    price = job.policy.refinement_price + n_more * np.log(len(job.data)) / 4
    return (
        as_candidate(job, fit) if fit.surprise + price < base.process.surprise else None
    )


def _surprise(process: Process) -> float:
    return process.surprise


def refitted(job: Job, process: Process) -> Candidate:
    """The process fitted on more rows, which may reveal a column that it dropped."""
    if process.noise_ratio > job.policy.noiseless_ratio:
        process = replace(process, metric=process.metric.revived())
    policy = replace(job.policy, flat_gain_per_row=job.policy.refit_gain_per_row)
    fit = optimise(replace(job, policy=policy), process, policy.refit_evaluations)
    return as_candidate(job, fit)


def plain(job: Job, kernel: Kernel) -> Candidate:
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
    start = min(starts, key=_surprise)
    fit = optimise(job, start, policy.plain_evaluations)
    if fit.noise_ratio > policy.hopeless_ratio and start is not starts[-1]:
        finer = optimise(job, starts[-1], policy.plain_evaluations)
        fit = min(fit, finer, key=_surprise)
    return as_candidate(job, fit)
