"""Where a field's cells lie: from its columns' names, or from a file of coordinates."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from kerode._base.checks import Array, as_floats, require_memory
from kerode.data.names import name_key
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.layout import NoHeader
from kerode.tables.numbers import is_missing, is_number
from kerode.tables.reader import SUMMARY, Table, open_table

_NUMBER = re.compile(r"([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)", re.ASCII)
_AXES = ["x", "y", "z"]
CELL_COUNTER = (
    r"|(.*[ _.-])?id|(cell|node|point|vertex)[ _]?(id|no\.?|number)?|index|nr"
)


def is_array_file(name: str | Path) -> bool:
    return str(name).lower().endswith(".npy")


def read_array(path: Path) -> Array:
    """A .npy file. Mapping it checks its declared size before anything is read."""
    try:
        mapped = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"{path} is not an array of numbers written by numpy.save: {error}."
        ) from None
    require_memory(mapped.size, f"Reading {path}", "Use fewer cells or runs.")
    return np.array(as_floats(str(path), mapped), ndmin=1)


def positions_in(names: list[str], decimal: str | None) -> Array | None:
    """The numbers that differ among names such as rho_0.25 or p(x=0.1, y=0.2)."""
    keys = [name_key(name).replace("\u2212", "-") for name in names]
    with_comma = [key for key in keys if re.search(r"\d,\d", key)]
    if with_comma and not any(re.search(r"\.\d", key) for key in keys):
        if decimal != ",":
            raise TableError(
                f"{with_comma[0]!r} may hold one position or two. Pass --decimal , if "
                "the table has decimal commas, or else --coordinates."
            )
        keys = [re.sub(r"(?<=\d),(?=\d)", ".", key) for key in keys]
    parts = [_NUMBER.split(key) for key in keys]
    if all(len(each) == 1 for each in parts) or len(names) == 1:
        return None
    forms = [tuple(each[::2]) for each in parts]
    usual = Counter(forms).most_common(1)[0][0]
    if odd := [name for name, form in zip(names, forms, strict=True) if form != usual]:
        raise TableError(
            f"{odd[0]!r} does not give a position as {names[forms.index(usual)]!r} "
            "does. If it is no cell, name it in --inputs or --ignore. Or give the "
            "positions with --coordinates."
        )
    texts = np.array([each[1::2] for each in parts])
    # In rho-0.1, rho-0.2, ... the dash only joins.
    is_joined = [
        all(np.char.startswith(column, "-"))
        and (before[-1].isalpha() if before else i > 0)
        for i, (column, before) in enumerate(zip(texts.T, usual, strict=False))
    ]
    numbers = np.where(is_joined, -1, 1) * texts.astype(float)
    numbers = numbers[:, np.ptp(numbers, axis=0) > 0]
    if not 1 <= numbers.shape[1] <= 3:
        raise TableError(
            f"names such as {names[0]!r} differ in {numbers.shape[1]} numbers, and a "
            "position has 1 to 3. Give the positions with --coordinates."
        )
    return numbers


def read_coordinates(
    path: Path,
    options: TableOptions,
    cells: list[str] | None,
    notify: Notify,
    axes: Sequence[str] = (),
) -> Array:
    """A row for each cell, in the order of ``cells`` if the file names them.

    A table that has a column for each of ``axes`` gives just those.
    """
    if is_array_file(path):
        array = read_array(path)
        return array.reshape(-1, array.shape[-1] if array.ndim > 1 else 1)
    options = TableOptions(decimal=options.decimal, encoding=options.encoding)
    try:
        return _read_table(path, options, cells, notify, axes)
    except ValueError as error:
        if not isinstance(error.__context__, NoHeader):
            raise
    return _read_table(path, replace(options, header_row=0), cells, notify, axes)


def _read_table(
    path: Path,
    options: TableOptions,
    cells: list[str] | None,
    notify: Notify,
    axes: Sequence[str],
) -> Array:
    with open_table(path, options, _AXES, notify) as table:
        header = table.layout.header
        if any(header) and all(is_number(name) or is_missing(name) for name in header):
            raise NoHeader
        if any(map(is_number, header)):
            raise TableError(
                f"its first row, {', '.join(header)[:60]}, is neither a header nor a "
                "position. Correct it, or add a header such as x,y."
            )
        (rows,) = table.chunks(SUMMARY, whole=True)
        if axes and all(name_key(axis) in table.places for axis in axes):
            return table.read(rows, [table.find(axis) for axis in axes])
        is_split = table.separator == "," and not table.layout.header
        if is_split and len(table.columns) > 1 and "." not in str([*rows.values()]):
            raise TableError(
                "its commas may part columns or mark decimals. Add a header, such as "
                "x or x,y."
            )
        columns = [i for i in range(len(table.columns)) if _is_axis(table, rows, i)]
        if not 1 <= len(columns) <= 3:
            raise TableError(
                f"its numbers have shape {(len(rows), len(columns))}. "
                "Coordinates need a row for each cell, and 1 to 3 columns."
            )
        keys = [name_key(table.columns[column]) for column in columns]
        if {*keys} <= {*_AXES} and keys != sorted(keys):
            table.notify(
                f"its columns are taken in the order {', '.join(sorted(keys))}."
            )
            columns.sort(key=lambda column: name_key(table.columns[column]))
        return table.read(_in_order(table, rows, cells), columns)


def _is_axis(table: Table, rows: Rows, column: int) -> bool:
    name = table.columns[column]
    texts = [
        row[column].strip() for row in rows.values() if not is_missing(row[column])
    ]
    if 2 * sum(map(is_number, texts[:100])) <= len(texts[:100]):
        if texts:
            table.notify(f"column {name!r} holds text, so it is no coordinate.")
        return False
    if len(table.columns) == 1 or not all(map(str.isdecimal, texts)):
        return True
    steps = np.diff([float(text) for text in texts])
    is_named = re.fullmatch(CELL_COUNTER, name_key(name))
    if is_named and (steps <= 0).any():
        raise TableError(
            f"column {name!r} numbers the cells out of order. Sort the rows as the "
            "snapshots' cells are, and remove that column."
        )
    if is_named or (column == 0 and steps.size and (steps == 1).all()):
        table.notify(
            f"left out column {name or column + 1!r}, which numbers the cells."
        )
        return False
    return True


def _in_order(table: Table, rows: Rows, cells: list[str] | None) -> Rows:
    wanted = [name_key(cell) for cell in cells or ()]
    for column in range(len(table.columns)):
        numbers = {name_key(row[column]): number for number, row in rows.items()}
        if len(wanted) == len(rows) == len(numbers) and {*wanted} == {*numbers}:
            return {numbers[key]: rows[numbers[key]] for key in wanted}
    return rows
