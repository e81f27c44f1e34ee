"""The share of the machine that this process may use, in a container or a batch job."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path, PurePosixPath


def memory_limit() -> float:
    """Bytes that one job may plan to use: half of what we have, unless overridden."""
    if not (setting := os.environ.get("KERODE_MEMORY_GB")):
        return available_memory() / 2
    with suppress(ValueError):
        if float(setting) > 0:
            return float(setting) * 1e9
    raise ValueError(
        "KERODE_MEMORY_GB must be a positive number of gigabytes, such as 8, "
        f"got {setting!r}."
    )


@cache
def available_memory(root: Path = Path("/")) -> float:
    """The machine's bytes, or the tightest limit of this process's control groups."""
    limits = [
        limit
        for group in _control_groups("memory", root)
        for limit in _read_limits(group, "memory.max", "memory.limit_in_bytes")
    ]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def thread_ceiling() -> int | None:
    """The most threads that the calling thread should start, beyond what OpenMP knows.

    The core asks once in each thread. A pool's other workers use the other cores.
    joblib's and Dask's own processes set OMP_NUM_THREADS, but their threads cannot.
    """
    if os.environ.get("OMP_NUM_THREADS"):
        return None
    return 1 if _in_joblib_worker() or _in_dask_worker() else cpu_quota()


@cache
def cpu_quota(root: Path = Path("/")) -> int | None:
    """The CPUs' worth of time that this process's control groups allow, rounded up.

    ``joblib.cpu_count`` reads the top group alone, and is slow to import.
    """
    quotas = []
    for group in _control_groups("cpu", root):
        match _read_limits(group, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                quotas.append(math.ceil(quota / period))
    return min(quotas, default=None)


def _in_joblib_worker() -> bool:
    if "joblib" not in sys.modules:
        return False
    from joblib.parallel import get_active_backend

    return bool(get_active_backend()[0].nesting_level)


def _in_dask_worker() -> bool:
    if "distributed" in sys.modules:
        from distributed import get_worker

        with suppress(ValueError):
            return get_worker() is not None
    return False


def _control_groups(controller: str, root: Path) -> Iterator[Path]:
    """The folders of this process's groups and of those above, whose limits bind too.

    Slurm puts a job's limit on a group above the process's own. A container may see
    its own group as the top, under a name that it cannot find.
    """
    with suppress(OSError):  # Only Linux has them.
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                top = root / "sys/fs/cgroup" / (controller if controllers else "")
                group = PurePosixPath(name.lstrip("/"))
                yield from (top / above for above in (group, *group.parents))


def _read_limits(group: Path, *names: str) -> list[int]:
    """The numbers in those files that exist: versions 1 and 2 name them differently.

    "max" and -1, which stand for no limit, are left out.
    """
    words = []
    for name in names:
        with suppress(OSError):
            words += (group / name).read_text().split()
    return [int(word) for word in words if word.isdigit()]
