"""Reaches a Dask cluster that can run our calls. It needs the cluster extra."""

import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

import distributed

from kerode.execution.cluster_versions import (
    VersionsDiffer,
    require_same_dask,
    require_same_kerode,
)

_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str, has_work: bool) -> Iterator[Any]:
    with _connect(address) as client:
        if has_work and not client.nthreads():
            warnings.warn(
                f"No workers yet. Waiting for `dask worker {address}`.", stacklevel=2
            )
            client.wait_for_workers(1)
        _require_same_versions(client, address)
        try:
            yield client
        except CancelledError:
            raise ConnectionError(
                f"The scheduler at {address!r} was lost or cancelled the work. "
                "Start it again, and repeat the command."
            ) from None
        except Exception:
            with suppress(OSError):
                _require_same_versions(client, address)  # Workers may have joined.
            raise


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
