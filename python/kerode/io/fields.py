"""A fitted field, to and from the manifest of docs/fields.md."""

import numpy as np

from kerode._base.checks import require_count, require_number
from kerode.estimators.field import FieldRegressor
from kerode.estimators.field.front import Front
from kerode.estimators.field.mesh import as_coordinates
from kerode.estimators.field.modes import Modes
from kerode.io.archive import Entry, Reader, Writer
from kerode.io.estimator import read_estimator, write_estimator
from kerode.io.models import read_model, write_model

_RANGES = ("data_min", "data_median", "data_max")
_ERROR_BARS = ("gap", "slip", "floor", "widening")


def write_field(field: FieldRegressor, out: Writer) -> Entry:
    names, points = getattr(field, "feature_names_in_", None), field.coordinates_
    is_seeded = not isinstance(field.random_state, np.random.RandomState)
    return {
        "parameters": {
            "failure_codes": np.asarray(field.failure_codes).tolist(),
            "max_time": field.max_time,
            "random_state": field.random_state if is_seeded else None,
            "progress": field.progress,
        },
        "feature_names": None if names is None else list(names),
        "target_names": field.target_names_,
        "n_samples": field.n_samples_,
        "flat_output": field.flat_output_,
        **{n: out.add(f"field.{n}", getattr(field, f"{n}_")) for n in _RANGES},
        "coordinates": None if points is None else out.add("field.points", points),
        "seen_cells": out.add("field.seen_cells", field.seen_cells_),
        "held_out_errors": field.held_out_errors_,
        "front": field.front_ and _write_front(field.front_, out),
        "modes": field.modes_ and _write_modes(field.modes_, out),
    }


def read_field(entry: Entry, source: Reader) -> FieldRegressor:
    seen, points = source.array(entry["seen_cells"], None) > 0, None
    if entry["coordinates"] is not None:
        points = as_coordinates(source.array(entry["coordinates"], len(seen), None))
    field = FieldRegressor(points, **entry["parameters"])
    field.coordinates_, field.seen_cells_ = points, seen
    d = field.n_features_in_ = len(source.array(entry["data_min"], None))
    for name in _RANGES:
        setattr(field, f"{name}_", source.array(entry[name], d))
    if entry["feature_names"] is not None:
        field.feature_names_in_ = np.array(_names(entry["feature_names"], d), object)
    cells = entry["target_names"]
    field.target_names_ = None if cells is None else _names(cells, len(seen))
    require_count("n_samples", entry["n_samples"])
    field.n_samples_, field.flat_output_ = entry["n_samples"], entry["flat_output"]
    field.held_out_errors_ = {k: float(v) for k, v in entry["held_out_errors"].items()}
    front, modes = entry["front"], entry["modes"]
    if not (front or modes) or (front and points is None):
        raise ValueError("its field has neither modes nor a flow with coordinates")
    field.front_ = field.modes_ = None
    if front and points is not None:
        field.front_ = _read_front(front, source, d, points.shape[1])
    if modes:
        field.modes_ = _read_modes(modes, source, d, int(seen.sum()))
    return field


def _names(names: list[str], count: int) -> list[str]:
    if len(names) != count or not all(isinstance(name, str) for name in names):
        raise ValueError(f"it does not have a name for each of {count} columns")
    return list(names)


def _write_front(front: Front, out: Writer) -> Entry:
    return {
        "model": write_model(front.model, out, "front"),
        "runs": out.add("front.runs", front.runs),
        **{name: getattr(front, name) for name in _ERROR_BARS},
    }


def _read_front(entry: Entry, source: Reader, d: int, dimension: int) -> Front:
    model = read_model(entry["model"], source)
    if model.n_features != d + dimension:
        raise ValueError("its flow does not match its inputs and coordinates")
    for name in _ERROR_BARS:
        require_number(f"its flow's {name}", entry[name])
    bars = {name: entry[name] for name in _ERROR_BARS}
    return Front(model, source.array(entry["runs"], None, d), **bars)


def _write_modes(modes: Modes, out: Writer) -> Entry:
    names = "center", "shapes", "missed"
    arrays = {name: out.add(f"modes.{name}", getattr(modes, name)) for name in names}
    amplitudes = write_estimator(modes.amplitudes, out)
    return {**arrays, "amplitudes": amplitudes, "widening": modes.widening}


def _read_modes(entry: Entry, source: Reader, d: int, n_cells: int) -> Modes:
    amplitudes = read_estimator(entry["amplitudes"], source)
    if amplitudes.n_features_in_ != d:
        raise ValueError("its modes do not match its inputs")
    widening = entry.get("widening", 1.0)
    require_number("its modes' widening", widening)
    return Modes(
        source.array(entry["center"], n_cells),
        source.array(entry["shapes"], amplitudes.n_outputs_, n_cells),
        source.array(entry["missed"], n_cells),
        amplitudes,
        widening,
    )
