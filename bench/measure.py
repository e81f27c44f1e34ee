"""Clocks, memory gauges and tables for the speed benchmarks."""

import ctypes
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

T = TypeVar("T")
IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def in_fresh_process(job: Callable[..., T], *arguments: Any, how: str = "spawn") -> T:
    with ProcessPoolExecutor(1, mp_context=get_context(how)) as pool:
        return pool.submit(job, *arguments).result()


@contextmanager
def one_cpu() -> Iterator[None]:
    """One thread for BLAS and OpenMP. JAX sizes its pool by affinity, so pin too."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        with threadpool_limits(1):
            yield
    finally:
        os.sched_setaffinity(0, allowed)


def seconds_for(
    job: Callable[[], Any], clock: Callable[[], float] = time.process_time
) -> float:
    start = clock()
    job()
    return clock() - start


def race(jobs: Mapping[T, Callable[[], Any]], rounds: int) -> dict[T, float]:
    """Each job's least CPU time. They take turns, so a slow spell hits them all."""
    times = [[seconds_for(job) for job in jobs.values()] for _ in range(rounds)]
    return dict(zip(jobs, np.min(times, axis=0), strict=True))


def peak_megabytes(job: Callable[[], Any]) -> float:
    """How far the job raises resident memory. It needs Linux and glibc."""

    def status(field: str) -> float:
        text = Path("/proc/self/status").read_text()
        return int(re.findall(rf"{field}:\s*(\d+)", text)[0]) * 1024 / 1e6

    ctypes.CDLL(None).malloc_trim(0)  # Or the job could hide in memory freed earlier.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the high-water mark.
    before = status("VmRSS")
    job()
    return status("VmHWM") - before


def require_agreement(name: str, theirs: Any, ours: Any, tolerance: float) -> None:
    error = np.abs(np.asarray(theirs) - ours).max() / np.abs(ours).max()
    if not error <= tolerance:
        raise AssertionError(f"{name} disagrees, by {error:.1e} of the largest entry")


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms")
    return f"{scale * seconds:.3g} {unit}"


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def summary(
    header: Sequence[str], groups: Mapping[str, Mapping[str, Iterable[float]]]
) -> str:
    """Print every case. Give each group's geometric mean, least and greatest."""
    cases = {name: row for group in groups.values() for name, row in group.items()}
    rows = [[name, *map(_figure, row)] for name, row in cases.items()]
    print(table(["", *header], rows), end="\n\n")
    rows = [
        [title, *map(_spread, zip(*group.values(), strict=True))]
        for title, group in groups.items()
    ]
    return table(["", *header], rows)


def _spread(values: Sequence[float]) -> str:
    mean = _figure(np.exp(np.mean(np.log(values))))
    least, greatest = _figure(np.min(values)), _figure(np.max(values))
    return mean if least == greatest else f"{mean} ({least}–{greatest})"


def _figure(value: float) -> str:
    if np.isnan(value):
        return "–"
    return f"{float(f'{value:.{3 if 1 < value < 2 else 2}g}'):,g}"
