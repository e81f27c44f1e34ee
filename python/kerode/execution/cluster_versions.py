"""Jobs travel as pickles, which a cluster with other versions misreads or dies of."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import distributed
from distributed.versions import get_versions

Versions = dict[str, str]


class VersionsDiffer(ValueError):
    pass


def require_same_dask(address: str, timeout: float) -> None:
    """Asks without a Client, which may not connect to another version's scheduler."""

    async def ask() -> dict[str, Any]:
        security = distributed.Security().get_connection_args("client")
        async with distributed.rpc(
            address, timeout=timeout, connection_args=security
        ) as scheduler:
            return _by_place(
                await scheduler.versions(),
                await scheduler.broadcast(msg={"op": "versions"}, on_error="ignore"),
            )

    with ThreadPoolExecutor(1) as thread:  # In a notebook, this one has a loop already.
        reports = thread.submit(asyncio.run, ask()).result()
    for place, report in reports.items():
        _require_same(place, _dask_versions(report), _dask_versions(get_versions()))


def require_same_kerode(client: Any) -> None:
    def ask() -> dict[str, str]:  # Nested, so that it is sent whole and not imported.
        try:
            return {"kerode": __import__("kerode").__version__}
        except ImportError as error:
            return {"kerode": f"missing ({error})"}

    found = _by_place(client.run_on_scheduler(ask), client.run(ask, on_error="ignore"))
    for place, versions in found.items():
        _require_same(place, versions, ask())


def _by_place(scheduler: Any, workers: dict[str, Any]) -> dict[str, Any]:
    return {"the Dask scheduler": scheduler} | {
        f"the Dask worker at {address}": answer for address, answer in workers.items()
    }


def _dask_versions(report: dict[str, Any]) -> Versions:
    packages = report["packages"]
    return {
        "Python": ".".join(packages["python"].split(".")[:2]),
        **{name: packages[name] for name in ("dask", "distributed")},
    }


def _require_same(place: str, theirs: Versions, ours: Versions) -> None:
    if differences := [
        f"{name} is {theirs[name]} there and {ours[name]} here"
        for name in ours
        if theirs[name] != ours[name]
    ]:
        raise VersionsDiffer(
            f"The versions on {place} differ from ours: {'; '.join(differences)}. "
            "Install the same ones here, on the scheduler and on every worker."
        )
