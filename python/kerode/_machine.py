"""The share of the machine that this process may use, in a container or a batch job."""

import math
import os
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
        _read_limit(group / name)
        for group in _control_groups("memory", root)
        for name in ("memory.max", "memory.limit_in_bytes")  # Versions 2 and 1.
    ]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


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


def _read_limit(file: Path) -> float:
    try:
        return int(file.read_text())
    except (OSError, ValueError):  # Absent, or "max".
        return math.inf
