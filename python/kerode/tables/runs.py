"""A file to ``Runs``. The commands, campaigns and Python all read through this."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from kerode._base.checks import Array, listed_rows
from kerode._base.text import log
from kerode.data.inputs import Levels, level_text
from kerode.data.names import STATUS, failure, gradient_places, name_key
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.data.screening import as_failure_codes
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.cells import failure_reasons
from kerode.tables.reader import Table, open_table
from kerode.tables.roles import Roles, schema_of
from kerode.tables.settings import saved_schema

Names = str | Sequence[str] | None


def read_runs(
    path: str | os.PathLike[str],
    target: Names = None,
    *,
    inputs: Names = None,
    ignore: Names = None,
    bounds: Mapping[str, Any] | None = None,
    categorical: Names = None,
    gradients: bool = False,
    fidelity: str | None = None,
    noise_column: Names = None,
    regime: str | None = None,
    failure_codes: str | Iterable[float] = "auto",
    sep: str | None = None,
    decimal: str | None = None,
    header_row: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    notify: Notify = log,
) -> Runs:
    """Read a table of runs as ``kerode fit`` does; the options are that command's.

    Args:
        target: a name, a list or a pattern. A campaign's table has its own.
        bounds: declares some inputs, as for a ``Campaign``.
        notify: is told of each row and column that is left out.
    """
    path, codes = Path(path), as_failure_codes(failure_codes)
    saved = saved_schema(path)
    if not (targets := listed(target) or (saved.outputs if saved else [])):
        raise ValueError(f"Name the target: the column of {path} to predict.")
    roles = Roles(
        targets,
        listed(inputs),
        listed(ignore),
        listed(categorical),
        listed(noise_column),
        fidelity=fidelity,
        regime=regime,
        gradients=gradients,
        bounds=bounds or {},
    )
    options = TableOptions(sep, decimal, header_row, encoding, sheet)
    names = [*roles.target, *roles.inputs, *roles.ignore, *roles.bounds]
    with open_table(path, options, names, notify) as table:
        rows = table.runs(levels_of(saved) if saved else ())
        if not (rows or saved or bounds):
            raise TableError(
                "it has no rows of data. With --input bounds it needs none."
            )
        schema, slopes = schema_of(table, rows, roles, saved)
        runs = runs_in(table, rows, replace(schema, failure_codes=codes), slopes)
        note_gaps(table, runs, rows)
        if runs.unseen and not saved and bounds is None:
            raise TableError(f"column {runs.unseen[0]!r} has no value in any row.")
        return runs.screened(table.notify)


def note_gaps(table: Table, runs: Runs, rows: Iterable[int]) -> None:
    for name, values in zip(runs.schema.outputs, runs.values.T, strict=True):
        if gaps := sorted({*rows} - {*runs.rows[~np.isnan(values)].tolist()}):
            table.notify(
                f"skipped {listed_rows(gaps)} for {name!r}, which is missing there, or "
                "marked as failed."
            )


def levels_of(schema: Schema) -> list[Any]:
    fidelities = schema.fidelity.levels if schema.fidelity else ()
    return [*fidelities, *(x for own in schema.categories.values() for x in own)]


def runs_in(
    table: Table, rows: Rows, schema: Schema, gradients: Sequence[str] = ()
) -> Runs:
    """A run that failed before it had all its inputs marks no place, and is dropped."""
    outputs = [*map(table.find, schema.outputs)]
    failed = failure_reasons(table, rows, outputs, schema.classes)
    kinds = dict(schema.inputs)
    if axis := schema.fidelity:
        kinds[axis.column] = axis
    inputs = {table.find(name): kind for name, kind in kinds.items()}
    x = inputs_in(table, rows, inputs, gaps=True)
    is_placed = np.asarray(~np.isnan(x).any(axis=1))
    lacking = [n for n, ok in zip(rows, is_placed, strict=True) if not ok]
    inputs_in(
        table, {n: rows[n] for n in lacking if n not in failed}, inputs
    )  # Raises.
    rows = {number: rows[number] for number in sorted({*rows} - {*lacking})}
    x, d = x[is_placed], len(schema.inputs)
    worked = {number: cells for number, cells in rows.items() if number not in failed}
    has_worked = np.isin([*rows], [*worked])

    def results(columns: list[int]) -> Array:
        values = np.full((len(rows), len(columns)), np.nan)
        values[has_worked] = table.read(worked, columns, gaps=True)
        return values

    if schema.classes:
        values = table.codes(rows, outputs[0], schema.classes, gaps=True)
        values = np.where(has_worked, values, np.nan)[:, None]
    else:
        values = results(outputs)
    slopes = None
    if places := gradient_places(gradients, schema.outputs, schema.names):
        slopes = np.full((*values.shape, d), np.nan)
        slopes[:, *np.transpose([*places.values()])] = results(
            [*map(table.find, places)]
        )
    stds = results([*map(table.find, schema.noise)]) if schema.noise else None
    runs = Runs(
        schema,
        x[:, :d],
        values,
        np.array([*rows], int),
        gradients=slopes,
        noise_stds=None if stds is None else _checked_stds(stds, values, rows, schema),
        ranks=x[:, d].astype(int) + 1 - len(axis.levels) if axis else None,
        reasons=_statuses(table, rows, failed, outputs),
    )
    if schema.regime:
        labels = (
            level_text(cells[table.find(schema.regime)]) for cells in rows.values()
        )
        runs = replace(runs, regimes=np.array([x or None for x in labels], object))
    return runs


def inputs_in(
    table: Table, rows: Rows, kinds: Mapping[int, Any], gaps: bool = False
) -> Array:
    """These columns as a matrix, with the number of each level."""
    x, columns = np.empty((len(rows), len(kinds))), [*kinds]
    numeric = [j for j, i in enumerate(columns) if not isinstance(kinds[i], Levels)]
    x[:, numeric] = table.read(rows, [columns[j] for j in numeric], gaps)
    for j, (column, kind) in enumerate(kinds.items()):
        if isinstance(kind, Levels):
            x[:, j] = table.codes(rows, column, kind, gaps)
        elif (
            bad := np.flatnonzero(np.isnan(kind.coded(x[:, j])) > np.isnan(x[:, j]))
        ).size:
            raise TableError(
                f"{table.columns[column]!r} must be {kind.wanted}, but row "
                f"{[*rows][bad[0]]} has {x[bad[0], j]:g}."
            )
    return x


def _statuses(
    table: Table, rows: Rows, failed: dict[int, str], outputs: list[int]
) -> np.ndarray:
    """The last iterate of a flagged run is no result, but is kept in its status."""
    own = [i for i in table.places.get(name_key(STATUS), []) if i not in outputs]
    statuses = []
    for number, cells in rows.items():
        status = failed.get(number) or "".join(cells[i].strip() for i in own[:1])
        given = [
            f"{table.columns[i]} = {cells[i]}" for i in outputs[:9] if cells[i].strip()
        ]
        if failed.get(number) and given:
            status = failure(f"{status.removeprefix('failed: ')}; {', '.join(given)}")
        statuses.append(status)
    return np.array(statuses, object)


def _checked_stds(stds: Array, values: Array, rows: Rows, schema: Schema) -> Array:
    if len(schema.noise) not in (1, len(schema.outputs)):
        raise TableError(
            f"--noise-column names {len(schema.noise)} columns. Name one, or one for "
            f"each of {', '.join(schema.outputs)}, in that order."
        )
    stds = np.where(np.isnan(values), 0.0, stds)
    for name, own in zip(schema.noise * len(schema.outputs), stds.T, strict=False):
        if (bad := np.array([*rows])[~(own >= 0)]).size:
            raise TableError(
                f"{listed_rows(bad)}, column {name!r}: needs a std, 0 or more."
            )
        if not own.any():
            raise TableError(f"column {name!r} is 0 in every row. Pass --noise 0.")
    return stds


def listed(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
