"""Python threads for independent pieces of a fit, each on one thread of the core."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from kerode._base.deadline import Deadline

T = TypeVar("T")


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def core_threads(count: int) -> Any:
    """A context in which this thread's calls into the core use ``count`` threads."""
    return _openmp().limit(limits=count)


def alone(task: Callable[[], T], n_threads: int = 1) -> T:
    with core_threads(n_threads), np.errstate(all="ignore"):
        return task()


def side_by_side(
    tasks: Sequence[Callable[[], T]], n_threads: int, deadline: Deadline
) -> Iterator[T]:
    """The results in order, with the same bits however many threads there are.

    If the caller stops early, as after Ctrl-C, ``deadline`` is cancelled, which is what
    ends the tasks that still run.
    """

    if min(n_threads, len(tasks)) <= 1:
        # Two threads of the core round as one does.
        yield from (alone(task, min(n_threads, 2)) for task in tasks)
        return
    with ThreadPoolExecutor(min(n_threads, len(tasks)), "kerode") as pool:
        try:
            yield from pool.map(alone, tasks)
        except BaseException:
            deadline.cancel()
            raise
