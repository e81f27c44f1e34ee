"""Options and reports for gradients, fidelities, categories and stated noise."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from typer import Option

from kerode.cli.terminal import note
from kerode.data.columns import input_names
from kerode.data.known import Known
from kerode.tables import Rows, TableError
from kerode.tables.layout import name_key

if TYPE_CHECKING:
    from kerode.tables.reader import Table
    from kerode.tables.richer import Plan


def _knowing(*names: str, help: str, **more: Any) -> Any:
    return Option(*names, help=help, rich_help_panel="What else is known", **more)


Categorical = Annotated[
    list[str] | None, _knowing(help="Inputs that hold levels, such as a material: a,b.")
]
Gradients = Annotated[
    bool,
    _knowing(
        "--gradients",
        help="Learn from the columns d_TARGET_d_INPUT. It is implied without --inputs.",
    ),
]
Fidelity = Annotated[
    str | None,
    _knowing(
        metavar="COLUMN",
        help="Its highest level is predicted. To give the order: mesh=coarse,fine.",
    ),
]
NoiseColumn = Annotated[
    list[str] | None,
    _knowing(help="The column of each run's std, or one for each target: a,b."),
]


def require_one_noise(noise: float | str, noise_column: list[str] | None) -> None:
    if noise_column and noise != "auto":
        raise ValueError("Pass --noise or --noise-column, not both.")


def campaign_plan(table: Path) -> "Plan | None":
    """A campaign's other outputs must not pass for inputs, nor its coarse runs."""
    from kerode.campaigns.file import read_settings
    from kerode.campaigns.names import FIDELITY
    from kerode.tables.richer import Plan

    try:
        stored = read_settings(table) if table.name else None
    except (ValueError, OSError):  # Another program's file may have that name.
        stored = None
    if not stored:
        return None
    inputs, axis = stored["space"].inputs, stored["space"].fidelities
    order = [str(level) for level in axis.levels] if axis else []
    return Plan(inputs.names, [*inputs.categories], FIDELITY if axis else None, order)


def note_untested(y: Any, known: Known, held_out: dict[tuple[int, str], Any]) -> None:
    from kerode.tables.reader import listed

    is_due = y.notna().to_numpy() & (known.ranks(len(y)) == 0)[:, None]
    missed = [is_due[:, k] & np.isnan(found.mean) for (k, _), found in held_out.items()]
    if rows := y.index[np.any(missed, axis=0)].tolist():
        note(f"Not tested, since no other fold has their level: {listed(rows)}.")


def levels_by_column(estimator: Any, columns: list[int]) -> dict[int, list[Any]]:
    """``columns`` are a table's, for the estimator's inputs."""
    return {columns[j]: own for j, own in getattr(estimator, "categories_", {}).items()}


def finest_rows(estimator: Any, table: "Table", rows: Rows) -> Rows:
    """Those that the estimator predicts, if the table tells them from coarser ones."""
    from kerode.tables.levels import coded

    if not (levels := estimator.fidelities_):
        return rows
    stored = estimator._assessment
    name = stored.get("fidelity_column") if isinstance(stored, dict) else None
    if name is None or name_key(str(name)) not in table.places:
        table.notify("every row is taken to be of the highest fidelity.")
        return rows
    column = table.find(name)
    filled = {i: cells for i, cells in rows.items() if cells[column].strip()}
    codes = coded(table, filled, {column: levels})
    finest = {i: rows[i] for i in codes if int(codes[i][column]) == len(levels) - 1}
    if not finest:
        raise TableError(f"no row has the highest fidelity, {name} = {levels[-1]}.")
    table.notify(f"took the {len(finest):,} rows with {name} = {levels[-1]}.")
    return finest


def input_ranges(estimator: Any) -> Iterator[list[Any]]:
    """A row for each input that is a number: its name, min, median and max."""
    ranges = estimator.data_min_, estimator.data_median_, estimator.data_max_
    for column, name in enumerate(input_names(estimator)):
        if column not in estimator.categories_:
            yield [name, *(values[column] for values in ranges)]


def remarks(estimator: Any) -> Iterator[str]:
    names = input_names(estimator)
    for column, levels in estimator.categories_.items():
        yield f"{names[column]} has the levels {str(levels)[1:-1]}."
    if estimator.fidelities_:
        levels = str(estimator.fidelities_)[1:-1]
        yield f"The fidelities are {levels}, of which the last is predicted."
    if np.ndim(estimator.noise) or estimator.noise == "varying":
        yield "The noise varies with the inputs; its std below is a typical row's."
