"""From a table's header, its cells and the user's options to its ``Schema``."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from kerode.data.grammar import described, may_be_sizes
from kerode.data.inputs import Fidelities, Input, Levels, Number
from kerode.data.names import REGIME, gradient_places, name_key
from kerode.data.schema import Schema
from kerode.tables import Rows, TableError
from kerode.tables.cells import (
    classes_in,
    failure_reasons,
    find_levels,
    holds_levels,
    require_distinct,
)
from kerode.tables.default_inputs import default_inputs
from kerode.tables.reader import Table


@dataclass(frozen=True)
class Roles:
    """The columns that the user has named, by the option that names them."""

    target: Sequence[str]
    inputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    noise_column: Sequence[str] = ()
    fidelity: str | None = None  # A column, or as in mesh=coarse,fine.
    regime: str | None = None
    gradients: bool = False  # Whether they are asked for.
    bounds: Mapping[str, Any] = field(default_factory=dict)


def schema_of(
    table: Table, rows: Rows, roles: Roles, saved: Schema | None
) -> tuple[Schema, list[str]]:
    """With the columns of gradients. The options come before what is ``saved``."""
    fidelity, order = _fidelity_column(table, roles.fidelity)
    named = _named(table, roles, fidelity)
    outputs, chosen = named["--target"], named["--inputs"]
    kinds: dict[int, Input] = {}
    if saved:
        kinds = {table.find(name): kind for name, kind in saved.inputs.items()}
        taken = {i for key, own in named.items() if key not in _INPUTS for i in own}
        if not chosen:
            chosen = [i for i in kinds if i not in taken]
            table.notify("the inputs are those of its campaign; --inputs names others.")
    kinds |= {table.find(n): described(n, given) for n, given in roles.bounds.items()}
    classes = classes_in(table, rows, outputs)
    failed = failure_reasons(table, rows, outputs, classes)
    worked = {number: cells for number, cells in rows.items() if number not in failed}
    taken = {i for own in named.values() for i in own}
    regime = named["--regime"] or [
        i for i in table.places.get(REGIME, []) if i not in {*taken, *chosen}
    ]
    certain = named["--input"] + named["--categorical"]
    if not chosen:
        left_out = [*taken.difference(certain), *regime]
        chosen = default_inputs(table, worked or rows, outputs, left_out, certain)
    inputs = input_kinds(table, worked, chosen + certain, named["--categorical"], kinds)
    axis = saved.fidelity if saved else None
    if fidelity:
        axis = _fidelities(table, worked, fidelity[0], order)
    elif axis and table.find(axis.column) in taken:
        axis = None
    schema = Schema(
        inputs,
        [table.columns[table.find(table.columns[i])] for i in outputs],
        axis,
        tuple(table.columns[i] for i in named["--noise-column"]),
        table.columns[regime[0]] if regime else None,
        classes,
    )
    unused = {table.columns[i] for i in taken}
    return schema, _gradients(table, schema, roles, unused)


def input_kinds(
    table: Table,
    rows: Rows,
    chosen: list[int],
    categorical: list[int],
    declared: Mapping[int, Input],
) -> dict[str, Input]:
    inputs: dict[str, Input] = {}
    for i in dict.fromkeys(chosen):
        is_levels = i in categorical or holds_levels(table, rows, i)
        guess = Levels(find_levels(table, rows, i)) if is_levels else Number()
        if isinstance(guess, Levels) and i not in {*categorical, *declared}:
            require_distinct(table.columns[i], guess.levels)
        inputs[table.columns[table.find(table.columns[i])]] = declared.get(i, guess)
    return inputs


_INPUTS = "--inputs", "--input", "--categorical"


def _named(table: Table, roles: Roles, fidelity: list[int]) -> dict[str, list[int]]:
    named = {
        "--target": table.select(roles.target),
        "--inputs": table.select(roles.inputs),
        "--input": [*map(table.find, roles.bounds)],
        "--ignore": table.select(roles.ignore),
        "--categorical": table.select(roles.categorical),
        "--noise-column": table.select(roles.noise_column),
        "--fidelity": fidelity,
        "--regime": [table.find(roles.regime)] if roles.regime else [],
    }
    for a, b in combinations(named, 2):
        if (twice := {*named[a]} & {*named[b]}) and not {a, b} <= {*_INPUTS}:
            name = table.columns[min(twice)]
            raise TableError(f"{name!r} is in two of {a} and {b}.")
    return named


def _gradients(
    table: Table, schema: Schema, roles: Roles, unused: set[str]
) -> list[str]:
    places = gradient_places(table.columns, schema.outputs, schema.names)
    found = [
        name
        for name, (_, j) in places.items()
        if name not in unused and j not in schema.categories
    ]
    if not found:
        if roles.gradients:
            raise TableError("--gradients finds no column named d_TARGET_d_INPUT.")
        return []
    names = ", ".join(found[:6]) + f" and {len(found) - 6:,} more" * (len(found) > 6)
    predicted = any(name_key(f"{name}_pred") in table.places for name in schema.outputs)
    if not roles.gradients and (predicted or roles.inputs):
        reason = "kerode predict wrote" if predicted else "--inputs does not name"
        table.notify(f"left out {names}, which {reason}; --gradients learns from them.")
        return []
    table.notify(f"took gradients from {names}; --ignore can leave them out.")
    return found


def _fidelity_column(table: Table, given: str | None) -> tuple[list[int], list[str]]:
    if given is None:
        return [], []
    if name_key(given) in table.places or "=" not in given:
        return [table.find(given)], []
    name, _, order = given.rpartition("=")
    return [table.find(name)], [level.strip() for level in order.split(",")]


def _fidelities(table: Table, rows: Rows, column: int, order: list[str]) -> Fidelities:
    name, found = table.columns[column], Levels(find_levels(table, rows, column))
    levels, codes = found.levels, table.codes(rows, column, found).tolist()
    counts = [codes.count(code) for code in range(len(levels))]
    ranked = found.coded(order).tolist() if order else [*range(len(levels))]
    if sorted(ranked) != [*range(len(levels))]:
        raise TableError(
            f"--fidelity must list each level of {name!r} once, from the lowest to the "
            f"highest. They are {str(list(levels))[1:-1][:400]}."
        )
    is_text = any(isinstance(level, str) for level in levels)
    if not order and (is_text or may_be_sizes(levels, counts)):
        why = (
            "are text" if is_text else "may be cell sizes, as the largest has most runs"
        )
        example = ",".join(map(str, levels[:: 1 if is_text else -1][:10]))
        raise TableError(
            f"the levels of {name!r} {why}, so give their order from the coarsest to "
            f"the truth: --fidelity '{name}={example}', or another."
        )
    table.notify(
        f"the model predicts the highest fidelity, {name} = {levels[int(ranked[-1])]}, "
        f"which has {counts[int(ranked[-1])]:,} of the {len(codes):,} runs."
    )
    return Fidelities(tuple(levels[int(code)] for code in ranked), column=name)
