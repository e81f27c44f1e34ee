"""Runs independent tasks on this machine's cores or on a Dask cluster."""

import importlib.util
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, TypeVar

import loky

from kerode._base.checks import require_count
from kerode._base.native import serial_blas
from kerode._base.threads import core_threads
from kerode.execution.workers import Crash, Workers, as_executor

__all__ = ["run_tasks"]

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_WATCH_SECONDS = 0.5
_THREAD_VARIABLES = "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"


def run_tasks(
    function: Callable[[Task], Outcome],
    tasks: Iterable[Task],
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    on_crash: Callable[[Task], Outcome] | None = None,
) -> Generator[tuple[int, Outcome], None, None]:
    """Yield ``(index, function(task))`` as tasks finish. Each task gets one thread.

    Args:
        n_jobs: local processes; None or -1 is one for each core that we may use.
        scheduler: the address of a Dask scheduler, to use instead of local processes.
        on_crash: gives the outcome of a task that kills its process. Without it, that
            is an error, as is any exception from ``function``.
    """
    tasks = list(tasks)
    if scheduler is None:
        n_jobs = loky.cpu_count() if n_jobs in (None, -1) else n_jobs
        require_count("n_jobs", n_jobs)
        where = partial(_locally, min(n_jobs or 1, max(len(tasks), 2)))
    elif n_jobs is not None:
        raise ValueError(
            "Pass n_jobs or scheduler, not both: a cluster's workers set its size."
        )
    elif importlib.util.find_spec("distributed") is None:
        raise ImportError(
            'A scheduler needs the cluster extra: pip install "dask[distributed]".'
        )
    else:
        where = partial(_on_cluster, scheduler, bool(tasks))
    return _outcomes(function, tasks, where, on_crash)


def _outcomes(
    function: Callable[[Task], Outcome],
    tasks: list[Task],
    where: Callable[[Any], AbstractContextManager[Workers[int]]],
    on_crash: Callable[[Task], Outcome] | None,
) -> Generator[tuple[int, Outcome], None, None]:
    ended, unstarted = deque[tuple[int, Any]](), deque(enumerate(tasks))
    with where(lambda *pair: ended.append(pair)) as workers:
        while unstarted or workers.keys or ended:
            if ended:
                index, outcome = ended.popleft()
                if isinstance(outcome, Crash):
                    if on_crash is None:
                        raise outcome.error
                    outcome = on_crash(tasks[index])
                yield index, outcome
            elif unstarted:
                index, task = unstarted.popleft()
                workers.start(index, partial(_on_one_thread, function, task))
            else:
                workers.wait()


def _on_one_thread(function: Callable[[Task], Outcome], task: Task) -> Outcome:
    # The same bits and comparable times, wherever the task lands.
    with serial_blas, core_threads(1):
        return function(task)


def _exit_with(parent: int) -> None:
    """End this worker when its parent ends: after ``kill -9``, nobody tells it to."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _locally(n_jobs: int, record: Any) -> Iterator[Workers[int]]:
    pool = partial(
        loky.get_reusable_executor,
        n_jobs,
        initializer=_exit_with,
        initargs=(os.getpid(),),
        env=dict.fromkeys(_THREAD_VARIABLES, "1"),
    )
    workers = Workers[int](pool() if n_jobs > 1 else None, record, pool, 2 * n_jobs)
    try:
        yield workers
    finally:
        if workers.keys:
            workers.executor.shutdown(kill_workers=True)


@contextmanager
def _on_cluster(address: str, has_work: bool, record: Any) -> Iterator[Workers[int]]:
    from kerode.execution.cluster import connected

    with connected(address, has_work) as client:
        yield Workers(as_executor(client), record)
