"""From a table to one tuned model for each output, within the time allowed."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from kerode._base.deadline import Deadline
from kerode._base.native import core, serial_blas
from kerode._base.progress import progress_bar
from kerode._base.threads import alone, core_threads, side_by_side
from kerode.model.encoding import Encoding
from kerode.tuning.learner import Learner
from kerode.tuning.observations import Observations
from kerode.tuning.policy import Policy
from kerode.tuning.regimes.division import divided
from kerode.tuning.regimes.fit import Division, with_its_regimes
from kerode.tuning.settings import Settings
from kerode.tuning.targets import require_suited
from kerode.tuning.tuned import Tuned


def fit_outputs(
    observations: Sequence[Observations],
    encoding: Encoding,
    *,
    settings: Settings,
    policy: Policy,
    earlier: list[Tuned] | None,
    deadline: Deadline,
    progress: bool,
) -> list[Tuned]:
    """Ctrl-C cuts them short, and is left in the deadline.

    Within small matrices threads gain little, so there they go to whole outputs, or
    else to one output's candidates.
    """
    for seen in observations:
        require_suited(seen, settings, policy)
    n_threads, q, n = core.max_threads(), len(observations), len(observations[0].y)
    is_small = n <= policy.search_rows
    n_lanes = min(n_threads, q) if is_small and n >= policy.threaded_rows else 1
    outputs, whole = dict[int, Tuned](), None

    counted = [s if s.weights.all() else s.take(s.weights > 0) for s in observations]
    starts: Sequence[Tuned | None] = earlier or [None] * q

    def learner_of(index: int) -> Learner:
        share = deadline.share(-((index - q) // n_lanes))
        return Learner(settings, policy, share, n_threads // n_lanes, report)

    def fit_one(index: int) -> None:
        own = counted[index], divisions[index], encoding, starts[index]
        outputs[index] = with_its_regimes(learner_of(index), *own, whole)

    search = partial(divided, counted, settings, starts, deadline.share(2))
    # A fit that may be wasted must have a thread and time to spare.
    may_guess = q == 1 < n_threads and is_small and deadline.at == np.inf
    may_guess &= not (earlier or settings.n_regimes) and counted[0].regimes is None

    with (
        serial_blas,
        core_threads(1 if is_small else n_threads),
        np.errstate(all="ignore"),
        progress_bar("Tuning", None, shown=progress) as report,
    ):
        try:
            if may_guess:
                divisions, whole = _meanwhile(
                    search, learner_of(0), counted[0], encoding
                )
            else:
                divisions = search()
        except KeyboardInterrupt:
            divisions = [None] * q
            deadline.interrupt()
        if n_lanes > 1:
            tasks = [partial(fit_one, index) for index in range(q)]
            try:
                list(side_by_side(tasks, n_lanes, deadline))
            except KeyboardInterrupt:
                deadline.interrupt()
        for index in range(q):
            if index not in outputs:
                fit_one(index)
    return [outputs[index] for index in range(q)]


def _meanwhile(
    search: Callable[[], list[Division | None]],
    learner: Learner,
    seen: Observations,
    encoding: Encoding,
) -> tuple[list[Division | None], Tuned | None]:
    """The search for regimes, beside the fit without them, which is mostly wanted."""

    def searched() -> list[Division | None]:
        (division,) = alone(search)
        if division and not division.may_be_front:
            learner.deadline.cancel()
        return [division]

    with ThreadPoolExecutor(1, "kerode") as pool:
        found = pool.submit(searched)
        whole = with_its_regimes(learner, seen, None, encoding, None)
        try:
            return found.result(), whole
        except KeyboardInterrupt:
            learner.deadline.interrupt()
            return [None], whole
