"""The journal's runs as ``Runs``, and back."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from kerode.campaigns.store.journal import Run
from kerode.data.names import REGIME, STATUS, gradient_places
from kerode.data.runs import Runs
from kerode.data.schema import Schema


def as_runs(schema: Schema, ended: Sequence[Run]) -> Runs:
    axis, outputs, n = schema.fidelity, schema.outputs, len(ended)
    inputs = pd.DataFrame([run.inputs for run in ended], columns=_input_names(schema))
    names = dict.fromkeys(name for run in ended for name in run.values)

    def column(name: str) -> np.ndarray:
        return np.array([run.values.get(name) for run in ended], object)

    def numbers(name: str) -> np.ndarray:
        return np.array([v if isinstance(v, float) else np.nan for v in column(name)])

    slopes = None
    if places := gradient_places(names, outputs, schema.names):
        slopes = np.full((n, len(outputs), len(schema.inputs)), np.nan)
        for name, place in places.items():
            slopes[:, *place] = np.fmax(slopes[:, *place], numbers(name))
    ranks = None
    if axis:
        ranks = axis.coded(inputs[axis.column]).astype(int) + 1 - len(axis.levels)
    has_regimes = REGIME in names and REGIME not in outputs
    notes = [name for name in names if name not in {*outputs, *places, REGIME}]
    runs = Runs(
        replace(schema, regime=REGIME if has_regimes else None),
        schema.coded(inputs),
        np.reshape([numbers(name) for name in outputs], (len(outputs), n)).T,
        np.arange(n),
        gradients=slopes,
        ranks=ranks,
        regimes=column(REGIME) if has_regimes else None,
        reasons=np.array([run.status for run in ended], object),
        notes={name: column(name) for name in notes},
    )
    return runs.screened(lambda _: None)  # Their statuses say so.


def as_records(runs: Runs) -> list[dict[str, Any]]:
    """For each run, what its ending sets in the journal."""
    names, found = _input_names(runs.schema), []
    for row in runs.table.to_dict("records"):
        inputs, status = {name: row.pop(name) for name in names}, row.pop(STATUS)
        values = {name: value for name, value in row.items() if not _is_empty(value)}
        found.append({"inputs": inputs, "values": values, "status": status})
    return found


def _input_names(schema: Schema) -> list[str]:
    return schema.names + ([schema.fidelity.column] if schema.fidelity else [])


def _is_empty(value: Any) -> bool:
    return value in (None, "") or (
        isinstance(value, float) and not math.isfinite(value)
    )
