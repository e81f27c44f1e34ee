"""From a table to one tuned model for each output, within the time allowed."""

from functools import partial

import numpy as np

from kerode._checks import Array
from kerode._deadline import Deadline
from kerode._native import core, serial_blas
from kerode._progress import progress_bar
from kerode._workers import core_threads, side_by_side
from kerode.tuning.job import Job
from kerode.tuning.policy import Policy
from kerode.tuning.probes import Probes
from kerode.tuning.settings import Settings
from kerode.tuning.targets import targets_of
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
    """The outputs, and whether Ctrl-C cut them short. Each has a row of ``weights``.

    Within small matrices threads gain little, so there they go to whole outputs, or
    else to one output's candidates.
    """
    n_threads, q = core.max_threads(), len(columns)
    is_small = len(x) <= policy.search_rows
    n_lanes = min(n_threads, q) if is_small and len(x) >= policy.threaded_rows else 1
    outputs, interrupted = dict[int, Tuned](), False

    def fit_one(index: int) -> None:
        nonlocal interrupted
        share = deadline.share(-((index - q) // n_lanes))
        seed, threads = settings.seed, n_threads // n_lanes
        probes = Probes.among(targets[index][0], policy, seed)
        job = Job(targets[index], settings, policy, share, probes, threads)
        outputs[index], stopped = tune(job, earlier[index] if earlier else None, report)
        if stopped:
            interrupted = True
            deadline.cancel()

    with (
        serial_blas,
        core_threads(1 if is_small else n_threads),
        np.errstate(all="ignore"),
        progress_bar("Tuning", None, shown=progress) as report,
    ):
        # All are checked before any is fitted.
        targets = [
            targets_of(x, y, w, settings, policy)
            for y, w in zip(columns, weights, strict=True)
        ]
        if n_lanes > 1:
            tasks = [partial(fit_one, index) for index in range(q)]
            try:
                list(side_by_side(tasks, n_lanes, deadline))
            except KeyboardInterrupt:
                interrupted = True
        for index in range(q):
            if index not in outputs:
                fit_one(index)
    return [outputs[index] for index in range(q)], interrupted
