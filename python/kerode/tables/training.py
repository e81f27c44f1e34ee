"""Chooses the inputs and targets of a table of runs, and says what it left out."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from kerode.tables import Notify, Rows, TableError
from kerode.tables.layout import name_key, pattern
from kerode.tables.numbers import is_missing, is_number, says_failed
from kerode.tables.reader import TOTAL, Table, listed

SUMMARY = TOTAL + r"|mean|average|avg|median|count|mittelwert|(min|max)(imum)?|\d\d?%"
SUMMARY += r"|(std?|standard)[ ._]*(dev(iation)?)?|sd|var(iance)?|moyenne|promedio"
_ID_NAME = r"|(.*[ _.-])?id|index|nr\.?|no\.|unnamed: \d+"
_ID_NAME += r"|(run|case|row|sample|job|trial|experiment)[ _]?(id|no\.?|number)?"
# 5 kg is no note, but a slip. 10-Mar and 2nd try are no quantities.
_QUANTITY = r"[^\w#]{0,2}\d+([.,]\d+)?(?!-|(st|nd|rd|th)\b)(\D{1,7}\d?)?"
_RESULT_NAME = r"\b(c[dlm]p?|lift|drag|residuals?|error|iterations|runtime|pred|std)\b"


def read_runs(
    table: Table, rows: Rows, inputs: list[int], outputs: list[int], keep_failed: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """x and y by row number. A missing target is NaN, and a run with none failed."""
    names = [table.columns[table.find(table.columns[i])] for i in inputs + outputs]
    frame = pd.DataFrame(table.read(rows, inputs + outputs, gaps=True), [*rows], names)
    x, y = frame.iloc[:, : len(inputs)], frame.iloc[:, len(inputs) :]
    failed = y.isna().all(axis=1)
    # Only a run that failed may lack an input. This names the first other that does.
    table.read({i: rows[i] for i in x.index[x.isna().any(axis=1) & ~failed]}, inputs)
    note_failed_results(table, rows, outputs, table.notify)
    if keep_failed:
        return x, y
    for name in y.columns[y.isna().any()]:
        if len(gaps := y.index[y[name].isna()].tolist()) == len(y):
            raise TableError(f"column {name!r} has no value in any row.")
        table.notify(f"skipped {listed(gaps)} for {name!r}, which is missing there.")
    return x[~failed], y[~failed]


def note_failed_results(
    table: Table, rows: Rows, outputs: list[int], notify: Notify
) -> None:
    """A solver that diverges often prints its last iterate all the same."""
    for column in table.places.get("status", []) if outputs else []:
        marked = (i for i, cells in rows.items() if says_failed(cells[column]))
        if found := [i for i in marked if not has_failed(rows[i], outputs)]:
            notify(
                f"the status of {listed(found)} says failed, but the results are "
                "learned from. Empty those cells, or correct the status."
            )


def has_failed(cells: list[str], outputs: Sequence[int]) -> bool:
    return bool(outputs) and all(is_missing(cells[i]) for i in outputs)


def select(table: Table, names: list[str]) -> list[int]:
    """The columns for names, lists such as "a,b" and patterns such as "p_*"."""
    found: list[int] = []
    for name in names:
        for part in [name] if name_key(name) in table.places else name.split(","):
            keys = filter(re.compile(pattern(part)).match, table.places)
            matches = [i for key in keys for i in table.places[key]]
            is_pattern = matches and name_key(part) not in table.places
            found += matches if is_pattern else [table.find(part.strip())]
    return list(dict.fromkeys(found))


def default_inputs(
    table: Table,
    rows: Rows,
    outputs: list[int],
    ignored: list[int],
    named: Sequence[int] = (),
) -> list[int]:
    """The ``named`` columns, and every other that suits and is not ``ignored``."""
    others = sorted({*range(len(table.columns))} - {*outputs, *ignored})
    unfit = {i: why for i in others if (why := why_no_input(table, rows, i))}
    if not (chosen := [i for i in others if i not in unfit]) and not named:
        raise TableError("it has no column of numbers besides the target.")
    is_first = chosen[:1] == [0] and len(chosen) + len(named) > 1
    if is_first and numbers_the_rows(table, rows):
        unfit[chosen.pop(0)] = "numbers the rows; --inputs can keep it"
    for i, why in unfit.items():
        if table.columns[i] or why != "is empty":
            table.notify(f"left out column {table.columns[i] or i + 1!r}, which {why}.")
    if results := ",".join(
        table.columns[i]
        for i in chosen
        # Tables list a run's settings, then its results.
        if (outputs and chosen[0] < outputs[0] < i)
        or re.search(_RESULT_NAME, name_key(table.columns[i]).replace("_", " "))
    ):
        table.notify(
            f"WARNING: columns that look like RESULTS are taken as INPUTS: {results}\n"
            "    Leave results out with --ignore, or name the inputs with --inputs."
        )
    return sorted([*chosen, *named])


def numbers_the_rows(table: Table, rows: Rows) -> bool:
    """A first column of 1, 2, 3, ..., even with gaps. 0, 1, 2, ... may be an angle."""
    values = table.read(rows, [0], gaps=True)[:, 0]
    if len(values) > 5 and {*values} == {*range(1, len(values) + 1)}:
        return True  # The table has been sorted by another column.
    steps = np.diff(values)
    is_whole = len(steps) > 1 and values[0] in (1, 2) and not np.any(steps % 1)
    return is_whole and min(steps) > 0 and np.median(steps) == 1


def why_no_input(table: Table, rows: Rows, column: int) -> str | None:
    key = name_key(table.columns[column])
    cells = [r[column].strip() for r in rows.values() if not is_missing(r[column])]
    is_serial = len(set(cells)) == len(rows) and all(map(str.isdecimal, cells))
    if is_serial and re.fullmatch(_ID_NAME, key):
        return "numbers the rows; --inputs can keep it"
    if re.fullmatch("d_.+_d_.+", key):
        return "is named as a gradient; --inputs can keep it"
    sample = cells[:: len(cells) // 100 + 1]
    n_numbers = sum(is_number(c) or bool(re.fullmatch(_QUANTITY, c)) for c in sample)
    if 2 * n_numbers < len(sample) or re.fullmatch(r"(.*[ _])?(date|timestamp)", key):
        return "holds text or dates; fit and cv take levels with --categorical"
    if cells and not table.columns[column]:
        raise TableError(f"column {column + 1} has no name. Name it, or pass --inputs.")
    return None if cells else "is empty"
