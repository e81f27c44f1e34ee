"""A table of measurements, read for the model that is to explain them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kerode._base.checks import Array, listed_rows
from kerode.data.names import is_axis_name, is_time_name, name_key
from kerode.data.schema import Schema
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.meshes import AXES, MeshFile, is_mesh_file
from kerode.tables.numbers import is_number
from kerode.tables.reader import Table, open_table
from kerode.tables.runs import inputs_in, levels_of
from kerode.tables.snapshots import read_snapshot


class Measured(NamedTuple):
    """As ``analysis.calibrate`` takes them."""

    values: Any
    known: pd.DataFrame  # A row for each experiment.
    noise: Any  # None, unless there are columns of it.
    coordinates: Any = None


@dataclass(frozen=True)
class Wanted:
    """What the model and the options say of the table's columns."""

    schema: Schema
    described: Collection[str]  # Inputs that are not read, since they have a prior.
    noise: Sequence[str]
    value: str | None = None  # Of a field.
    axes: Sequence[str] = ()  # Its positions' names, if known,
    dimension: int = 0  # and their number.


def read_measured(
    path: Path, options: TableOptions, wanted: Wanted, notify: Notify
) -> Measured:
    """A row for each experiment; or for a field, for each point of each."""
    if is_mesh_file(path):
        return _on_mesh(path, wanted, notify)
    schema = wanted.schema
    names = [*schema.outputs, *schema.names, *wanted.axes]
    names += [wanted.value] if wanted.value else []
    with open_table(path, options, names, notify) as table:
        rows, outputs = table.runs(levels_of(schema)), _present(table, schema.outputs)
        inputs = [n for n in _present(table, schema.names) if n not in wanted.described]
        noisy, axes = table.select(wanted.noise), list[int]()
        if wanted.dimension and not (outputs and len(schema.outputs) > 1):
            *axes, value = _point_columns(table, rows, wanted, noisy)
            columns = [value]
        else:  # Without any, this raises, and lists the columns that there are.
            columns = [*map(table.find, outputs or schema.outputs or ["a cell"])]
        values = table.read(rows, columns, gaps=True)
        if not (has_value := ~np.isnan(values).all(axis=1)).any():
            raise TableError("it has no measured value.")
        if gaps := np.array([*rows])[~has_value].tolist():
            table.notify(f"skipped {listed_rows(gaps)}, where nothing was measured.")
        rows = {number: rows[number] for number in sorted({*rows} - {*gaps})}
        values = values[has_value]
        known = _known(table, rows, schema, inputs)
        stds = _stds(table, rows, noisy, values) if noisy else None
        used = {*columns, *noisy, *axes, *map(table.find, inputs)}
        if idle := [n for i, n in enumerate(table.columns) if n and i not in used]:
            table.notify(f"left out {', '.join(idle)[:200]}.")
        if axes:
            return _by_experiment(values[:, 0], known, stds, table.read(rows, axes))
        noise = None if stds is None else pd.DataFrame(stds, columns=outputs)
        return Measured(pd.DataFrame(values, columns=outputs), known, noise)


def _on_mesh(path: Path, wanted: Wanted, notify: Notify) -> Measured:
    if not wanted.dimension:
        raise ValueError(f"{path} is a mesh, and the model has no positions.")
    names = [wanted.value] if wanted.value else MeshFile(path).names
    if len(names) != 1:
        raise ValueError(f"{path} has the fields {names}. Choose one with --field.")
    axes = [axis for axis in wanted.axes if axis in AXES]
    found, *noise = (
        read_snapshot(path, name, axes, TableOptions(), notify)
        for name in [*names, *wanted.noise]
    )
    stds = noise[0].values if noise else None
    return Measured(found.values, pd.DataFrame(), stds, found.points)


def _point_columns(
    table: Table, rows: Rows, wanted: Wanted, noisy: list[int]
) -> list[int]:
    """The positions and then the value: by name, or else the other columns in order."""
    default = AXES[: wanted.dimension] if wanted.dimension > 1 else [""]
    names = [*(wanted.axes or default), wanted.value or ""]
    found = [
        table.find(name) if _present(table, [name]) and name else None for name in names
    ]
    taken = {*found, *noisy, *map(table.find, _present(table, wanted.schema.names))}
    rest = [i for i, name in enumerate(table.columns) if name and i not in taken]
    rest = [i for i in rest if any(is_number(cells[i]) for cells in rows.values())]
    if None in found and len(rest) != found.count(None):
        raise TableError(
            f"it needs {wanted.dimension + 1} columns, for the position and the "
            f"field's value. Choose among {', '.join(table.columns)[:300]} "
            "with --coordinates and --field, and name any column of stds with "
            "--noise-column."
        )
    for is_position in is_axis_name, is_time_name:
        rest.sort(key=lambda i: not is_position(table.columns[i]))
    columns = [rest.pop(0) if i is None else i for i in found]
    if None in found:
        *axes, value = (table.columns[i] for i in columns)
        table.notify(f"taking {value} as the field, at the position {', '.join(axes)}.")
    return columns


def _by_experiment(
    values: Array, known: pd.DataFrame, stds: Array | None, points: Array
) -> Measured:
    groups: list[Any] = [np.arange(len(values))]
    if not known.empty:
        groups = [*known.groupby([*known], sort=False, observed=True).indices.values()]
    return Measured(
        [values[rows] for rows in groups],
        known.iloc[[rows[0] for rows in groups]],
        None if stds is None else [stds[rows, 0] for rows in groups],
        [points[rows] for rows in groups],
    )


def _present(table: Table, names: Sequence[str]) -> list[str]:
    return [name for name in names if name_key(name) in table.places]


def _known(table: Table, rows: Rows, schema: Schema, names: list[str]) -> pd.DataFrame:
    kinds = {name: schema.unbounded[name] for name in names}
    x = inputs_in(table, rows, {table.find(name): kinds[name] for name in names})
    if names:
        table.notify(f"taking {', '.join(names)} as known, from the table.")
    return Schema(kinds, []).frame(x)


def _stds(table: Table, rows: Rows, columns: list[int], values: Array) -> Array:
    if len(columns) not in (1, values.shape[1]):
        raise TableError(
            f"--noise-column names {len(columns)} columns. Name one, or one for each "
            f"of the {values.shape[1]} measured outputs, in the model's order."
        )
    stds = np.broadcast_to(table.read(rows, columns, gaps=True), values.shape)
    if (bad := np.array([*rows])[(~(stds >= 0) & ~np.isnan(values)).any(axis=1)]).size:
        raise TableError(f"{listed_rows(bad)}: the noise must be a std, 0 or more.")
    return stds
