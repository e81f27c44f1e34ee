"""From a table to one tuned model for each output, within the time allowed."""

import numpy as np

from kerode._checks import Array
from kerode._deadline import Deadline
from kerode._native import serial_blas
from kerode._progress import progress_bar
from kerode.tuning.data import Data
from kerode.tuning.job import Job
from kerode.tuning.policy import Policy
from kerode.tuning.probes import Probes
from kerode.tuning.settings import Settings
from kerode.tuning.tune import tune
from kerode.tuning.tuned import Tuned


def fit_outputs(
    x: Array,
    columns: Array,
    weights: Array,
    *,
    settings: Settings,
    policy: Policy,
    earlier: list[Tuned] | None,
    deadline: Deadline,
    progress: bool,
) -> tuple[list[Tuned], bool]:
    """The outputs, and whether Ctrl-C cut them short. Each has a row of ``weights``."""
    outputs, interrupted = list[Tuned](), False
    with (
        serial_blas,
        np.errstate(all="ignore"),
        progress_bar("Tuning", None, shown=progress) as report,
    ):
        for index, y in enumerate(columns):
            data = Data.merged(x, y, weights[index])
            share = deadline.share(len(columns) - index)
            job = Job(data, settings, policy, share, Probes(data, settings.seed))
            tuned, stopped = tune(job, earlier[index] if earlier else None, report)
            outputs.append(tuned)
            if stopped:
                interrupted, deadline = True, Deadline.after(0)
    return outputs, interrupted
