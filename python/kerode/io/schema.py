"""An estimator's columns and its assessment, to and from its manifest."""

import math
from dataclasses import asdict, fields
from typing import Any

import numpy as np

from kerode.data.grammar import described
from kerode.data.inputs import Fidelities, Input, Interval, Levels, Number
from kerode.data.names import FIDELITY, numbered_inputs, numbered_outputs
from kerode.data.schema import Schema
from kerode.estimators.assessment import Assessment, Errors
from kerode.io.archive import Entry


def write_schema(schema: Schema) -> Entry:
    kinds, axis = list(enumerate(schema.inputs.values())), schema.fidelity
    return {
        "feature_names": schema.names if schema.names_inputs else None,
        "target_names": schema.outputs if schema.names_outputs else None,
        "categories": [
            {"column": column, "levels": levels}
            for column, levels in schema.categories.items()
        ],
        "bounds": [
            {"column": column, "range": kind.stored()}
            for column, kind in kinds
            if isinstance(kind, Interval)
        ],
        "fidelities": axis and axis.stored(),
        "fidelity_column": axis and axis.column,
        "noise_columns": list(schema.noise),
        "regime_column": schema.regime,
    }


def read_schema(entry: Entry, n_inputs: int, n_outputs: int) -> Schema:
    names, outputs = entry["feature_names"], entry["target_names"]
    kinds: list[Input] = [Number()] * n_inputs
    for each in entry["bounds"]:
        kinds[each["column"]] = described("an input", each["range"])
    for each in entry["categories"]:
        kinds[each["column"]] = Levels(tuple(each["levels"]))
    levels, column = entry["fidelities"], entry["fidelity_column"] or FIDELITY
    schema = Schema(
        dict(zip(map(str, names or numbered_inputs(n_inputs)), kinds, strict=True)),
        [*map(str, outputs or numbered_outputs(n_outputs))],
        Fidelities(tuple(levels), column=str(column)) if levels else None,
        tuple(entry["noise_columns"]),
        entry["regime_column"],
        failure_codes=(),
        names_inputs=names is not None,
        names_outputs=outputs is not None,
    )
    if (len(schema.inputs), len(schema.outputs)) != (n_inputs, n_outputs):
        raise ValueError("its names do not match its inputs and outputs")
    return schema


def write_assessment(assessment: Assessment | None) -> Entry | None:
    return asdict(assessment) if assessment else None


def read_assessment(stored: Any, schema: Schema) -> Assessment | None:
    if stored is None:
        return None
    try:
        effects = np.array(stored["effects"], dtype=float)
        errors = [each and _read_errors(each) for each in stored["errors"]]
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise ValueError(f"its assessment is damaged ({error!r})") from None
    q, d = len(schema.outputs), len(schema.inputs)
    if effects.shape != (q, d) or len(errors) != q or not np.isfinite(effects).all():
        raise ValueError("its assessment does not match its inputs and targets")
    return Assessment(effects.tolist(), errors, str(stored.get("why_untested", "")))


def _read_errors(entry: Entry) -> Errors:
    n_rows, *figures = (float(entry[field.name]) for field in fields(Errors)[:-1])
    if not all(0 <= value < math.inf for value in (n_rows, *figures)):
        raise ValueError("a figure is negative or not finite")
    points = np.array(entry.get("points", []), dtype=float).reshape(-1, 4)
    return Errors(int(n_rows), *figures, points=points.tolist())
