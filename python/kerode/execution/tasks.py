"""Runs independent tasks on this machine's cores or on a Dask cluster."""

import importlib.util
import os
import threading
import time
from collections.abc import Callable, Generator, Iterable
from concurrent.futures.process import BrokenProcessPool
from functools import cache, partial
from typing import TypeVar

import joblib
from threadpoolctl import ThreadpoolController

from kerode._base.checks import require_count
from kerode._base.native import serial_blas

__all__ = ["run_tasks"]

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")

_WATCH_SECONDS = 0.5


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
    numbered = dict(enumerate(tasks))
    if scheduler is not None:
        if n_jobs is not None:
            raise ValueError(
                "Pass n_jobs or scheduler, not both: a cluster's workers set its size."
            )
        return _on_cluster(function, numbered, scheduler, on_crash)
    if n_jobs is None or n_jobs == -1:
        n_jobs = joblib.cpu_count()
    require_count("n_jobs", n_jobs)
    return _locally(function, numbered, min(n_jobs, max(len(numbered), 2)), on_crash)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _on_one_thread(
    function: Callable[[Task], Outcome], index: int, task: Task
) -> tuple[int, Outcome]:
    # The same bits and comparable times, wherever the task lands.
    with serial_blas, _openmp().limit(limits=1):
        return index, function(task)


def _exit_with(parent: int) -> None:
    """End this worker when its parent ends: after ``kill -9``, nobody tells it to."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(_WATCH_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _locally(
    function: Callable[[Task], Outcome],
    pending: dict[int, Task],
    n_jobs: int,
    on_crash: Callable[[Task], Outcome] | None,
) -> Generator[tuple[int, Outcome], None, None]:
    def run(indices: list[int]) -> Generator[tuple[int, Outcome], None, None]:
        # No batches: a finished task must not wait for others before it is recorded.
        with joblib.parallel_config(
            "loky",
            inner_max_num_threads=1,
            initializer=_exit_with,
            initargs=(os.getpid(),),
        ):
            pool = joblib.Parallel(
                n_jobs, return_as="generator_unordered", batch_size=1
            )
        call = joblib.delayed(_on_one_thread)
        for index, outcome in pool([call(function, i, pending[i]) for i in indices]):
            del pending[index]
            yield index, outcome

    while pending:
        try:
            yield from run(list(pending))
        except BrokenProcessPool:
            if on_crash is None:
                raise
            # The pool cannot say which task killed it: try the suspects one by one.
            for index in list(pending)[: 2 * n_jobs]:
                try:
                    yield from run([index])
                except BrokenProcessPool:
                    yield index, on_crash(pending.pop(index))


def _on_cluster(
    function: Callable[[Task], Outcome],
    tasks: dict[int, Task],
    address: str,
    on_crash: Callable[[Task], Outcome] | None,
) -> Generator[tuple[int, Outcome], None, None]:
    if importlib.util.find_spec("distributed") is None:
        raise ImportError(
            'A scheduler needs the cluster extra: pip install "dask[distributed]".'
        )
    from kerode.execution.cluster import run_on_cluster

    # Whole calls, since Dask would look inside dicts and tuples for tasks of its own.
    return run_on_cluster(
        {i: partial(_on_one_thread, function, i, task) for i, task in tasks.items()},
        address,
        None if on_crash is None else lambda i: (i, on_crash(tasks[i])),
    )
