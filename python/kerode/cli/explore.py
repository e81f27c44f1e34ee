import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

import kerode
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.terminal import as_text, note


def explore(
    context: typer.Context,
    command: Annotated[
        list[str],
        typer.Argument(help="After --, the program and its arguments, with {name}s."),
    ],
    budget: Annotated[int, typer.Option(min=1, help="Runs in all, earlier ones too.")],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="The table of runs, to begin or resume."),
    ],
    bounds: c.Bounds = None,
    target: Annotated[
        list[str] | None,
        typer.Option("--target", "-t", help="The outputs to read, as a,b."),
    ] = None,
    fidelity: Annotated[
        list[str] | None,
        typer.Option(metavar="LEVEL=COST", help="Each level that {fidelity} can take."),
    ] = None,
    template: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE:NAME", help="Fill in its {name}s, as a run's NAME."),
    ] = None,
    copy: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A file or folder that each run gets."),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(metavar="REGEX", help="A run whose output has this has failed."),
    ] = None,
    result: Annotated[
        Path | None,
        typer.Option(help="The file in a run's folder to read. By default, stdout."),
    ] = None,
    files: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="The mesh file or table that a run writes."),
    ] = None,
    field: Annotated[
        str | None,
        typer.Option(
            help="Its field to keep. Without a target, runs are chosen for it."
        ),
    ] = None,
    coordinates: Annotated[
        str | None, typer.Option(help="The columns with the field's positions, as x,y.")
    ] = None,
    jobs: Annotated[
        int, typer.Option("--jobs", "-j", min=1, max=1000, help="Runs at once.")
    ] = 1,
    timeout: Annotated[
        float | None,
        typer.Option(help="Seconds, after which a run is ended as failed."),
    ] = None,
    tolerance: Annotated[
        float | None, typer.Option(help="Stop early, at this estimated error.")
    ] = None,
    threshold: c.Threshold = None,
    minimize: c.Minimize = False,
    maximize: c.Maximize = False,
    pareto: c.Pareto = None,
    constraints: c.Constraints = None,
    rules: c.Rules = None,
    failure_codes: o.FailureCodes = "auto",
    noise: o.Noise = "auto",
    seed: o.Seed = 0,
) -> None:
    """Choose runs and make them with any program. The same command resumes."""
    with _stopped_by_signals() as stop:
        from kerode.tables.settings import read_settings

        saved = read_settings(output)
        ranges = c.parsed_bounds(bounds) or (saved and saved.bounds)
        if not ranges:
            raise ValueError(
                "Give each input its bounds, such as --input mach=0.6:0.9."
            )
        targets = c.target_names(context)
        named = c.named_outputs(context)
        goal = c.new_goal(context, targets + named * bool(targets or pareto))
        # The goal may be about only some of the outputs.
        outputs = (
            [*(saved.given if saved else ()), *targets, *named]
            if targets or pareto
            else []
        )
        if bool(files) != bool(field) or (coordinates and not field):
            raise ValueError("A field needs both --files and --field.")
        if field and not targets and goal == kerode.goals.Accuracy():
            goal = kerode.goals.FieldAccuracy(field)
        axes = coordinates.split(",") if coordinates else []
        program = kerode.Program(
            command,
            templates=template or (),
            copy=copy or (),
            result=result,
            field=(files, field, *axes) if files and field else (),
            timeout=timeout,
            fail_on=fail_on or (),
            notify=note,
        )
        campaign = kerode.Campaign(
            ranges,
            goal,
            output,
            seed,
            allowed=rules or None,
            outputs=[*dict.fromkeys(outputs)],
            noise=noise,
            failure_codes=failure_codes,
            fidelities=c.parsed_fidelities(fidelity) or (saved and saved.fidelities),
        )
        try:
            campaign.run(program, budget, jobs, tolerance=tolerance, stop=stop)
        except KeyboardInterrupt:
            note(
                f"Interrupted. {output} has {len(campaign.runs)} runs; run this to "
                "resume."
            )
            raise typer.Exit(130) from None
        except OSError as error:
            error.add_note("The same command takes up every run that finished.")
            raise
        _report(campaign, output)


@contextmanager
def _stopped_by_signals() -> Iterator[threading.Event]:
    """A flag, since an import can swallow an exception. A second Ctrl-C raises."""
    stop = threading.Event()

    def handle(number: int, _: object) -> None:
        if stop.is_set() and number == signal.SIGINT:
            raise KeyboardInterrupt
        stop.set()

    before = {
        number: signal.signal(number, handle)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is not signal.SIG_IGN  # As SIGHUP is under nohup.
    }
    try:
        yield stop
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _report(campaign: "kerode.Campaign", output: Path) -> None:
    runs = campaign.data
    note(f"{output} has {len(runs)} runs, of which {runs.n_failed} failed.")
    if runs.has_failed.all():
        raise typer.Exit(1)
    if campaign.error >= 0:
        note(f"Estimated {campaign.goal.measure}: {campaign.error:.2g}.")
    if hasattr(campaign.goal, "senses"):
        front = campaign.front[campaign.pending.columns.tolist() + runs.schema.outputs]
        if front.empty:
            note("No run meets the constraints.")
        for row in front.to_dict("records"):
            print(
                ", ".join(
                    f"{as_text(name)} = {as_text(str(x))}" for name, x in row.items()
                )
            )
