from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import kerode
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.outputs import has_header, require_output
from kerode.cli.terminal import note, stdout_as_file

if TYPE_CHECKING:
    import pandas as pd

    from kerode.data.schema import Schema


def suggest(
    context: typer.Context,
    table: o.TablePath,
    target: o.Targets = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many runs.")] = 1,
    bounds: c.Bounds = None,
    inputs: o.Inputs = None,
    ignore: o.Ignore = None,
    pending: Annotated[
        Path | None, typer.Option(help="A table of the runs that are under way.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A table. By default, stdout.")
    ] = None,
    threshold: c.Threshold = None,
    minimize: c.Minimize = False,
    maximize: c.Maximize = False,
    pareto: c.Pareto = None,
    constraints: c.Constraints = None,
    rules: c.Rules = None,
    categorical: o.Categorical = None,
    gradients: o.Gradients = False,
    failure_codes: o.FailureCodes = "auto",
    force: o.Force = False,
    noise: o.Noise = "auto",
    seed: o.Seed = 0,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Print the runs to make next. A row with no target is a run that failed."""
    from kerode.campaigns.suggestion import suggested
    from kerode.tables import writer
    from kerode.tables.settings import read_settings, saved_schema

    runs = o.runs_from(
        context,
        target=[*(target or []), *c.named_outputs(context)],
        bounds=c.parsed_bounds(bounds),
    )
    outputs, names = runs.schema.outputs, runs.schema.names
    if output:
        writer.require_table_name(output)
        is_own = has_header(lambda columns: {*columns} <= {*names, "fidelity"})
        require_output(output, is_own, force, table, pending)
    note(f"The inputs are {', '.join(names)}.")
    goal = c.new_goal(context, outputs)
    saved = read_settings(table) if saved_schema(table) else None
    allowed = rules or (saved.rules if saved else [])
    if allowed is None:
        raise ValueError(
            f"The rule of {table}'s campaign is a function. State it with --allow."
        )
    under_way = _pending(table, pending, runs.schema)
    chosen = suggested(
        runs, goal, n, under_way, note, allowed=allowed, noise=noise, random_state=seed
    )
    rows = [list(chosen.columns), *chosen.astype(str).to_numpy().tolist()]
    if output:
        writer.write_table(output, rows, writer.separator_for(output))
    else:
        with stdout_as_file() as file:
            writer.write_rows(file, rows, ",")


def _pending(
    table: Path, listed: Path | None, schema: "Schema"
) -> "pd.DataFrame | None":
    """Those that the user lists, or else those of the table's own campaign."""
    from kerode.tables.for_model import read_inputs
    from kerode.tables.settings import read_settings, saved_schema

    if listed:
        return read_inputs(listed, schema, note)
    if saved_schema(table) and (saved := read_settings(table)):
        campaign = kerode.Campaign(
            saved.bounds, path=table, fidelities=saved.fidelities
        )
        return campaign.pending if {*schema.names} <= {*saved.bounds} else None
    return None
