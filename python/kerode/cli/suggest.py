import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import kerode
from kerode.cli import campaign_options as c
from kerode.cli import options as o
from kerode.cli.terminal import note, require_output, stdout_as_file
from kerode.tables import TableError, TableOptions

if TYPE_CHECKING:
    import pandas as pd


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
    from kerode.campaigns.names import slope_names, without_slopes
    from kerode.tables.writer import write_rows, write_table

    if output:
        require_output(output, table, pending)
    given, limits = c.parsed_bounds(bounds), c.parsed_constraints(constraints)
    x, y, known, costs = _read_runs(
        table,
        TableOptions(sep, decimal, header_row, encoding, sheet),
        given,
        [*(target or []), *limits],
        inputs or [],
        ignore or [],
    )
    outputs = without_slopes(list(y.columns), list(x.columns))
    if n_failed := int(y[outputs].isna().all(axis=1).sum()):
        note(f"{n_failed} of {len(x)} runs have no result, and count as failed.")
    ranges = _ranges(x.iloc[:, :-1] if costs else x, known)
    goal = c.new_goal(outputs, threshold, minimize, _respelled(limits, y))
    campaign = kerode.Campaign(
        ranges, goal, random_state=seed, outputs=outputs, noise=noise, fidelities=costs
    )
    if outside := campaign._space.first_outside(campaign._space.checked(x, str(table))):
        note(f"{table}: {outside}. Runs outside the bounds are learned from.")
    warnings.filterwarnings("ignore", "In X, row")
    campaign.tell(x, y.filter([*outputs, *slope_names(outputs, [*ranges])]))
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
            advice = "--input sets other bounds"
            if (values % 1 == 0).all():
                advice = f"for whole numbers, pass --input {name}={low:g}:{high:g}:int"
            note(f"Keeping {name} within {low:g}:{high:g}; {advice}.")
    if not ranges:
        raise ValueError("No input varies. Give one bounds: --input NAME=LOW:HIGH.")
    return ranges


def _read_runs(
    path: Path,
    reading: TableOptions,
    given: dict[str, Any],
    targets: list[str],
    inputs: list[str],
    ignore: list[str],
) -> tuple["pd.DataFrame", "pd.DataFrame", dict[str, Any], dict[Any, float] | None]:
    """x and y, the bounds that are known by the table's names, and any fidelities."""
    from kerode.campaigns.file import read_settings
    from kerode.campaigns.names import FIDELITY, slope_names
    from kerode.tables import training
    from kerode.tables.reader import open_table
    from kerode.tables.richer import Roles, named_columns

    stored = read_settings(path) or {}
    planned, costs = stored.get("bounds", {}), stored.get("fidelities")
    with open_table(path, reading, [*targets, *inputs, *ignore, *given], note) as table:
        roles = named_columns(table, Roles(targets, inputs, ignore), [])
        outputs, chosen, ignored, *_ = roles.values()
        summary = "(?!)" if planned else training.SUMMARY  # A level may be "max".
        (rows,) = table.chunks(summary, whole=True, empty_ok=True)
        bounds = {table.find(name): b for name, b in [*planned.items(), *given.items()]}
        named = [*map(table.find, given)]
        if clash := {*named} & {*outputs, *ignored}:
            name = table.columns[min(clash)]
            raise TableError(f"{name!r} has --input, but is a target or is ignored.")
        if not chosen and planned:
            chosen = [i for i in bounds if i not in outputs + ignored]
        elif not chosen and rows:
            chosen = training.default_inputs(
                table, rows, outputs, ignored + named, named
            )
        if not (chosen := list(dict.fromkeys(chosen + named))):
            raise TableError("it has no runs yet, so each input needs --input bounds.")
        note(f"The inputs are {', '.join(table.columns[i] for i in chosen)}.")
        texts = [i for i in chosen if _is_levels(bounds.get(i))]
        numbers = [i for i in chosen if i not in texts]
        x, y = training.read_runs(table, rows, numbers, outputs, keep_failed=True)
        x = x.assign(**{table.columns[i]: [r[i] for r in rows.values()] for i in texts})
        x = x[[table.columns[i] for i in chosen]]
        for name in slope_names(y.columns, list(x.columns)):
            if name in table.columns:
                y[name] = table.read(rows, [table.find(name)], gaps=True)[:, 0]
        if costs:
            x[FIDELITY] = [cells[table.find(FIDELITY)] for cells in rows.values()]
        # A run that failed before it had its inputs marks no place.
        is_placed = x.replace("", None).notna().all(axis=1) | y.notna().any(axis=1)
        known = {table.columns[i]: bound for i, bound in bounds.items()}
    return x[is_placed], y[is_placed], known, costs


def _is_levels(bound: Any) -> bool:
    return bound is not None and isinstance(bound[0], str)


def _read_pending(path: Path, campaign: "kerode.Campaign") -> "pd.DataFrame":
    from kerode.campaigns.reading import read_inputs
    from kerode.tables.reader import open_table

    space = campaign._space
    with open_table(path, TableOptions(), space.names, note) as table:
        (rows,) = table.chunks(whole=True, empty_ok=True)
        return read_inputs(table, rows, space)
