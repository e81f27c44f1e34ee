"""A process whose inputs are drawn apart at jumps along the axes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from kerode.tuning.candidate import Candidate
from kerode.tuning.cuts import find_cuts
from kerode.tuning.gaussian_process import least_surprise, optimise
from kerode.tuning.job import Job
from kerode.tuning.metric import Metric
from kerode.tuning.stages.processes import as_candidate, first_guess


def jumps(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """Only where a few cuts explain the rows far better than any process does."""
    if not job.chooses_map:
        return
    policy, axes = job.policy, job.probes.axes
    data = job.on(policy.round_rows).data
    bar = min(c.leave_one_out for c in known if not c.is_warp)
    columns = axes.apply(axes.unit(data.x))
    ramps = find_cuts(
        columns, data.y, policy.max_jumps, policy.jump_gain * bar, job.deadline
    )
    if not ramps:
        return
    job = job.sample
    metric = Metric(axes, np.full(len(axes.varying), -1.0), ramps=ramps)

    def fitted(kernel_index: int) -> Candidate:
        kernel = job.settings.kernels[kernel_index]
        start = least_surprise(
            job, replace(first_guess(job), kernel=kernel, metric=metric)
        )
        return as_candidate(job, optimise(job, start))

    yield from job.all_of(
        [partial(fitted, k) for k in range(len(job.settings.kernels))]
    )
