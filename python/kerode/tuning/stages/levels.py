"""Many levels: a process finds each one's place on a line, and warps see only that.

With a coordinate for each level, a warp would learn their few rows by heart, and its
size would be their number times the rows'.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kerode.tuning.candidate import Candidate, ranked
from kerode.tuning.gaussian_process import optimise
from kerode.tuning.job import Job
from kerode.tuning.stages.processes import as_candidate, metric_of


def placed(job: Job, known: Sequence[Candidate]) -> Iterator[Candidate]:
    """The places start as the levels' effects in a linear fit."""
    if not len(columns := job.rare_indicators):
        return
    base, policy = ranked(known)[0], job.policy
    job = replace(job.sample, policy=replace(policy, max_evaluations=3 * len(columns)))
    u = job.axes.unit(job.data.x)
    effects = np.linalg.lstsq(u - u.mean(axis=0), job.data.y)[0][columns]
    metric = metric_of(base).with_places(columns, effects / (effects.std() or 1.0))
    assert base.process is not None
    ratio = max(base.process.noise_ratio, policy.quiet_ratio)
    start = replace(base.process, metric=metric, noise_ratio=ratio)
    yield as_candidate(job, optimise(job, start))
