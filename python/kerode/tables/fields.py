"""A table of runs whose result is a field: in its columns, an array, or their files."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from kerode._base.checks import Array, listed_rows
from kerode._base.text import log
from kerode.data.fields import FieldRuns, Labels
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.cells import failure_reasons
from kerode.tables.default_inputs import default_inputs
from kerode.tables.positions import (
    is_array_file,
    positions_in,
    read_array,
    read_coordinates,
)
from kerode.tables.reader import Table, open_table
from kerode.tables.roles import input_kinds
from kerode.tables.runs import Names, inputs_in, levels_of, listed
from kerode.tables.settings import saved_schema
from kerode.tables.snapshots import Snapshot, read_snapshot


def read_field_runs(
    path: str | os.PathLike[str],
    field: str,
    *,
    files: str | None = None,
    coordinates: Names | os.PathLike[str] = None,
    inputs: Names = None,
    ignore: Names = None,
    categorical: Names = None,
    sep: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    notify: Notify = log,
) -> FieldRuns:
    """Read runs as ``kerode fit --field`` does; the options are that command's.

    Args:
        field: its columns or a .npy file; with ``files``, its name in those.
        files: the column that names each run's mesh file or table.
        coordinates: a file of positions; with ``files``, the names of their columns.
    """
    path, field = Path(path), os.fspath(field)
    if isinstance(coordinates, os.PathLike):
        coordinates = os.fspath(coordinates)
    options = TableOptions(sep, decimal, header_row, encoding, sheet)
    patterns = [files] if files else [] if is_array_file(field) else [field]
    named, saved = [*map(listed, (inputs, ignore, categorical))], saved_schema(path)
    with open_table(path, options, patterns + named[0] + named[1], notify) as table:
        chosen, ignored, levels = map(table.select, named)
        if twice := {*chosen, *levels} & {*ignored}:
            name = table.columns[min(twice)]
            raise TableError(f"{name!r} is both an input and in --ignore.")
        taken = {*chosen, *ignored, *levels}
        outputs = [column for column in table.select(patterns) if column not in taken]
        if patterns and not outputs:
            raise TableError("--inputs and --ignore take every column of --field.")
        rows = table.runs(levels_of(saved) if saved else ())
        failed = np.isin([*rows], [*failure_reasons(table, rows, outputs)])
        y: Array | list[Array]
        points: Array | list[Array] | None
        if files:
            axes = [a.strip() for own in listed(coordinates) for a in own.split(",")]
            paths = _paths(path, rows, outputs[0], failed)
            y, points, labels = _from_files(path, paths, field, axes, options, notify)
        else:
            source = Path(*listed(coordinates)) if coordinates else None
            y, points, labels = _on_one_mesh(
                table, rows, outputs, source, options, notify
            )
            if not outputs:
                y = read_snapshots(Path(field), path, len(rows))
            _require_a_point_a_cell(y, points, source)
            y[failed] = np.nan
            notify(_origin(points, source or "the column names"))
        ran = np.array([not np.isnan(own).all() for own in y], bool)
        if not ran.any():
            raise TableError("the field has no value in any run.")
        worked = {number: rows[number] for number in np.array([*rows])[ran].tolist()}
        kinds = {table.find(n): k for n, k in (saved.inputs if saved else {}).items()}
        if not (chosen := chosen or [i for i in kinds if i not in ignored]):
            results = [] if files else outputs
            chosen = default_inputs(table, worked, results, ignored + outputs, levels)
        schema = Schema(input_kinds(table, worked, chosen + levels, levels, kinds), [])
        columns = {table.find(name): kind for name, kind in schema.inputs.items()}
        inputs_in(table, worked, columns)  # Only a failed run may lack an input.
        x, numbers = inputs_in(table, rows, columns, gaps=True), np.array([*rows])
        _note_gaps(table, numbers[~ran].tolist(), y)
    runs = FieldRuns.of(Runs(schema, x, x[:, :0], numbers), y, points, labels)
    return runs.take(np.flatnonzero(~np.isnan(x).any(axis=1)))


def read_snapshots(path: Path, table: Path, n_runs: int) -> Array:
    """A row for each run; a grid's cells are taken with the last index fastest."""
    snapshots = read_array(path)
    if len(snapshots) != n_runs or not snapshots.size:
        raise ValueError(
            f"{path} has shape {snapshots.shape}, but {table} has {n_runs:,} rows. Its "
            "first axis must count the table's runs, in their order."
        )
    return snapshots.reshape(len(snapshots), -1)


def _on_one_mesh(
    table: Table,
    rows: Rows,
    outputs: list[int],
    source: Path | None,
    options: TableOptions,
    notify: Notify,
) -> tuple[Array, Array | None, Labels]:
    cells, points = [table.columns[column] for column in outputs] or None, None
    if source:
        points = read_coordinates(source, options, cells, notify)
    elif cells:  # First, since a stray column may hold text.
        table.numbers.learn([], (cell for row in rows.values() for cell in row))
        points = positions_in(cells, table.numbers.mark)
    return table.read(rows, outputs, gaps=True), points, Labels(cells=cells)


def _require_a_point_a_cell(y: Array, points: Array | None, file: Path | None) -> None:
    if points is not None and len(points) != y.shape[1]:
        raise ValueError(
            f"The snapshots have shape {y.shape}, but {file} has shape {points.shape}. "
            f"It needs a row for each of the {y.shape[1]:,} cells."
        )


def _paths(
    table: Path, rows: Rows, column: int, failed: np.ndarray
) -> dict[int, Path | None]:
    """By row. They start from the table's folder, unless none of them is there."""
    names = {
        number: None if has_failed else Path(cells[column].strip().replace("\\", "/"))
        for (number, cells), has_failed in zip(rows.items(), failed, strict=True)
    }
    homes = table.parent, Path()
    home = next(
        (h for h in homes if any(n and (h / n).exists() for n in names.values())),
        table.parent,
    )
    return {number: name and home / name for number, name in names.items()}


def _from_files(
    table: Path,
    paths: dict[int, Path | None],
    field: str,
    axes: Sequence[str],
    options: TableOptions,
    notify: Notify,
) -> tuple[list[Array], list[Array], Labels]:
    """The first file settles the coordinates, and only its notes are passed on."""
    options = TableOptions(decimal=options.decimal, encoding=options.encoding)
    nothing = Snapshot(np.empty((0, 0)), np.empty(0), Labels())
    found, labels = [], None
    for number, path in paths.items():
        if path is None:
            found.append(nothing)
            continue
        tell = notify if labels is None else lambda _: None
        try:
            found.append(own := read_snapshot(path, field, axes, options, tell))
        except (ValueError, OSError) as error:
            raise ValueError(
                f"{table}, row {number}: {error} If that run failed, empty its cell."
            ) from None
        if labels is None:
            labels, axes = own.labels, own.labels.axes or ()
            notify(_origin(own.points, f"{', '.join(axes)} in {path}"))
    return [s.values for s in found], [s.points for s in found], labels or Labels()


def _origin(points: Array | None, source: object) -> str:
    if points is None:
        return "The cells have no positions, so fronts will smear. See --coordinates."
    spans = " by ".join(f"{axis.min():g} to {axis.max():g}" for axis in points.T)
    return f"Positions from {source}: {spans}."


def _note_gaps(table: Table, failed: list[int], y: Array | list[Array]) -> None:
    if failed:
        table.notify(f"skipped {listed_rows(failed)}, which failed or has no values.")
    gaps = [np.isnan(own) for own in y if not np.isnan(own).all()]
    if n_gaps := sum(map(np.count_nonzero, gaps)):
        table.notify(
            f"missing cells, which are left out: {n_gaps:,} of {sum(map(len, gaps)):,}."
        )
