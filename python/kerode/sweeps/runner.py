"""Runs what a study still lacks, and records each run as it finishes."""

import os
import warnings
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from kerode._base.progress import progress_bar
from kerode.execution.tasks import run_tasks
from kerode.sweeps.grid import Study, expand
from kerode.sweeps.record_format import Record
from kerode.sweeps.records import FAILED, as_frame, open_results
from kerode.sweeps.run import crashed, perform

if TYPE_CHECKING:
    import pandas as pd


def sweep(
    study: Study,
    output: str | os.PathLike[str] | None = None,
    *,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    retry_failed: bool = False,
    progress: bool = False,
) -> "pd.DataFrame":
    """Run a grid of problems × solvers × settings × seeds; return a row for each run.

    Args:
        study: a TOML file, or a dict with the same keys. See docs/sweeps.md.
        output: a file of JSON lines. Runs that it already holds are not repeated.
        n_jobs: local processes, by default one for each core.
        scheduler: the address of a Dask scheduler, to use instead.
        retry_failed: also repeat the runs that ``output`` records as failed.
        progress: show a bar on stderr.
    """
    runs = expand(study)
    with ExitStack() as stack:
        records: dict[str, Record] = {}
        append = None
        if output is not None:
            records, append = stack.enter_context(open_results(output))
        missing = [
            run
            for run in runs
            if run.id not in records
            or (retry_failed and records[run.id]["status"] == FAILED)
        ]
        finished = run_tasks(
            perform, missing, n_jobs=n_jobs, scheduler=scheduler, on_crash=crashed
        )
        advance = stack.enter_context(
            progress_bar("sweep", len(missing), shown=progress and bool(missing))
        )
        n_done = len(runs) - len(missing)
        for _, record in stack.enter_context(closing(finished)):
            records[record["id"]] = record
            if append is not None:
                append(record)
            n_done += 1
            advance(f"{n_done:,} of {len(runs):,} runs")
    results = [records[run.id] for run in runs]
    if failed := [record for record in results if record["status"] == FAILED]:
        warnings.warn(
            f"{len(failed):,} of {len(runs):,} runs failed. The first, "
            f"{failed[0]['solver']} on {failed[0]['problem']}: {failed[0]['message']}",
            RuntimeWarning,
            stacklevel=2,
        )
    return as_frame(results)
