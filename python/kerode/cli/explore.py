import signal
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer

import kerode
from kerode._base.checks import require_number
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.terminal import as_text, note


def explore(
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
    result: Annotated[
        Path | None,
        typer.Option(help="The file in a run's folder to read. By default, stdout."),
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
    constraints: c.Constraints = None,
    noise: o.Noise = "auto",
    seed: o.Seed = 0,
) -> None:
    """Choose runs and make them with any program. The same command resumes."""
    from kerode.campaigns.attempt import Outcome
    from kerode.campaigns.file import read_settings
    from kerode.campaigns.program import Program

    stored = read_settings(output) or {}
    ranges = c.parsed_bounds(bounds) or stored.get("bounds")
    costs = c.parsed_fidelities(fidelity) or stored.get("fidelities")
    if not ranges:
        raise ValueError("Give each input its bounds, such as --input mach=0.6:0.9.")
    if timeout is not None:
        require_number("--timeout", timeout)
    targets = [name.strip() for names in target or [] for name in names.split(",")]
    limits = c.parsed_constraints(constraints)
    goal = c.new_goal(targets, threshold, minimize, limits)
    outputs = list(dict.fromkeys([*targets, *limits])) if targets else []
    if {*outputs} < {*stored.get("outputs", ())}:  # The goal may be about only some.
        outputs = stored["outputs"]
    campaign = kerode.Campaign(
        ranges, goal, output, seed, outputs=outputs, noise=noise, fidelities=costs
    )
    program = Program(
        command,
        inputs=campaign._space.names,
        outputs=lambda: campaign._ledger.runs.outputs,
        folder=output.with_name(f"{output.name}.d"),
        result=result,
        timeout=timeout,
        notify=note,
    )

    def take_up(inputs: dict[str, Any], outputs: Any) -> None:
        if not campaign._ledger.is_saved(inputs):
            campaign._record(inputs, Outcome(outputs))

    program.recover(take_up)
    try:
        with _ending_as_ctrl_c(), ThreadPoolExecutor(jobs) as pool:
            try:
                campaign.run(program, budget, jobs, pool, tolerance=tolerance)
            except (OSError, ValueError) as error:
                note("Stopping once the runs under way have ended.")
                pool.shutdown()
                if isinstance(error, OSError):
                    program.mark_unsaved(campaign._ledger.is_saved)
                    error.add_note("The same command takes up every run that finished.")
                raise
            finally:
                program.stop()
    except KeyboardInterrupt:
        note(
            f"Interrupted. {output} has {len(campaign.runs)} runs; run this to resume."
        )
        raise typer.Exit(130) from None
    _report(campaign, output)


@contextmanager
def _ending_as_ctrl_c() -> Iterator[None]:
    """The runs have sessions of their own, so only we can pass an ending on."""
    fatal = [
        number
        for number in (signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) is signal.SIG_DFL  # Under nohup, SIGHUP is not.
    ]
    for number in fatal:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in fatal:
            signal.signal(number, signal.SIG_DFL)


def _report(campaign: "kerode.Campaign", output: Path) -> None:
    runs = campaign._ledger.runs
    note(f"{output} has {len(runs)} runs, of which {runs.n_failed} failed.")
    if runs.n_failed == len(runs):
        note(f"Once the command works, delete {output} and start again.")
        raise typer.Exit(1)
    if campaign.error >= 0:
        note(f"Estimated {campaign.goal.measure}: {campaign.error:.2g}.")
    scores = campaign.goal.scores(runs.truths)
    if scores is not None and scores.isna().all():
        note("No run meets the constraints.")
    elif scores is not None:
        best = campaign.best[runs.space.names + runs.outputs]
        print(", ".join(f"{as_text(name)} = {value}" for name, value in best.items()))
