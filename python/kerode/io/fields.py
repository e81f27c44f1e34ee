"""A fitted field, to and from the manifest of docs/model-format.md."""

import numpy as np

from kerode._base.checks import require_count, require_number
from kerode.data.fields import Labels
from kerode.estimators.field import FieldRegressor
from kerode.estimators.field.correlation import USUAL_REACH, Correlation
from kerode.estimators.field.front import Front
from kerode.estimators.field.mesh import Mesh, as_coordinates
from kerode.estimators.field.modes import Modes
from kerode.estimators.field.posterior import Field
from kerode.estimators.field.span import End, Span
from kerode.io.archive import Entry, Reader, Writer
from kerode.io.estimator import RANGES, read_estimator, read_table, write_estimator
from kerode.io.gates import read_gate, write_gate
from kerode.io.models import read_model, write_model
from kerode.io.schema import write_schema
from kerode.predictors.crashes import CrashMap

_ERROR_BARS = ("gap", "slip", "floor", "widening")
# What a file means by leaving a key out.
_ABSENT: Entry = {
    **dict.fromkeys(["categories", "bounds", "noise_columns"], ()),
    **dict.fromkeys(["fidelities", "fidelity_column", "regime_column", "crash_map"]),
    **dict.fromkeys(["name", "axes", "own_points", "span"]),
    "on_cells": False,
    "reach": USUAL_REACH,
}


def write_field(field: FieldRegressor, out: Writer) -> Entry:
    points, mesh, crashes = field.coordinates_, field.field_.mesh, field.crash_map_
    is_seeded = not isinstance(field.random_state, np.random.RandomState)
    return {
        "parameters": {
            "failure_codes": np.asarray(field.failure_codes).tolist(),
            "max_time": field.max_time,
            "random_state": field.random_state if is_seeded else None,
            "progress": field.progress,
        },
        **write_schema(field.schema_),
        **{key: getattr(field.labels_, key) for key in ("name", "axes", "on_cells")},
        "n_samples": field.n_samples_,
        "flat_output": field.flat_output_,
        **{n: out.add(f"field.{n}", getattr(field, f"{n}_")) for n in RANGES},
        "crash_map": crashes and write_gate(crashes.gate, out, "field.crashes"),
        "coordinates": None if points is None else out.add("field.points", points),
        "seen_cells": out.add("field.seen_cells", field.seen_cells_),
        "own_points": mesh.degree
        and {"degree": mesh.degree, "mesh": out.add("field.mesh", mesh.points)},
        "held_out_errors": field.held_out_errors_,
        "front": field.front_ and _write_front(field.front_, out),
        "modes": field.modes_ and _write_modes(field.modes_, out),
        "span": field.span_ and _write_span(field.span_, out),
        "reach": field.field_.correlation.reach,
    }


def read_field(entry: Entry, source: Reader) -> FieldRegressor:
    entry = _ABSENT | entry
    seen, points = source.array(entry["seen_cells"], None) > 0, None
    if entry["coordinates"] is not None:
        points = as_coordinates(source.array(entry["coordinates"], len(seen), None))
    field = FieldRegressor(points, **entry["parameters"])
    field.coordinates_, field.seen_cells_ = points, seen
    d, mesh = len(source.array(entry["data_min"], None)), _mesh(entry, source, field)
    cells, axes = entry["target_names"], entry["axes"]
    require_count("n_samples", entry["n_samples"])
    read_table(field, entry, source, d, len(seen) if cells else 0)
    field.labels_ = Labels(
        entry["name"] and str(entry["name"]),
        axes and _names(axes, mesh.dimension),
        cells and _names(cells, len(seen)),
        bool(entry["on_cells"]),
    )
    field.flat_output_, crashes = entry["flat_output"], entry["crash_map"]
    field.crash_map_ = crashes and CrashMap(read_gate(crashes, source, d, 2))
    field.held_out_errors_ = {k: float(v) for k, v in entry["held_out_errors"].items()}
    front, modes, span = entry["front"], entry["modes"], entry["span"]
    if not (front or modes) or (front and points is None):
        raise ValueError("its field has neither modes nor a flow with coordinates")
    if span and mesh.dimension != 1:
        raise ValueError("its field has ends, but is no curve")
    require_number("its field's reach", entry["reach"])
    field.field_ = Field(
        front and _read_front(front, source, d, mesh.dimension),
        modes and _read_modes(modes, source, d, len(mesh.points)),
        Correlation(mesh, entry["reach"]),
        span and _read_span(span, source, d),
    )
    return field


def _mesh(entry: Entry, source: Reader, field: FieldRegressor) -> Mesh:
    points, seen = field.coordinates_, field.seen_cells_
    if points is None:
        return Mesh(np.empty((seen.sum(), 0)))
    if not (own := entry["own_points"]):
        return Mesh(points[seen])
    if own["degree"] not in (1, 3, 4, 5):
        raise ValueError("its mesh has an unknown degree")
    return Mesh(source.array(own["mesh"], None, points.shape[1]), own["degree"])


def _write_span(span: Span, out: Writer) -> Entry:
    limit = span.limit if span.limit < np.inf else None
    return {"is_scaled": span.is_scaled, "limit": limit} | {
        name: end._asdict()
        | {"model": end.model and write_estimator(end.model, out, f"{name}.")}
        for name, end in {"start": span.start, "end": span.end}.items()
    }


def _read_span(entry: Entry, source: Reader, d: int) -> Span:
    ends = []
    for own in entry["start"], entry["end"]:
        model = own["model"] and read_estimator(own["model"], source)
        if model and model.n_features_in_ != d:
            raise ValueError("its curve's ends do not match its inputs")
        ends.append(End(model, float(own["place"]), float(own["slack"])))
    limit = np.inf if entry.get("limit") is None else float(entry["limit"])
    return Span(ends[0], ends[1], bool(entry["is_scaled"]), limit)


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
