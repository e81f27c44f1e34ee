"""Runs independent jobs on a Dask cluster. It needs the cluster extra."""

import warnings
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any, TypeVar

import distributed

from kerode.execution.cluster_versions import (
    VersionsDiffer,
    require_same_dask,
    require_same_kerode,
)

Outcome = TypeVar("Outcome")

_CONNECT_SECONDS = 10


def run_on_cluster(
    jobs: dict[int, Callable[[], Outcome]],
    address: str,
    on_crash: Callable[[int], Outcome] | None,
) -> Generator[Outcome, None, None]:
    """Yield each job's outcome as it finishes, or ``on_crash`` of its key."""
    with _connect(address) as client:
        if jobs and not client.nthreads():
            warnings.warn(
                f"No workers yet. Waiting for `dask worker {address}`.", stacklevel=2
            )
            client.wait_for_workers(1)
        _require_same_versions(client, address)
        try:
            yield from _run_all(client, jobs, on_crash)
        except CancelledError:
            raise ConnectionError(
                f"The scheduler at {address!r} was lost or cancelled the work. "
                "Start it again, and repeat the command."
            ) from None
        except Exception:
            with suppress(OSError):
                _require_same_versions(client, address)  # Workers may have joined.
            raise


def _run_all(
    client: Any,
    jobs: dict[int, Callable[[], Outcome]],
    on_crash: Callable[[int], Outcome] | None,
) -> Generator[Outcome, None, None]:
    futures = {client.submit(job, pure=False): key for key, job in jobs.items()}
    suspects = []
    for future in distributed.as_completed(futures, loop=client.loop):
        key = futures.pop(future)
        try:
            yield future.result()
        except distributed.KilledWorker:
            suspects.append(key)
    # Dask blames every job that a dying worker held, so try the suspects one by one.
    for key in suspects:
        try:
            yield client.submit(jobs[key], pure=False).result()
        except distributed.KilledWorker:
            if on_crash is None:
                raise
            yield on_crash(key)


def _connect(address: str) -> Any:
    try:
        require_same_dask(address, _CONNECT_SECONDS)
        return distributed.Client(
            address, timeout=_CONNECT_SECONDS, set_as_default=False
        )
    except VersionsDiffer:
        raise
    except (OSError, ValueError) as error:
        raise ConnectionError(
            f"No Dask scheduler answers at {address!r} ({error}). Start one with "
            "`dask scheduler`, and pass the address that it prints."
        ) from None


def _require_same_versions(client: Any, address: str) -> None:
    require_same_dask(address, _CONNECT_SECONDS)
    require_same_kerode(client)
