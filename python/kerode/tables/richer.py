"""A table of runs with its gradients, fidelities, categories and stds of the noise."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from kerode._base.checks import Array
from kerode.data.known import Known
from kerode.tables import Notify, Rows, TableError, TableOptions
from kerode.tables.layout import name_key
from kerode.tables.levels import coded, find_levels
from kerode.tables.reader import Table, listed, open_table
from kerode.tables.training import (
    SUMMARY,
    default_inputs,
    has_failed,
    read_runs,
    select,
)


class Roles(NamedTuple):
    """The columns that the user has named, by the option that names them."""

    target: list[str] | None
    inputs: list[str] | None
    ignore: list[str] | None
    categorical: list[str] | None = None
    noise_column: list[str] | None = None
    fidelity: str | None = None  # A column, or as in mesh=coarse,fine.
    gradients: bool | None = None  # Whether they are asked for. None: of no use.


class Plan(NamedTuple):
    """What a campaign knows of its table. The user's options come first."""

    inputs: list[str]
    categories: list[str]
    fidelity: str | None
    order: list[str]  # Of the fidelities, from the lowest.


def read_richer_table(
    path: Path,
    options: TableOptions,
    roles: Roles,
    notify: Notify,
    plan: Plan | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame, Known]:
    """x and y as from ``read_runs``. Categorical columns hold numbers of levels."""
    names = [*(roles.target or ()), *(roles.inputs or ()), *(roles.ignore or ())]
    with open_table(path, options, names, notify) as table:
        fidelity, order = _fidelity_column(table, roles.fidelity)
        named = named_columns(table, roles, fidelity)
        planned = _follow(table, plan, named) if plan else []
        if plan and planned:
            fidelity, order = planned, plan.order
        outputs, categorical = named["--target"], named["--categorical"]
        (rows,) = table.chunks(SUMMARY, whole=True)
        taken = [i for columns in named.values() for i in columns]
        inputs = named["--inputs"]
        if inputs:
            inputs = inputs + [i for i in categorical if i not in inputs]
        else:
            slopes = _gradient_columns(table, outputs, range(len(table.columns)), taken)
            taken += slopes.values()
            inputs = default_inputs(table, rows, outputs, taken, categorical)
        runs = {i: cells for i, cells in rows.items() if not has_failed(cells, outputs)}
        levels = {i: find_levels(table, runs, i) for i in categorical}
        recoded = coded(table, rows, levels, outputs)
        x, y = read_runs(table, recoded, inputs, outputs, keep_failed=False)

        unused = named["--ignore"] + named["--inputs"] + outputs
        slopes = _gradient_columns(table, outputs, inputs, unused)
        slopes = {k: i for k, i in slopes.items() if inputs[k[1]] not in categorical}
        gradients = None
        if _uses_gradients(table, roles, outputs, [*slopes.values()]):
            gradients = np.full((len(x), len(outputs), len(inputs)), np.nan)
            which, along = np.transpose([*slopes])
            gradients[:, which, along] = table.read(runs, [*slopes.values()], gaps=True)
        known = Known(
            list(x.columns),
            {inputs.index(i): own for i, own in levels.items()},
            None if gradients is None or np.isnan(gradients).all() else gradients,
            _noise_stds(table, runs, named["--noise-column"], y),
            _fidelity(table, runs, fidelity[0], order, bool(planned))
            if fidelity
            else None,
        )
    return x, y, known


def named_columns(
    table: Table, roles: Roles, fidelity: list[int]
) -> dict[str, list[int]]:
    named = {
        "--target": select(table, roles.target or []),
        "--inputs": select(table, roles.inputs or []),
        "--ignore": select(table, roles.ignore or []),
        "--categorical": select(table, roles.categorical or []),
        "--noise-column": select(table, roles.noise_column or []),
        "--fidelity": fidelity,
    }
    for a, b in combinations(named, 2):
        twice = {*named[a]} & {*named[b]}
        if twice and (a, b) != ("--inputs", "--categorical"):
            name = table.columns[min(twice)]
            raise TableError(f"{name!r} is in two of {a} and {b}.")
    return named


def _follow(table: Table, plan: Plan, named: dict[str, list[int]]) -> list[int]:
    """Fills in ``named``. Gives the plan's column of fidelities, if that is taken."""

    def free(names: list[str], *but: str) -> list[int]:
        taken = {i for key, own in named.items() if key not in but for i in own}
        return [i for i in map(table.find, names) if i not in taken]

    if not named["--inputs"]:
        named["--inputs"] = free(plan.inputs, "--categorical")
        table.notify("the inputs are those of its campaign; --inputs names others.")
    levels = free(plan.categories, "--inputs")
    named["--categorical"] += [i for i in levels if i in named["--inputs"]]
    return free([plan.fidelity]) if plan.fidelity and not named["--fidelity"] else []


def _gradient_columns(
    table: Table, outputs: list[int], inputs: Sequence[int], unused: list[int]
) -> dict[tuple[int, int], int]:
    """By the places of their target and their input."""
    if not any(key.startswith("d_") for key in table.places):
        return {}
    found = {
        (k, j): table.find(name)
        for k, output in enumerate(outputs)
        for j, column in enumerate(inputs)
        if name_key(name := f"d_{table.columns[output]}_d_{table.columns[column]}")
        in table.places
    }
    return {place: column for place, column in found.items() if column not in unused}


def _uses_gradients(
    table: Table, roles: Roles, outputs: list[int], columns: list[int]
) -> bool:
    if not columns or roles.gradients is None:
        if roles.gradients:
            raise TableError("--gradients finds no column named d_TARGET_d_INPUT.")
        return False
    names = ", ".join(table.columns[i] for i in columns[:6])
    names += f" and {len(columns) - 6:,} more" * (len(columns) > 6)
    predicted = any(
        f"{name_key(table.columns[i])}_pred" in table.places for i in outputs
    )
    if not roles.gradients and (predicted or roles.inputs):
        reason = "kerode predict wrote" if predicted else "--inputs does not name"
        table.notify(f"left out {names}, which {reason}; --gradients learns from them.")
        return False
    table.notify(f"took gradients from {names}; --ignore can leave them out.")
    return True


def _noise_stds(
    table: Table, runs: Rows, columns: list[int], y: pd.DataFrame
) -> Array | None:
    if not columns:
        return None
    if len(columns) not in (1, y.shape[1]):
        raise TableError(
            f"--noise-column names {len(columns)} columns. Name one, or one for each "
            f"of {', '.join(y.columns)}, in that order."
        )
    columns = columns * (y.shape[1] // len(columns))
    stds = np.where(y.isna(), 0.0, table.read(runs, columns, gaps=True))
    for column, own in zip(columns, stds.T, strict=True):
        name = table.columns[column]
        if bad := y.index[~(own >= 0)].tolist():
            raise TableError(f"{listed(bad)}, column {name!r}: needs a std, 0 or more.")
        if not own.any():
            raise TableError(f"column {name!r} is 0 in every row. Pass --noise 0.")
    return stds


def _fidelity_column(table: Table, given: str | None) -> tuple[list[int], list[str]]:
    if given is None:
        return [], []
    if name_key(given) in table.places or "=" not in given:
        return [table.find(given)], []
    name, _, order = given.rpartition("=")
    return [table.find(name)], [level.strip() for level in order.split(",")]


def _fidelity(
    table: Table, runs: Rows, column: int, order: list[str], is_planned: bool
) -> Any:
    name, levels = table.columns[column], find_levels(table, runs, column)
    if order:
        ranked = _in_order(levels, order)
        if is_planned:  # A campaign may not have made a run of each level yet.
            order = ranked = [level for level in ranked if level in levels]
        if len(order) != len(levels) or {*ranked} != {*levels}:
            raise TableError(
                f"--fidelity must list each level of {name!r} once, from the lowest "
                f"to the highest. They are {str(levels)[1:-1][:400]}."
            )
        levels = ranked
    elif any(isinstance(level, str) for level in levels):
        raise TableError(
            f"the levels of {name!r} are text, so give their order from the lowest to "
            f"the highest: --fidelity '{name}={','.join(levels[:10])}', or another."
        )
    codes = table.read(coded(table, runs, {column: levels}), [column])[:, 0].astype(int)
    table.notify(
        f"the model predicts the highest fidelity, {name} = {levels[-1]}, which has "
        f"{np.sum(codes == len(levels) - 1):,} of the {len(codes):,} runs."
    )
    return pd.Series(
        pd.Categorical.from_codes(codes, pd.Index(levels), True), name=name
    )


def _in_order(levels: list[Any], order: list[str]) -> list[Any]:
    if any(isinstance(level, str) for level in levels):
        return order
    return [
        next((level for level in levels if level == number), None)
        for number in pd.to_numeric(pd.Series(order), errors="coerce")
    ]
