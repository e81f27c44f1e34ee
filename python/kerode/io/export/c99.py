"""Fills the C templates beside this file with a model's numbers and names."""

import json
import re
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from string import Template

import numpy as np
from numpy.typing import ArrayLike

import kerode
from kerode._base.files import atomic_write
from kerode.io.export.plan import Plan
from kerode.kernels import Matern52

_BLOCK = 16  # Centers taken together, in loops that a compiler can vectorise.


def write_c(plan: Plan, path: Path) -> list[Path]:
    name, header = identifier(path), path.with_suffix(".h")
    values = _tables(plan) | {
        "name": name,
        "NAME": name.upper(),
        "version": kerode.__version__,
        "description": "\n".join(f" * {line}".rstrip() for line in _description(plan)),
        "n_inputs": len(plan.inputs),
        "n_outputs": plan.n_outputs,
    }
    filling = "field.c.in" if plan.cells else "outputs.c.in"
    declarations, *definitions = (
        Template(files(__package__).joinpath(part).read_text("ascii")).substitute(
            values
        )
        for part in ("declarations.h.in", "networks.c.in", filling, "entries.c.in")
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


def _description(plan: Plan) -> Iterator[str]:
    for i, (name, (low, high)) in enumerate(zip(plan.inputs, plan.ranges, strict=True)):
        if i in plan.levels:
            yield f"x[{i}]  {_quoted(name)}, as its level's number, or else y is NaN"
            for code, level in enumerate(plan.levels[i]):
                yield f"      {code}: {_quoted(str(level))}"
        else:
            yield f"x[{i}]  {_quoted(name)}, trained from {low:.6g} to {high:.6g}"
    yield ""
    yield from (f"y[{i}]  {_quoted(name)}" for i, name in enumerate(plan.outputs))
    if plan.cells:
        yield f"y  a field of {plan.n_outputs} cells, in the snapshots' order"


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
            self.lines.append(f"  {', '.join(map(repr, row))},".replace("nan", "NAN"))
            self.size += len(row)
        return start


def _tables(plan: Plan) -> dict[str, object]:
    cells, n_arguments = plan.cells, len(plan.inputs)
    networks = plan.networks + ([cells.front] if cells and cells.front else [])
    width = max(len(network.columns) for network in networks)
    numbers, entries, layers = _Numbers(), [], list[str]()
    for network in (network.widened(width) for network in networks):
        m = network.input_map
        fields = (
            numbers.add(np.transpose(network.columns)),
            numbers.add([m.shift, m.scale, m.bend, *m.matrix]),
            numbers.add(m.ramps),
            len(m.ramps),
            len(layers),
            len(network.layers),
            int(isinstance(network.kernel, Matern52)),
            network.log_sign,
            *map(float, (network.kernel.rate, network.offset, network.slope)),
        )
        entries.append(f"  {{{', '.join(map(repr, fields))}}},")
        for centers, weights, *_ in network.layers:
            rows = np.hstack([centers, weights])
            rows = np.pad(rows, [(0, -len(rows) % _BLOCK), (0, 0)])
            blocks = rows.reshape(-1, _BLOCK, rows.shape[1]).transpose(0, 2, 1)
            start = numbers.add(blocks.reshape(-1, _BLOCK))
            layers.append(f"  {{{start}, {len(blocks)}}},")
    first_cell = numbers.size
    if cells:
        numbers.add(np.column_stack([cells.points, cells.center, cells.shapes.T]))
        n_arguments += cells.points.shape[1]
    n_levels = (len(plan.levels.get(j, ())) for j in range(n_arguments))
    return {
        "n_arguments": n_arguments,
        "n_levels": ", ".join(map(str, n_levels)),
        "n_modes": len(plan.networks),
        "has_front": len(networks) - len(plan.networks),
        "first_cell": first_cell,
        "block": _BLOCK,
        "dimension": width,
        "most_layers": max(len(network.layers) for network in networks),
        "networks": "\n".join(entries),
        "layers": "\n".join(layers) or "  {0, 0},",  # C has no empty array.
        "numbers": "\n".join(numbers.lines),
    }
