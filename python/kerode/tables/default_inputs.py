"""Which columns are inputs when the user has not said, and why the others are not."""

import re
from collections.abc import Sequence

import numpy as np

from kerode._base.checks import Array
from kerode.data.dependence import explained_shares, is_needless
from kerode.data.inputs import Levels
from kerode.data.names import is_gradient_name, name_key
from kerode.data.screening import is_flag
from kerode.tables import Rows, TableError
from kerode.tables.cells import find_levels, holds_levels, is_quantity
from kerode.tables.numbers import is_missing
from kerode.tables.reader import Table

_COUNTER = (
    r"|(.*[ _.-])?(id|index)|idx|nr\.?|no\.?|unnamed: \d+|(node|element) label"
    r"|(run|case|row|sample|job|trial|experiment|eval(uation)?|versuch|lauf|essai)"
    r"[ _]?(id|no\.?|nr\.?|number|#)?"
)
_NOTE = (
    r"(.*[ _])?(date|day|timestamp|notes?|comments?|remarks?|messages?|host(name)?"
    r"|user|author|operator|file(name)?|path|folder)"
)
_DATE = r"\d{1,4}([-./])\w{1,3}\1\d{1,4}\b.*"
_RESULT = (
    r"\b(residuals?|runtime|elapsed|(run|wall|cpu) time|pred|obj fn|response fn"
    r"|nln (in)?eq con|least sq term)\b"
)
_LIKELY_RESULT = r"\b(c[dlm]p?|lift|drag|error|iterations|std)\b"
# The share that other columns must predict: of a column that is named or placed as a
# result, of the last before the target, and of any other whose values never repeat.
_SUSPECT, _BESIDE, _ELSEWHERE = 0.25, 0.7, 0.97
_MOST_TESTED, _FEW_ROWS = 50, 8


def default_inputs(
    table: Table,
    rows: Rows,
    outputs: list[int],
    left_out: Sequence[int],
    certain: Sequence[int] = (),
) -> list[int]:
    """The ``certain`` columns, and every other that suits and is not ``left_out``."""
    others = sorted({*range(len(table.columns))} - {*outputs, *left_out, *certain})
    unfit = {i: why for i in others if (why := why_no_input(table, rows, i))}
    guessed = [i for i in others if i not in unfit]
    if not (chosen := sorted([*guessed, *certain])):
        raise TableError(
            "it has no column of numbers besides the target."
            if rows
            else "it has no rows of data. To begin, give each input its --input bounds."
        )
    if rows and guessed:
        x = np.column_stack([_values(table, rows, i) for i in chosen])
        is_whole = ~np.isnan(x).any(axis=1)
        _refuse_results(table, x[is_whole], chosen, guessed, outputs)
        if (
            guessed[0] == 0
            and len(chosen) > 1
            and counts(x[:, 0])
            and len(outputs) == 1
        ):
            y = _values(table, rows, outputs[0])[is_whole]
            if is_needless(x[is_whole, 0], x[is_whole, 1:], y):
                unfit[chosen.pop(0)] = "numbers the rows; --inputs can keep it"
    for i, why in unfit.items():
        if table.columns[i] or why != "is empty":
            table.notify(f"left out column {table.columns[i] or i + 1!r}, which {why}.")
    return chosen


def counts(values: Array) -> bool:
    """Whole numbers that go up mostly by 1, in any order of the rows."""
    steps = np.diff(np.sort(values))
    return (
        len(steps) > 1
        and not np.any(values % 1)
        and min(steps) == np.median(steps) == 1
    )


def why_no_input(table: Table, rows: Rows, column: int) -> str | None:
    key = name_key(name := table.columns[column])
    cells = [r[column].strip() for r in rows.values() if r[column].strip()]
    if all(map(is_missing, cells)):
        return "is empty"
    is_serial = len({*cells}) == len(cells) and all(
        re.fullmatch(r"\d+([.,]0)?", c) for c in cells
    )
    if is_serial and re.fullmatch(_COUNTER, key):
        return "numbers the rows; --inputs can keep it"
    if is_gradient_name(name):
        return "is named as a gradient; --inputs can keep it"
    if is_flag(name):
        return "says how a run ended"
    sample = [c for c in cells[:: len(cells) // 100 + 1] if not is_missing(c)]
    n_numbers = sum(is_quantity(c) for c in sample)
    if 2 * n_numbers < len(sample) or re.fullmatch(r"(.*[ _])?(date|timestamp)", key):
        are_levels = 1 < len({*cells}) <= len(rows) / 2 < len(cells)
        if not are_levels or re.fullmatch(_NOTE, key) or re.fullmatch(_DATE, cells[0]):
            return "holds text or dates; --categorical takes it as levels"
    if not name:
        raise TableError(f"column {column + 1} has no name. Name it, or pass --inputs.")
    return None


def _values(table: Table, rows: Rows, column: int) -> Array:
    if holds_levels(table, rows, column):
        levels = Levels(find_levels(table, rows, column))
        return table.codes(rows, column, levels, gaps=True)
    return table.read(rows, [column], gaps=True)[:, 0]


def _refuse_results(
    table: Table, x: Array, chosen: list[int], guessed: list[int], outputs: list[int]
) -> None:
    """A result among the inputs gives a model that looks right and cannot be used.

    Tables list a run's settings and then its results, so place and name say how much
    it takes. Measured inputs are often related, but rarely without any repeat.
    """
    target = outputs[0] if outputs else len(table.columns)
    last = max((i for i in chosen if i < target), default=max(chosen))
    keys = {i: name_key(table.columns[i]).replace("_", " ") for i in guessed}
    bars = {}
    for i in guessed:
        if chosen[0] < target < i or re.search(_LIKELY_RESULT, keys[i]):
            bars[i] = _SUSPECT
        elif i == last:
            bars[i] = _BESIDE
        elif len(np.unique(x[:, chosen.index(i)])) > 0.9 * len(x):
            bars[i] = _ELSEWHERE
    tested = sorted(bars, key=bars.__getitem__)[:_MOST_TESTED] if len(x) else []
    shares = explained_shares(x, [*map(chosen.index, tested)]) if tested else []
    found = {i for i, share in zip(tested, shares, strict=True) if share > bars[i]}
    if (
        len(x) < len(chosen) + _FEW_ROWS
    ):  # They cannot clear a column beyond the target.
        found |= {i for i in guessed if chosen[0] < target < i}
    # Inputs follow from a result as it does from them, so the likeliest are named.
    found = {i for i in found if bars[i] < _ELSEWHERE} or found
    if found := found | {i for i in guessed if re.search(_RESULT, keys[i])}:
        results = ", ".join(repr(table.columns[i]) for i in sorted(found))
        rest = ",".join(table.columns[i] for i in chosen if i not in found)
        raise TableError(
            f"{results} may be a result, by its name or since other columns predict "
            f"it. Name the inputs, as in --inputs '{rest[:400] or 'a,b'}'."
        )
