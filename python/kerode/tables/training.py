"""Chooses the inputs and targets of a table of runs, and says what it left out."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from kerode.tables.layout import TableOptions, name_key
from kerode.tables.numbers import is_number
from kerode.tables.reader import Notify, Table, open_table

_ID_NAME = re.compile(
    r"|(.*[ _.-])?id|(run|case|row|sample)[ _]?(id|no\.?|number)?|index"
)
_BEGINS_AS_NUMBER = re.compile(r"\W*\d")
_SUMMARY = re.compile(r"((grand |sub)?totals?|sum|mean|average):?")


def read_training_table(
    path: Path,
    options: TableOptions,
    *,
    targets: Sequence[str],
    inputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    notify: Notify,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The inputs and the targets. Without ``inputs``, every other column of numbers."""
    named = [*targets, *inputs, *ignore]
    with open_table(path, options, named, notify) as table:
        outputs, chosen, ignored = (
            table.find(split_names(names, table)) for names in (targets, inputs, ignore)
        )
        if twice := set(outputs) & {*chosen, *ignored} or set(chosen) & set(ignored):
            raise ValueError(
                f"Column {table.columns[min(twice)]!r} is named in two of --target, "
                "--inputs and --ignore. Keep it in one."
            )
        cells = pd.concat(table.chunks())
    _refuse_summary_row(table, cells)
    chosen = chosen or [
        column
        for column in range(len(table.columns))
        if column not in outputs + ignored and _is_input(table, cells, column, notify)
    ]
    if not chosen:
        raise ValueError(f"{table.name} has no column of numbers besides the target.")
    names = [table.columns[column] for column in chosen + outputs]
    table.find(names)  # Refuses a name that two columns share.
    values, _ = table.read_numbers(cells, chosen + outputs)
    frame = pd.DataFrame(values, columns=names)
    return frame.iloc[:, : len(chosen)], frame.iloc[:, len(chosen) :]


def split_names(names: Sequence[str], table: Table) -> list[str]:
    """Split lists such as "a,b", unless a column is called just that."""
    keys = set(map(name_key, table.columns))
    return [
        part.strip()
        for name in names
        for part in ([name] if name_key(name) in keys else name.split(","))
    ]


def _is_input(table: Table, frame: pd.DataFrame, column: int, notify: Notify) -> bool:
    name = table.columns[column]
    cells = [text for cell in frame[column] if (text := cell.strip())]
    label = f"column {name!r}" if name else f"column {column + 1}"
    is_serial = len(set(cells)) == len(frame) and all(map(str.isdecimal, cells))
    if not cells:
        reason = "is empty"
    elif is_serial and _ID_NAME.fullmatch(name_key(name)):
        reason = "numbers the rows; --inputs can keep it"
    elif not any(map(_BEGINS_AS_NUMBER.match, cells)):
        reason = "holds text; code it as numbers if it matters"
    elif not name:
        raise ValueError(
            f"{table.name}: {label} has no name. Name it, or pass --inputs."
        )
    elif 2 * sum(map(is_number, cells[:100])) < len(cells[:100]):
        row, cell = next(
            (i, c) for i, c in frame[column].items() if c.strip() and not is_number(c)
        )
        raise ValueError(
            f"{table.name}, row {row}, {label}: {cell[:40]!r} is not a plain number. "
            f"Write the column as numbers, or pass --ignore {name!r}."
        )
    else:
        return True
    if name or cells:
        notify(f"{table.name}: left out {label}, which {reason}.")
    return False


def _refuse_summary_row(table: Table, cells: pd.DataFrame) -> None:
    """Beside a column of labels, a row of totals would pass for one more run."""
    for row in cells.index[-3:]:
        for column, cell in cells.loc[row].items():
            if (
                _SUMMARY.fullmatch(name_key(cell))
                and (cells[column] == cell).sum() == 1
            ):
                raise ValueError(
                    f"{table.name}, row {row}: {cell!r} looks like a summary of the "
                    "runs above. Remove the row, or relabel it if it is a run."
                )
