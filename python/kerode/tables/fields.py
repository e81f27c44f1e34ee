"""A table of runs whose result is a field, in its own columns or in a .npy file."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kerode._base.checks import Array, listed_rows
from kerode.tables import Notify, TableError, TableOptions
from kerode.tables.cells import failure_reasons, holds_levels
from kerode.tables.default_inputs import default_inputs
from kerode.tables.positions import (
    is_array_file,
    positions_in,
    read_array,
    read_coordinates,
)
from kerode.tables.reader import SUMMARY, open_table


class FieldRuns(NamedTuple):
    x: pd.DataFrame
    y: pd.DataFrame | Array  # Under the names of their columns, if they have any.
    coordinates: Array | None


def read_field_runs(
    path: Path,
    options: TableOptions,
    *,
    field: str,
    coordinates: Path | None,
    inputs: list[str],
    ignore: list[str],
    notify: Notify,
) -> FieldRuns:
    """``field`` is a .npy file, or names columns, less those in the two other lists."""
    patterns, points = [] if is_array_file(field) else [field], None
    with open_table(path, options, patterns + inputs + ignore, notify) as table:
        matched, chosen, ignored = map(table.select, (patterns, inputs, ignore))
        if twice := {*chosen} & {*ignored}:
            name = table.columns[min(twice)]
            raise TableError(f"{name!r} is in both --inputs and --ignore.")
        taken = {*chosen, *ignored}
        outputs = [column for column in matched if column not in taken]
        if patterns and not outputs:
            raise TableError("--inputs and --ignore take every column of --field.")
        (rows,) = table.chunks(SUMMARY, whole=True)
        chosen = chosen or default_inputs(table, rows, outputs, ignored)
        cells = [table.columns[column] for column in outputs] or None
        if cells and coordinates is None:  # First, since a stray column may hold text.
            table.numbers.learn([], (cell for row in rows.values() for cell in row))
            points = positions_in(cells, table.numbers.mark)
        if levels := [i for i in chosen if holds_levels(table, rows, i)]:
            raise TableError(
                f"column {table.columns[levels[0]]!r} holds levels, which a field does "
                "not take. Fit each level by itself, or leave it out with --ignore."
            )
        names = [table.columns[table.find(table.columns[i])] for i in chosen]
        x = pd.DataFrame(table.read(rows, chosen, gaps=True), [*rows], names)
        snapshots = table.read(rows, outputs, gaps=True)
        has_failed = x.index.isin([*failure_reasons(table, rows, outputs)])
    snapshots = snapshots if cells else read_snapshots(Path(field), path, x.shape)
    snapshots[has_failed] = np.nan
    if coordinates is not None:
        points = read_coordinates(coordinates, options, cells, notify)
        if len(points) != snapshots.shape[1]:
            raise ValueError(
                f"The snapshots have shape {snapshots.shape}, but {coordinates} has "
                f"shape {points.shape}. It needs a row for each of the "
                f"{snapshots.shape[1]:,} cells."
            )
    notify(_origin(points, coordinates))
    ran = _finished(x, snapshots, path, notify)
    y = pd.DataFrame(snapshots[ran], x.index[ran], cells) if cells else snapshots[ran]
    return FieldRuns(x[ran], y, points)


def read_snapshots(path: Path, table: Path, x_shape: tuple[int, ...]) -> Array:
    """A row for each run; a grid's cells are taken with the last index fastest."""
    snapshots = read_array(path)
    if len(snapshots) != x_shape[0] or not snapshots.size:
        raise ValueError(
            f"{path} has shape {snapshots.shape}, but the inputs in {table} have shape "
            f"{x_shape}. Its first axis must count the table's runs, in their order."
        )
    return snapshots.reshape(len(snapshots), -1)


def _origin(points: Array | None, file: Path | None) -> str:
    if points is None:
        return "The cells have no positions, so fronts will smear. See --coordinates."
    spans = " by ".join(f"{axis.min():g} to {axis.max():g}" for axis in points.T)
    return f"Positions from {file or 'the column names'}: {spans}."


def _finished(x: pd.DataFrame, snapshots: Array, path: Path, notify: Notify) -> Any:
    gaps = np.isnan(snapshots)
    ran = ~np.asarray(gaps.all(axis=1))
    if not ran.any():
        raise ValueError(f"{path}: the field has no value in any run.")
    if lacking := x.index[x.isna().any(axis=1) & ran].tolist():
        raise ValueError(f"{path}: an input is missing in {listed_rows(lacking)}.")
    if failed := x.index[~ran].tolist():
        notify(f"{path}: skipped {listed_rows(failed)}, which failed or has no values.")
    if n_gaps := np.count_nonzero(gaps[ran]):
        notify(f"Missing cells, which are left out: {n_gaps:,} of {gaps[ran].size:,}.")
    return ran
