"""Kernels, heads and models, to and from the manifest of docs/model-format.md."""

from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from kerode._base.checks import require_count, require_number
from kerode.integrators import Tableau
from kerode.io.archive import Entry, Reader, Writer
from kerode.kernels import SCALAR_KERNELS, Kernel
from kerode.kernels.base import KernelSum
from kerode.model import Model
from kerode.model.encoding import Encoding
from kerode.model.flow import Field, Flow, Layer
from kerode.model.heads import HEADS
from kerode.model.input_map import InputMap, Ramp


def write_named(value: Any, table: dict[str, Any], out: Writer, prefix: str) -> Entry:
    """A dataclass from ``table``, as its name there and its fields."""
    names = [name for name, kind in table.items() if type(value) is kind]
    if not names:
        raise TypeError(
            f"A {type(value).__name__} cannot be saved, because a file holds no code. "
            f"Use one of {', '.join(kind.__name__ for kind in table.values())}, or "
            "pickle."
        )
    entry: Entry = {"name": names[0]}
    for field in fields(value):
        item = getattr(value, field.name)
        if isinstance(item, np.ndarray):
            item = {"array": out.add(f"{prefix}.{field.name}", item)}
        entry[field.name] = item.item() if isinstance(item, np.generic) else item
    return entry


def read_named(entry: Entry, table: dict[str, Any], source: Reader) -> Any:
    return table[entry["name"]](
        **{
            key: source.array(item["array"], None, None)
            if isinstance(item, dict)
            else item
            for key, item in entry.items()
            if key != "name"
        }
    )


def write_kernel(kernel: Kernel, out: Writer, prefix: str) -> list[Entry]:
    return [
        {
            "scalar": write_named(scalar, SCALAR_KERNELS, out, f"{prefix}{index}"),
            "scale": scale,
            "matrix": None
            if matrix is None
            else out.add(f"{prefix}{index}.matrix", matrix),
        }
        for index, (scalar, scale, matrix) in enumerate(kernel.terms)
    ]


def read_kernel(entries: list[Entry], source: Reader) -> Kernel:
    parts = []
    for entry in entries:
        part = read_named(entry["scalar"], SCALAR_KERNELS, source)
        if entry["matrix"] is not None:
            part = part * source.array(entry["matrix"], None, None)
        parts.append(part if entry["scale"] == 1 else part * entry["scale"])
    return (
        parts[0]
        if len(parts) == 1
        else KernelSum(tuple(t for p in parts for t in p.terms))
    )


def write_model(model: Model, out: Writer, prefix: str) -> Entry:
    flow = model.flow
    stages = [field for layer in flow.layers for field in layer.stages]
    tableaus = list(dict.fromkeys(layer.tableau for layer in flow.layers))

    def stacked(name: str) -> str:
        parts = [part for field in stages if (part := getattr(field, name)) is not None]
        return out.add(
            f"{prefix}.{name}", np.concatenate([np.empty((0, flow.dimension)), *parts])
        )

    return {
        "input_map": write_input_map(model.input_map, out, prefix),
        "kernel": write_kernel(flow.kernel, out, f"{prefix}.term"),
        "tableaus": [{"a": tableau.a, "b": tableau.b} for tableau in tableaus],
        "layers": [
            {
                "step": float(layer.step),
                "tableau": tableaus.index(layer.tableau),
                "sizes": [len(field.centers) for field in layer.stages],
                "derivative_terms": layer.stages[0].moments is not None,
            }
            for layer in flow.layers
        ],
        **{name: stacked(name) for name in Field._fields},
        "head": write_named(model.head, HEADS, out, f"{prefix}.head"),
        "coefficients": out.add(f"{prefix}.coefficients", model.coefficients),
        "flat_output": bool(model.flat_output),
        "output_shift": float(model.output_shift),
        "output_scale": float(model.output_scale),
        "log_output": bool(model.log_output),
        "negative_output": bool(model.negative_output),
    }


def read_model(entry: Entry, source: Reader) -> Model:
    inputs = read_input_map(entry["input_map"], source)
    d = inputs.n_columns + inputs.pad
    flow = Flow(read_kernel(entry["kernel"], source), d, _read_layers(entry, source, d))
    head = read_named(entry["head"], HEADS, source)
    coefficients = source.array(
        entry["coefficients"], None, head.basis(np.zeros((1, d))).shape[1], None
    )
    if len(coefficients) not in (1, len(flow.layers) + 1):
        raise ValueError("its coefficients do not match its layers")
    shift, scale = float(entry["output_shift"]), float(entry["output_scale"])
    flat, is_log = bool(entry["flat_output"]), bool(entry.get("log_output", False))
    model = Model(inputs, flow, head, coefficients, flat, shift, scale, is_log)
    model = replace(model, negative_output=bool(entry.get("negative_output", False)))
    # Parts that do not fit together fail here.
    model.predict(
        np.zeros((1, inputs.n_features)) if inputs.encoding else inputs.shift[None]
    )
    return model


def write_input_map(inputs: InputMap, out: Writer, prefix: str) -> Entry:
    names = "shift", "scale", "bend", "matrix"
    arrays = {
        name: out.add(f"{prefix}.{name}", getattr(inputs, name)) for name in names
    }
    ramps = [
        {"column": column, "start": start, "end": end, "height": height}
        for column, start, end, height in inputs.ramps
    ]
    encoding = write_encoding(inputs.encoding)
    return {**arrays, "pad": int(inputs.pad), "ramps": ramps, "encoding": encoding}


def read_input_map(entry: Entry, source: Reader) -> InputMap:
    shift = source.array(entry["shift"], None)
    d, pad = len(shift), entry["pad"]
    require_count("pad", pad, minimum=0)
    require_number("pad", pad, zero_ok=True, below=10_000)
    scale, bend = source.array(entry["scale"], d), source.array(entry["bend"], d)
    ramps = tuple(_read_ramp(ramp, d) for ramp in entry.get("ramps", ()))
    encoding = read_encoding(entry["encoding"]) if entry.get("encoding") else None
    if encoding and encoding.width != d:
        raise ValueError("its encoding does not match its input map")
    matrix = source.array(entry["matrix"], d, d)
    return InputMap(shift, scale, bend, matrix, pad, ramps, encoding)


def write_encoding(encoding: Encoding | None) -> Entry | None:
    return asdict(encoding) if encoding else None


def read_encoding(entry: Entry) -> Encoding:
    for count in entry["n_levels"]:
        require_number("a count of levels", count, zero_ok=True, below=1000)
    return Encoding(tuple(map(int, entry["n_levels"])), bool(entry["adds_fidelity"]))


def _read_ramp(entry: Entry, d: int) -> Ramp:
    ramp = Ramp(entry["column"], entry["start"], entry["end"], entry["height"])
    require_number("a ramp's width", ramp.end - ramp.start)
    require_number("a ramp's height", ramp.height)
    require_number("a ramp's column", ramp.column, zero_ok=True, below=d)
    return ramp


def _read_layers(entry: Entry, source: Reader, d: int) -> tuple[Layer, ...]:
    tableaus = [Tableau(**tableau) for tableau in entry["tableaus"]]
    rest = {name: source.array(entry[name], None, d) for name in Field._fields}

    def take(name: str, size: int) -> Any:
        require_count("a layer's size", size)
        if size > len(rest[name]):
            raise ValueError(f"its layers need more {name} than it holds")
        part, rest[name] = rest[name][:size], rest[name][size:]
        return part

    layers = []
    for layer in entry["layers"]:
        require_number("a layer's step", layer["step"])
        names = Field._fields if layer["derivative_terms"] else Field._fields[:2]
        stages = tuple(
            Field(*(take(name, size) for name in names)) for size in layer["sizes"]
        )
        layers.append(Layer(layer["step"], stages, tableaus[layer["tableau"]]))
    if any(map(len, rest.values())):
        raise ValueError("it holds centers that belong to no layer")
    return tuple(layers)
