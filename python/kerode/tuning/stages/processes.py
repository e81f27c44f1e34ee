"""The first stage: Gaussian processes, with plain and refined input maps."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerode.tuning.candidate import Candidate
from kerode.tuning.gaussian_process import Process, optimise
from kerode.tuning.job import Job
from kerode.tuning.metric import FixedMetric, Metric
from kerode.tuning.recipe import Recipe
from kerode.tuning.train import train_process


def processes(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """For each kernel, a process with a length scale per column; then refined ones."""
    job = job.on(job.search_rows)
    guess = first_guess(job)
    for kernel in job.settings.kernels:
        fits = []
        for factor, ridge in job.policy.starts:
            rates = guess.metric.parameters + np.log(factor)
            metric = guess.metric.with_parameters(rates)
            start = Process(kernel, metric, job.settings.ridge or ridge)
            fits.append(_optimised(job, start, 60))
        plain = min(fits, key=lambda process: process.surprise)
        for process in (plain, *_refined(job, plain)):
            yield as_candidate(job, process)


def first_guess(job: Job) -> Process:
    metric, settings = Metric.standard(job.data.x), job.settings
    d, ridge = len(metric.varying), settings.ridge or 1e-2
    if settings.input_map is not None or d == 0:
        fixed = FixedMetric(settings.input_map or metric.input_map())
        return Process(settings.kernels[-1], fixed, ridge)
    metric = replace(metric, log_rates=np.full(d, -np.log(d) / 2))
    return Process(settings.kernels[-1], metric, ridge)


def as_candidate(job: Job, process: Process) -> Candidate:
    scale = float(job.settings.readout_scale or process.signal_std)
    recipe = Recipe(process.kernel, process.metric.input_map(), scale, 1, process.ridge)
    found = train_process(job, recipe)
    marks = replace(found.marks, n_refinements=process.n_refinements)
    return replace(found, marks=marks, process=process)


def refitted(job: Job, process: Process) -> Candidate:
    """The process fitted on more rows, which may reveal a column that it had dropped.

    Such a column has no gradient to come back by, so it is revived first.
    """
    if process.ridge > job.policy.noiseless_ridge:
        process = replace(process, metric=process.metric.revived())
    return as_candidate(job, _optimised(job, process, 30))


def _optimised(job: Job, start: Process, max_evaluations: int) -> Process:
    return optimise(
        start,
        job.data,
        fit_ridge=job.settings.ridge is None,
        deadline=job.deadline,
        max_evaluations=max_evaluations,
    )


def _refined(job: Job, plain: Process) -> Iterator[Process]:
    """The same with bent or mixed columns, where the gain pays for the parameters."""
    if plain.z_gradient is None:
        return
    policy, n = job.policy, len(job.data)
    for metric in plain.metric.refinements(
        job.data.x, plain.z_gradient, policy.max_mixed_columns
    ):
        size = len(metric.parameters)
        n_more = size - len(plain.metric.parameters)
        if n_more and policy.rows_per_parameter * size <= n:
            fit = _optimised(job, replace(plain, metric=metric), 100)
            price = policy.refinement_price + n_more * np.log(n) / 4
            if fit.surprise + price < plain.surprise:
                yield fit
