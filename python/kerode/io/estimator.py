"""A fitted estimator, to and from the manifest of docs/model-format.md."""

from dataclasses import asdict
from typing import Any

import numpy as np

from kerode.estimators.base import TableEstimator
from kerode.estimators.regressor import KerODERegressor
from kerode.io.archive import Entry, Reader, Writer
from kerode.io.gates import read_gate, write_gate
from kerode.io.models import (
    read_input_map,
    read_kernel,
    read_model,
    write_input_map,
    write_kernel,
    write_model,
)
from kerode.io.predictors import PREDICTORS
from kerode.io.schema import (
    read_assessment,
    read_schema,
    write_assessment,
    write_schema,
)
from kerode.kernels import Kernel
from kerode.model.input_map import InputMap
from kerode.predictors.crashes import CrashMap
from kerode.solvers import SOLVERS, Solver
from kerode.solvers.linesearch import Backtracking
from kerode.tuning import Tuned
from kerode.tuning.regimes.fit import TunedRegimes
from kerode.tuning.tuned import Start

RANGES = ("data_min", "data_median", "data_max")


def write_estimator(estimator: KerODERegressor, out: Writer, prefix: str = "") -> Entry:
    crashes = estimator.crash_map_
    return write_table(estimator, out, prefix) | {
        "flat_output": estimator.flat_output_,
        "assessment": write_assessment(estimator.assessment_),
        "outputs": [
            _write_output(output, out, f"{prefix}output{index}")
            for index, output in enumerate(estimator.outputs_)
        ],
        "crash_map": write_gate(crashes.gate, out, "crashes") if crashes else None,
    }


def read_estimator(entry: Entry, source: Reader) -> KerODERegressor:
    estimator = KerODERegressor(**read_parameters(entry, source))
    estimator.outputs_ = [_read_output(output, source) for output in entry["outputs"]]
    (d,) = {model.n_features for model in estimator.models_}
    read_table(estimator, entry, source, d, estimator.n_outputs_)
    estimator.flat_output_, crashes = entry["flat_output"], entry["crash_map"]
    estimator.assessment_ = read_assessment(entry["assessment"], estimator.schema_)
    estimator.crash_map_ = (
        CrashMap(read_gate(crashes, source, d, 2)) if crashes else None
    )
    return estimator


def write_table(estimator: TableEstimator, out: Writer, prefix: str = "") -> Entry:
    """Its options, and the columns that it was fitted on."""
    return {
        "parameters": {
            name: _write_parameter(value, out)
            for name, value in estimator.get_params().items()
        },
        **write_schema(estimator.schema_),
        "n_samples": estimator.n_samples_,
        **{
            name: out.add(prefix + name, getattr(estimator, f"{name}_"))
            for name in RANGES
        },
    }


def read_parameters(entry: Entry, source: Reader) -> dict[str, Any]:
    return {k: _read_parameter(v, source) for k, v in entry["parameters"].items()}


def read_table(
    estimator: TableEstimator, entry: Entry, source: Reader, d: int, n_outputs: int
) -> None:
    estimator.n_features_in_, estimator.n_samples_ = d, entry["n_samples"]
    estimator.schema_ = schema = read_schema(entry, d, n_outputs)
    if schema.names_inputs:
        estimator.feature_names_in_ = np.array(schema.names, dtype=object)
    for name in RANGES:
        setattr(estimator, f"{name}_", source.array(entry[name], d))


def _write_parameter(value: Any, out: Writer) -> Any:
    if isinstance(value, Kernel):
        return {"kernel": write_kernel(value, out, "parameter.term")}
    if isinstance(value, InputMap):
        return {"input_map": write_input_map(value, out, "parameter")}
    if isinstance(value, Solver):
        return {"solver": value.name, "options": asdict(value)}  # type: ignore[call-overload]
    if isinstance(value, np.random.RandomState):
        return None
    return np.asarray(value).tolist()


def _read_parameter(value: Any, source: Reader) -> Any:
    if not isinstance(value, dict):
        return value
    if "kernel" in value:
        return read_kernel(value["kernel"], source)
    if "input_map" in value:
        return read_input_map(value["input_map"], source)
    options = value["options"].items()
    return SOLVERS[value["solver"]](
        **{
            key: Backtracking(**item) if isinstance(item, dict) else item
            for key, item in options
        }
    )


def _write_output(output: Tuned, out: Writer, prefix: str) -> Entry:
    if isinstance(output, TunedRegimes):
        sides = enumerate(output.sides)
        return {
            "gate": write_gate(output.predictor.gate, out, prefix),
            "sides": [
                _write_output(side, out, f"{prefix}.side{k}") for k, side in sides
            ],
            "limits": output.predictor.limits,
            "names": output.names,
        }
    rival = output.rival and {
        "model": write_model(output.rival.model, out, f"{prefix}.rival"),
        "ridge": output.rival.noise_ratio,
    }
    return {
        "model": write_model(output.predictor.model, out, prefix),
        "predictor": PREDICTORS.write(output.predictor, out, prefix),
        "ridge": output.noise_ratio,
        "min_determinant": output.min_determinant,
        "n_iter": output.n_iter,
        "tuned_rows": output.tuned_rows,
        "warning": output.warning,
        "rival": rival,
    }


def _read_output(entry: Entry, source: Reader) -> Tuned:
    if "sides" in entry:
        return _read_regimes(entry, source)
    model, rival = read_model(entry["model"], source), entry["rival"]
    return Tuned(
        predictor=PREDICTORS.read(entry["predictor"], source, model),
        noise_ratio=entry["ridge"],
        min_determinant=entry["min_determinant"],
        n_iter=entry["n_iter"],
        tuned_rows=entry["tuned_rows"],
        warning=entry["warning"],
        rival=rival and Start(read_model(rival["model"], source), rival["ridge"]),
    )


def _read_regimes(entry: Entry, source: Reader) -> TunedRegimes:
    sides = [_read_output(side, source) for side in entry["sides"]]
    (d,) = {side.predictor.model.n_features for side in sides}
    (low, high), names = map(float, entry["limits"]), tuple(entry["names"])
    if not low < high or len(names) not in (0, len(sides)):
        raise ValueError("its regimes do not match their limits or their names")
    gate = read_gate(entry["gate"], source, d, len(sides))
    return TunedRegimes.of(gate, sides, (low, high), names)
