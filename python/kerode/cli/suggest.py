from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kerode
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.terminal import note, require_output, stdout_as_file
from kerode.tables import TableOptions

if TYPE_CHECKING:
    import pandas as pd

    from kerode.campaigns.space import Space


def suggest(
    table: o.TablePath,
    target: o.Targets,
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
    constraints: c.Constraints = None,
    noise: o.Noise = "auto",
    seed: o.Seed = 0,
    sep: o.Sep = None,
    decimal: o.Decimal = None,
    header_row: o.HeaderRow = None,
    encoding: o.Encoding = None,
    sheet: o.Sheet = None,
) -> None:
    """Print the runs to make next. A row with no target is a run that failed."""
    from kerode.campaigns.file import read_settings
    from kerode.campaigns.names import without_slopes
    from kerode.campaigns.space import Space
    from kerode.tables.training import read_training_table
    from kerode.tables.writer import write_rows, write_table

    if output:
        require_output(output, table, pending)
    given, limits = c.parsed_bounds(bounds), c.parsed_constraints(constraints)
    stored, names = read_settings(table) or {}, [*(target or []), *limits]
    reading = TableOptions(sep, decimal, header_row, encoding, sheet)
    known, costs = stored.get("bounds", {}) | given, stored.get("fidelities")
    has_levels = any(isinstance(bound, list) for bound in given.values())
    if (stored or has_levels) and not (inputs or ignore):
        x, y = _read_campaign(table, reading, Space.of(known, costs), names)
    else:
        x, y = read_training_table(
            table,
            reading,
            targets=names,
            inputs=inputs or [],
            ignore=ignore or [],
            notify=note,
            keep_failed=True,
            also_inputs=list(given),
        )
        x, y, costs = x.dropna(), y[x.notna().all(axis=1)], None
    outputs = without_slopes(list(y.columns), list(x.columns))
    if n_failed := int(y.isna().all(axis=1).sum()):
        note(f"{n_failed} of {len(x)} runs have no result, and count as failed.")
    ranges = _ranges(x.iloc[:, :-1] if costs else x, _respelled(known, x))
    goal = c.new_goal(outputs, threshold, minimize, _respelled(limits, y))
    campaign = kerode.Campaign(
        ranges, goal, random_state=seed, outputs=outputs, noise=noise, fidelities=costs
    )
    campaign.tell(x, y)
    if pending:
        campaign.pending = _read_pending(pending, campaign)
    chosen = campaign.ask(n)
    if campaign.history.size:
        note(f"Estimated {goal.measure} after {len(x)} runs: {campaign.error:.2g}.")
    constants = {name: x[name].iloc[0] for name in x.columns if name not in chosen}
    cells = chosen.assign(**constants)[x.columns].astype(str)
    rows = [list(cells.columns), *cells.to_numpy().tolist()]
    if output:
        write_table(output, rows, "\t" if output.suffix == ".tsv" else ",")
    else:
        with stdout_as_file() as file:
            write_rows(file, rows, ",")


def _respelled(named: dict[str, Any], frame: "pd.DataFrame") -> dict[str, Any]:
    """With the names as the table spells them."""
    from kerode.tables.layout import name_key

    columns = {name_key(name): name for name in frame.columns}
    return {columns.get(name_key(name), name): value for name, value in named.items()}


def _ranges(x: "pd.DataFrame", known: dict[str, Any]) -> dict[str, Any]:
    """An input without bounds keeps to its range so far, and a constant stays so."""
    ranges = {}
    for name, values in x.items():
        if name in known:
            ranges[str(name)] = known[str(name)]
        elif len(values) < 2:
            raise ValueError(
                f"With so few runs, {name!r} needs bounds: --input {name}=LOW:HIGH. If "
                "it is no input, pass --ignore."
            )
        elif (low := values.min()) < (high := values.max()):
            ranges[str(name)] = low, high
            note(f"Keeping {name} within {low:g}:{high:g}; --input sets other bounds.")
    if not ranges:
        raise ValueError("No input varies. Give one bounds: --input NAME=LOW:HIGH.")
    return ranges


def _read_campaign(
    path: Path, reading: TableOptions, space: "Space", targets: list[str]
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """With levels, fidelities and gradients, which need every input to be known."""
    from kerode.campaigns.reading import read_inputs, read_results
    from kerode.tables.reader import open_table
    from kerode.tables.training import select

    with open_table(path, reading, space.names + targets, note) as table:
        outputs = [table.columns[i] for i in select(table, targets)]
        (rows,) = table.chunks(whole=True, empty_ok=True)
        note(f"The inputs are {', '.join(space.names)}.")
        return read_inputs(table, rows, space), read_results(
            table, rows, space, outputs
        )


def _read_pending(path: Path, campaign: "kerode.Campaign") -> "pd.DataFrame":
    from kerode.campaigns.reading import read_inputs
    from kerode.tables.reader import open_table

    space = campaign._space
    with open_table(path, TableOptions(), space.names, note) as table:
        (rows,) = table.chunks(whole=True, empty_ok=True)
        return read_inputs(table, rows, space)
