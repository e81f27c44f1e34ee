"""One run's curve or field, from the mesh file or the table that its solver wrote."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode.data.fields import Labels
from kerode.data.names import is_axis_name, is_time_name, name_key
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.default_inputs import why_no_input
from kerode.tables.meshes import AXES, MeshFile, is_mesh_file, varying_axes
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
        with open_table(path, options, [field, *axes], notify) as table:
            column = table.find(field)
            (rows,) = table.chunks(SUMMARY, whole=True)
            columns = table.select(axes) or _positions(table, rows, column)
            found = Snapshot(
                table.read(rows, columns),
                table.read(rows, [column], gaps=True)[:, 0],
                Labels(table.columns[column], [table.columns[i] for i in columns]),
            )
    if not np.isfinite(found.points).all() or np.isinf(found.values).any():
        raise ValueError(f"{path} has infinite values, or points with no position.")
    return found


def _positions(table: Table, rows: Rows, field: int) -> list[int]:
    """By their names, or else the only other column, or a first one that rises."""
    names = table.columns
    usable = [
        i
        for i, name in enumerate(names)
        if not (i == field or re.fullmatch(CELL_COUNTER, name_key(name)))
        and not why_no_input(table, rows, i)
    ]
    numbers = dict(zip(usable, table.read(rows, usable, gaps=True).T, strict=True))
    usable = [i for i in usable if np.ptp(numbers[i]) != 0 or len(rows) == 1]
    rising = [i for i in usable if (np.diff(numbers[i]) >= 0).all()]
    space = [i for i in usable if is_axis_name(names[i])]
    times = [i for i in usable if is_time_name(names[i])]
    if len(times) == 1:  # Before an x, and never the same, it has x as a result.
        is_distinct = len({*numbers[times[0]]}) == len(rows)
        if not space or (times[0] < space[0] and is_distinct):
            return times
    if space and not times:
        return sorted(space, key=lambda i: name_key(names[i]))
    starts = not times and rising[:1] == [0] and len({*numbers[0]}) == len(rows)
    if len(usable) == 1 or starts:
        return usable[:1]
    raise TableError(
        "it is not plain which columns give the position. Name them, as in "
        f"--coordinates '{','.join(table.columns[i] for i in usable[:2]) or 't'}'."
    )
