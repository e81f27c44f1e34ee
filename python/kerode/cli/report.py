from pathlib import Path
from typing import Annotated

import typer

import kerode
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.outputs import holds, require_output
from kerode.cli.saved import load_fitted
from kerode.cli.terminal import NO_MATPLOTLIB, can_plot, note

_GOAL = "threshold", "minimize", "maximize", "pareto", "constraints"


def report(
    context: typer.Context,
    table: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A table of runs, or a saved model."),
    ],
    runs: Annotated[
        Path | None, typer.Argument(help="After a model: the runs it was fitted to.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="By default, SOURCE as .html.")
    ] = None,
    title: Annotated[str | None, typer.Option(help="The page's heading.")] = None,
    target: o.Targets = None,
    inputs: o.Inputs = None,
    ignore: o.Ignore = None,
    threshold: c.Threshold = None,
    minimize: c.Minimize = False,
    maximize: c.Maximize = False,
    pareto: c.Pareto = None,
    constraints: c.Constraints = None,
    force: o.Force = False,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Write one HTML page on a campaign or a model: the answer, trust and failures."""
    from kerode.tables.for_model import read_tested_runs

    if not can_plot():
        raise ImportError(NO_MATPLOTLIB)
    output = output or Path(table.name).with_suffix(".html")
    require_output(output, lambda _: True, force, table, runs)  # It checks its own.
    has_goal = threshold is not None or any(context.params[name] for name in _GOAL)
    if not (table.suffix == ".npz" or (table.is_file() and holds("manifest")(table))):
        if runs:
            raise ValueError(f"{runs} goes after a saved model, and {table} is none.")
        campaign = _campaign(context, has_goal)
        note(f"Fitting and testing a model of {len(campaign.data):,} runs.")
        kerode.report(campaign, output, title=title, force=force)
    elif has_goal or target or ignore:
        raise ValueError("A goal, --target and --ignore go with a table, not a model.")
    else:
        model = load_fitted(table)
        if runs and isinstance(model, kerode.FieldRegressor):
            raise ValueError("The report of a field takes no table of runs.")
        own = runs and read_tested_runs(
            runs, o.reading(context), model.schema_, inputs, note
        )
        kerode.report(model, output, own, title=title, force=force)
    note(f"Saved {output}.")


def _campaign(context: typer.Context, has_goal: bool) -> "kerode.Campaign":
    """The table's own, with its saved goal by default; or else one of its rows."""
    from kerode.campaigns.stored_goal import goal_from
    from kerode.campaigns.suggestion import campaign_of
    from kerode.tables.settings import read_settings, saved_schema

    given, named = context.params, c.named_outputs(context)
    table = Path(given["table"])
    if not (saved_schema(table) and (saved := read_settings(table))):
        runs = o.runs_from(context, target=[*(given["target"] or ()), *named])
        if runs.schema.classes:
            raise ValueError(
                "The target holds classes. Fit a model, and then run: kerode report "
                f"MODEL {table}"
            )
        return campaign_of(
            runs, c.new_goal(context, runs.schema.outputs), lambda _: None
        )
    if given["inputs"] or given["ignore"]:
        raise ValueError(f"{table} is a campaign's, which has its own inputs.")
    targets = c.target_names(context)
    if targets and not has_goal:
        raise ValueError(
            "For a campaign, --target goes with a goal, such as --minimize."
        )
    if saved.goal and not has_goal:
        goal = goal_from(saved.goal)
    else:
        goal = c.new_goal(context, targets + named * bool(targets or given["pareto"]))
        if not has_goal:
            note(f"{table} was saved without its goal. State any, as with --minimize.")
    return kerode.Campaign(
        saved.bounds, goal, table, fidelities=saved.fidelities, **saved.options
    )
