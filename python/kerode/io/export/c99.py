"""Fills the C templates beside this file with a model's numbers and names."""

import json
import re
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
from numpy.typing import ArrayLike

import kerode
from kerode._files import atomic_write
from kerode.io.export.plan import Network, Plan
from kerode.kernels import Matern52


def write_c(plan: Plan, path: Path) -> list[Path]:
    name, header = identifier(path), path.with_suffix(".h")
    values = _tables(plan.networks) | {
        "name": name,
        "NAME": name.upper(),
        "version": kerode.__version__,
        "description": "\n".join(f" * {line}".rstrip() for line in _description(plan)),
        "n_inputs": len(plan.inputs),
        "n_outputs": len(plan.outputs),
    }
    declarations, *definitions = (
        Template(files(__package__).joinpath(part).read_text("ascii")).substitute(
            values
        )
        for part in ("declarations.h.in", "networks.c.in", "outputs.c.in")
    )
    # The source repeats the header, so that it compiles alone and under any name.
    with atomic_write(header) as new_header, atomic_write(path) as new_source:
        new_header.write_text(declarations, "ascii")
        new_source.write_text(declarations + "".join(definitions), "ascii")
    return [path, header]


def identifier(path: Path) -> str:
    """The prefix of the functions' names, valid in C, C++ and Fortran."""
    name = "_".join(re.findall(r"[A-Za-z0-9]+", path.stem))
    return name if name[:1].isalpha() else f"model_{name}".rstrip("_")


def _description(plan: Plan) -> list[str]:
    inputs = [
        f"x[{i}]  {_quoted(name)}, trained from {low:.6g} to {high:.6g}"
        for i, (name, (low, high)) in enumerate(
            zip(plan.inputs, plan.ranges, strict=True)
        )
    ]
    outputs = [f"y[{i}]  {_quoted(name)}" for i, name in enumerate(plan.outputs)]
    return [*inputs, "", *outputs]


def _quoted(name: str) -> str:
    """One line of ASCII that opens no comment, closes none and holds no trigraph."""
    risky = r"(?<=/)\*|\*(?=/)|(?<=\?)\?"
    return re.sub(risky, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(name))


class _Numbers:
    """One array for the whole model. Offsets, unlike pointers, stay read-only."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.size = 0

    def add(self, rows: ArrayLike) -> int:
        start = self.size
        for row in np.asarray(rows, dtype=float).tolist():
            self.lines.append(f"  {', '.join(map(repr, row))},")
            self.size += len(row)
        return start


def _tables(networks: list[Network]) -> dict[str, object]:
    numbers, entries, layers = _Numbers(), [], list[str]()
    for network in networks:
        m = network.input_map
        fields = (
            numbers.add([m.shift, m.scale, m.bend, *m.matrix]),
            numbers.add(m.ramps),
            len(m.ramps),
            len(layers),
            len(network.layers),
            int(isinstance(network.kernel, Matern52)),
            int(network.is_logarithmic),
            *map(float, (network.kernel.rate, network.offset, network.slope)),
        )
        entries.append(f"  {{{', '.join(map(repr, fields))}}},")
        for centers, weights, *_ in network.layers:
            start = numbers.add(np.hstack([centers, weights]))
            layers.append(f"  {{{start}, {len(centers)}}},")
    return {
        "dimension": networks[0].input_map.n_features,
        "most_layers": max(len(network.layers) for network in networks),
        "networks": "\n".join(entries),
        "layers": "\n".join(layers) or "  {0, 0},",  # C has no empty array.
        "numbers": "\n".join(numbers.lines),
    }
