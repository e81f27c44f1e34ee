"""A table read for a fitted model, whose schema says what to look for."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from kerode.data.names import name_key
from kerode.data.runs import Runs
from kerode.data.schema import Schema
from kerode.tables import Notify, TableError, TableOptions
from kerode.tables.reader import Table, open_table
from kerode.tables.runs import levels_of, note_gaps, runs_in


def as_in(table: Table, schema: Schema, inputs: list[str] | None) -> Schema:
    """The model's inputs under the table's names."""
    kinds = schema.unbounded.values()
    names = [table.columns[i] for i in _input_columns(table, schema, inputs)]
    return replace(
        schema, inputs=dict(zip(names, kinds, strict=True)), noise=(), regime=None
    )


def read_tested_runs(
    path: Path,
    options: TableOptions,
    schema: Schema,
    inputs: list[str] | None,
    notify: Notify,
) -> Runs:
    """Those to compare predictions with: of the highest fidelity, if the table says."""
    with open_table(path, options, inputs or schema.names, notify) as table:
        schema, axis = as_in(table, schema, inputs), schema.fidelity
        if axis and name_key(axis.column) not in table.places:
            table.notify("every row is taken to be of the highest fidelity.")
            schema, axis = replace(schema, fidelity=None), None
        runs = runs_in(table, table.runs(levels_of(schema)), schema)
        runs = runs.take(runs.is_fine).screened(table.notify)
        if len(schema.outputs) == 1:  # Not the cells of a field.
            note_gaps(table, runs, runs.rows.tolist())
        level = f" with {axis.column} = {axis.levels[-1]}" if axis else ""
        if not len(runs):
            raise TableError(f"it has no rows of data{level}.")
        if axis:
            table.notify(f"took the {len(runs):,} rows{level}.")
        return runs


def read_inputs(path: Path, schema: Schema, notify: Notify) -> pd.DataFrame:
    """A list of runs that have no results yet. It may be empty."""
    schema = replace(schema, outputs=[], noise=(), regime=None)
    with open_table(path, TableOptions(), schema.names, notify) as table:
        return runs_in(table, table.runs(levels_of(schema)), schema).table


def _input_columns(table: Table, schema: Schema, inputs: list[str] | None) -> list[int]:
    names, d = schema.names, len(schema.inputs)
    if inputs:
        if len(given := table.select(inputs)) != d:
            raise ValueError(
                f"--inputs names {len(given)} columns, and the model takes {d}: "
                f"{', '.join(names)}. Name a column for each, in that order."
            )
        return given
    if (schema.names_inputs and table.layout.header) or {*names} <= {*table.columns}:
        if len({*(found := [table.find(name) for name in names])}) < d:
            raise TableError(
                "one column would serve as two of the inputs, "
                f"{', '.join(names)}. Name a column for each with --inputs."
            )
        return found
    if len(table.columns) != d:
        raise TableError(
            f"the {'table' if schema.names_inputs else 'model'} has no column names, "
            f"and the table has {len(table.columns)} columns for {d} inputs. Choose "
            f"among {', '.join(table.columns[:20])} with --inputs, in order."
        )
    table.notify("with no names to match, its columns are taken in order.")
    return list(range(d))
