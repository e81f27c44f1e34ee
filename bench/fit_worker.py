"""Timed fits in a process of their own, with any release of kerode and any threads.

kerode is imported only inside the worker, once its path and threads are set.
"""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from measure import peak_megabytes

Array = NDArray[np.float64]
Case = tuple[Array, Array, Array, Array]  # x, y, x_test, y_test


class Fit(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    prediction: Array
    error: float


@contextmanager
def worker(
    threads: int = 1, release: Path | None = None
) -> Iterator[Callable[..., Fit]]:
    """A function that fits ``(case, added=0, **options)``, and waits for it."""
    with release_pool(release, threads) as pool:
        yield lambda case, **options: pool.submit(_fit, tuple(case), **options).result()


@contextmanager
def release_pool(
    release: Path | None, threads: int = 1
) -> Iterator[ProcessPoolExecutor]:
    """One process, in which kerode is that release, or else the installed one."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(_start, threads, release).result()
        yield pool


def _start(threads: int, release: Path | None) -> None:
    os.environ["OMP_NUM_THREADS"] = str(threads)
    if release:
        sys.path.insert(0, str(release.resolve()))
    import kerode

    if release and Path(kerode.__file__).parents[1] != release.resolve():
        raise ValueError(
            f"--baseline is {release}, but kerode came from {kerode.__file__}. The "
            "folder must hold a kerode package, and an editable install hides it."
        )
    warnings.simplefilter("ignore")
    _fit(kerode.datasets.load_front("step1"))  # No timed fit pays for imports.
    threadpool_limits(threads)


def _fit(case: Case, added: int = 0, **options: Any) -> Fit:
    """With ``added``, time a warm refit after that many more rows."""
    from kerode import KerODERegressor

    x, y, x_test, y_test = case
    estimator = KerODERegressor(warm_start=added > 0, **options)
    if added:
        estimator.fit(x[:-added], y[:-added])
    seconds = []

    def fit() -> None:
        cpu, wall = time.process_time(), time.perf_counter()
        estimator.fit(x, y)
        seconds.extend([time.process_time() - cpu, time.perf_counter() - wall])

    megabytes = peak_megabytes(fit)
    prediction = estimator.predict(x_test)
    error = np.sqrt(np.mean((prediction - y_test) ** 2))
    return Fit(*seconds, megabytes, prediction, error)
