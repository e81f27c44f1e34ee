"""One run's curve or field, from the mesh file or the table that its solver wrote."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode.data.fields import Labels
from kerode.data.names import is_axis_name, is_time_name, name_key
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.cells import holds_levels
from kerode.tables.default_inputs import why_no_input
from kerode.tables.layout import NoHeader
from kerode.tables.meshes import AXES, MeshFile, is_mesh_file, varying_axes
from kerode.tables.numbers import is_missing
from kerode.tables.positions import CELL_COUNTER
from kerode.tables.reader import SUMMARY, Table, open_table


class Snapshot(NamedTuple):
    points: Array  # (n, dimension)
    values: Array
    labels: Labels


def read_snapshot(
    path: Path,
    field: str,
    axes: Sequence[str],
    options: TableOptions,
    notify: Notify,
) -> Snapshot:
    """``axes`` name the coordinates. Without them, the file must make them plain."""
    if not path.is_file():
        raise FileNotFoundError(f"{path} does not exist.")
    if is_mesh_file(path):
        points, values, on_cells = MeshFile(path).field(field)
        if not {*axes} <= {*AXES}:
            raise ValueError(f"{path} has the coordinates x, y and z, not {[*axes]}.")
        axes = [*axes] or varying_axes(points)
        points = points[:, [*map(AXES.index, axes)]]
        found = Snapshot(points, values, Labels(field, axes, on_cells=on_cells))
    else:
        try:
            found = _from_table(path, field, axes, options, notify)
        except ValueError as error:
            if not isinstance(error.__context__, NoHeader):
                raise
            found = _from_bare_table(path, field, options, notify)
    if not np.isfinite(found.points).all() or np.isinf(found.values).any():
        raise ValueError(f"{path} has infinite values, or points with no position.")
    return found


def _from_table(
    path: Path, field: str, axes: Sequence[str], options: TableOptions, notify: Notify
) -> Snapshot:
    with open_table(path, options, [field, *axes], notify) as table:
        column = table.find(field)
        (rows,) = table.chunks(SUMMARY, whole=True)
        _merge_copies(table, rows)
        columns = table.select(axes) or _positions(table, rows, column)
        labels = Labels(table.columns[column], [table.columns[i] for i in columns])
        return Snapshot(*_numbers(table, rows, columns, column), labels)


def _from_bare_table(
    path: Path, field: str, options: TableOptions, notify: Notify
) -> Snapshot:
    """With no header, as from ngspice's wrdata: the position, and then the value."""
    with open_table(path, replace(options, header_row=0), [], notify) as table:
        if len(table.columns) != 2:
            raise TableError(
                f"it has {len(table.columns)} columns and no header. Write their "
                "names above them, or only the position and the value."
            )
        (rows,) = table.chunks(whole=True)
        return Snapshot(*_numbers(table, rows, [0], 1), Labels(field, ["position"]))


def _numbers(
    table: Table, rows: Rows, positions: list[int], field: int
) -> tuple[Array, Array]:
    """A row with neither a position nor a value is padding."""
    kept = {
        number: cells
        for number, cells in rows.items()
        if not all(is_missing(cells[i]) for i in (field, *positions))
    } or rows
    return table.read(kept, positions), table.read(kept, [field], gaps=True)[:, 0]


def _merge_copies(table: Table, rows: Rows) -> None:
    """ngspice writes the time again before each result."""
    for places in table.places.values():
        if all(row[i] == row[places[0]] for i in places[1:] for row in rows.values()):
            del places[1:]


def _positions(table: Table, rows: Rows, field: int) -> list[int]:
    """Columns that seem to give them, unless many rows would then share a place."""
    names, numbers = table.columns, dict[int, Array]()
    others = [
        i
        for i in sorted(chain(*table.places.values()))
        if i != field and not re.fullmatch(CELL_COUNTER, name_key(names[i]))
    ]
    for i in others:
        if not why_no_input(table, rows, i) and not holds_levels(table, rows, i):
            own = table.read(rows, [i], gaps=True)[:, 0]
            if np.nanmax(own) > np.nanmin(own) or len(rows) == 1:
                numbers[i] = own
    found = _likely(names, numbers, others)
    places = np.array([numbers[i] for i in found]).T
    if found and (len(found) == len(numbers) or _distinct(places) > 0.5):
        return found
    raise TableError(
        "it is not plain which columns give the position. Name them, as in "
        f"--coordinates '{','.join(names[i] for i in [*numbers][:2]) or 't'}'."
    )


def _likely(
    names: list[str], numbers: dict[int, Array], others: list[int]
) -> list[int]:
    """By their names, or else the first other column, if it is alone or a sweep."""
    space = [i for i in numbers if is_axis_name(names[i])]
    times = [i for i in numbers if is_time_name(names[i])]
    if space and not times:  # An r beside them may be a radius, or a result.
        has_r = any(re.match(r"r\b", name_key(names[i])) for i in numbers)
        return [] if has_r else sorted(space, key=lambda i: name_key(names[i]))
    if len(times) == 1:  # Before an x, and never the same, it has x as a result.
        is_first = not space or (times < space and _distinct(numbers[times[0]]) == 1)
        return times * is_first
    if times or not others or (first := others[0]) not in numbers:
        return []
    steps = np.diff(numbers[first])
    is_sweep = not ((steps <= 0).any() and (steps >= 0).any())
    return [first] * (is_sweep or len(numbers) == 1)


def _distinct(places: Array) -> float:
    """Their share of the rows."""
    return len(np.unique(places, axis=0)) / len(places)
