import signal
from pathlib import Path
from typing import Annotated

import typer

import kerode
from kerode.cli import options as o
from kerode.cli.terminal import (
    NO_MATPLOTLIB,
    can_plot,
    note,
    print_table,
    shows_progress,
)


def sweep(
    study: Annotated[Path, typer.Argument(help="A TOML file that describes the grid.")],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="The results file. By default, STUDY as .jsonl."
        ),
    ] = None,
    jobs: o.Jobs = None,
    scheduler: o.Scheduler = None,
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Repeat the runs that failed.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the study and count its runs.")
    ] = False,
) -> None:
    """Run problems × solvers × settings × seeds. Run it again to resume."""
    if dry_run:
        from kerode.sweeps.grid import expand

        print(f"{len(expand(study)):,} runs")
        return
    output = output or Path(study.name).with_suffix(".jsonl")
    # A batch system ends a job with SIGTERM; the workers should end with it.
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        results = kerode.sweep(
            study,
            output,
            n_jobs=jobs,
            scheduler=scheduler,
            retry_failed=retry_failed,
            progress=shows_progress(),
        )
    except KeyboardInterrupt:
        note(f"Interrupted. Finished runs are in {output}; run this again to resume.")
        raise typer.Exit(130) from None
    finally:
        signal.signal(signal.SIGTERM, earlier)
    print_table(
        ["problem", "solver", "runs", "failed", "median seconds", "median test error"],
        [
            [
                *names,
                len(runs),
                (runs["status"] == "failed").sum(),
                *runs[["seconds", "test_error"]].median(),
            ]
            for names, runs in results.groupby(["problem", "label"], sort=False)
        ],
    )
    note(f"{len(results):,} runs are in {output}.")
    if (results["status"] == "failed").all():
        note("Error: Every run failed. Mend the cause, then add --retry-failed.")
        raise typer.Exit(1)


def reproduce(
    study: Annotated[
        str | None, typer.Argument(help="One study. By default, all of them.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder to write to.")
    ] = Path("kerode-studies"),
    quick: Annotated[
        bool, typer.Option("--quick", help="Smaller sizes, for a first look.")
    ] = False,
    scheduler: o.Scheduler = None,
    list_studies: Annotated[
        bool, typer.Option("--list", help="Name the studies and stop.")
    ] = False,
) -> None:
    """Rerun the experiments of the thesis, with figures and a report."""
    if not can_plot():
        raise ImportError(NO_MATPLOTLIB)
    from kerode import studies

    if list_studies:
        print_table(None, [[name, s.title] for name, s in studies.STUDIES.items()])
        return
    report = studies.reproduce(
        study,
        output=output,
        quick=quick,
        scheduler=scheduler,
        progress=shows_progress(),
    )
    print(report)
