"""What a user or a simulator hands over, in any of its usual shapes, as tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kerode.campaigns.returned import sorted_out
from kerode.campaigns.space import require_names
from kerode.data.arrays import (
    as_gappy_floats,
    as_gradients,
    as_regimes,
    require_one_order,
)
from kerode.data.names import REGIME, failure, gradient_name
from kerode.data.schema import Schema


def told_inputs(schema: Schema, X: Any) -> list[dict[str, Any]]:
    """Columns go by name if they have names, and else by the order of the bounds."""
    if axis := schema.fidelity:
        schema = Schema(schema.inputs | {axis.column: axis}, [])
    names = schema.names
    if isinstance(X, pd.Series) and len(names) == 1 and names[0] not in X:
        X = X.to_frame(names[0])
    elif isinstance(X, Mapping | pd.Series):
        X = {name: np.atleast_1d(values) for name, values in X.items()}
    elif len(names) == 1 and not _has_names(X) and np.ndim(X) < 2:
        X = {names[0]: np.atleast_1d(X)}
    frame = pd.DataFrame(X) if _has_names(X) or np.ndim(X) == 2 else pd.DataFrame([X])
    if not any(isinstance(name, str) for name in frame.columns):
        if frame.shape[1] != len(names):
            raise ValueError(
                f"X must have a row for each run and the columns {names}, got shape "
                f"{np.shape(X)}."
            )
        frame = frame.set_axis(names, axis=1)
    if wrong := [name for name in names if list(frame.columns).count(name) != 1]:
        raise ValueError(
            f"X needs one column called {wrong[0]!r}, but has {list(frame.columns)}."
        )
    x, kinds = schema.coded(frame), enumerate(schema.inputs.values())
    columns = [kind.decoded(x[:, j]).tolist() for j, kind in kinds]
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def told_results(y: Any, n_runs: int, schema: Schema) -> list[Any]:
    """What each run returned, from a table by rows or by columns."""
    if isinstance(y, Mapping) and n_runs == 1:
        return [y]
    if isinstance(y, Mapping):
        y = pd.DataFrame(
            {
                n: [*v] if np.iterable(v) and not isinstance(v, str) else [v] * n_runs
                for n, v in y.items()
            }
        )
    elif isinstance(y, pd.Series) and n_runs == 1 and len(y) > 1:
        return [y]
    # Arithmetic on a column of X leaves that column's name on the result.
    elif isinstance(y, pd.Series) and isinstance(y.name, str) and not schema.outputs:
        y = y if y.name in schema.names else y.to_frame()
    if isinstance(y, pd.DataFrame) and any(isinstance(name, str) for name in y.columns):
        rows = y.to_dict("records")
    elif isinstance(y, list) and any(isinstance(each, Mapping) for each in y):
        rows = y
    else:
        values = as_gappy_floats("y", y)
        if values.ndim < 2:
            values = values.reshape((1, -1) if n_runs == 1 else (-1, 1))
        width, known = values.shape[1], schema.outputs
        if known and width != len(known) and np.isfinite(values).any():
            raise ValueError(f"The outputs are {known}, but a run has {width} values.")
        rows = list(values)
    if len(rows) != n_runs:
        raise ValueError(
            f"y must have an entry or a row for each of the {n_runs} runs, got "
            f"{len(rows)}."
        )
    return rows


def told_gradients(
    gradients: Any, schema: Schema, n_runs: int
) -> list[dict[str, float]]:
    """For each run, those that are known, by their names."""
    if gradients is None or not schema.outputs:
        return [{}] * n_runs
    names = [
        gradient_name(output, name)
        for output in schema.outputs
        for name in schema.names
    ]
    rows = as_gradients(gradients, schema, n_runs).reshape(n_runs, -1).tolist()
    return [
        {name: x for name, x in zip(names, row, strict=True) if np.isfinite(x)}
        for row in rows
    ]


def told_runs(
    schema: Schema, X: Any, y: Any, gradients: Any, regime: Any, reason: str | None
) -> tuple[list[str], list[dict[str, Any]]]:
    """The outputs, and what each run sets in the journal, arrays and all."""
    require_one_order(X, y=y, gradients=gradients, regime=regime)
    inputs, known = told_inputs(schema, X), schema.outputs
    results = zip(told_results(y, len(inputs), schema), inputs, strict=True)
    found = [sorted_out(result, own, known) for result, own in results]
    given = [each for each in found if {*each.names} & {*each.values}]
    names = [*dict.fromkeys(name for each in given for name in each.names)]
    if known and names and not {*names} & {*known}:
        raise ValueError(
            f"The campaign's outputs are {known}, but these runs have {names}. Pass "
            "all their names as outputs= when it begins."
        )
    require_names([*schema.names, *(outputs := known or names)])
    slopes = told_gradients(gradients, replace(schema, outputs=outputs), len(inputs))
    labels = [None] * len(inputs) if regime is None else as_regimes(regime, len(inputs))
    records = []
    for own, each, more, label in zip(inputs, found, slopes, labels, strict=True):
        has_result = any(isinstance(each.values.get(name), float) for name in outputs)
        records.append(
            {
                "inputs": own,
                "values": each.values
                | more
                | ({} if label is None else {REGIME: str(label)}),
                "status": "" if has_result else failure(each.reason or reason),
                "arrays": each.arrays,
            }
        )
    return outputs, records


def _has_names(X: Any) -> bool:
    is_records = isinstance(X, list) and all(isinstance(row, Mapping) for row in X)
    return is_records or isinstance(X, Mapping)
