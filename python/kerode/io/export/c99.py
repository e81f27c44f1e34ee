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
from kerode.io.export.fields import Cells, Curve, End
from kerode.io.export.mixing import Mixing
from kerode.io.export.plan import Plan
from kerode.kernels import Matern52
from kerode.predictors.gate import Surface

_BLOCK = 16  # Centers taken together, in loops that a compiler can vectorise.


def write_c(plan: Plan, path: Path) -> list[Path]:
    name, header = identifier(path), path.with_suffix(".h")
    source = model_source(plan, name)
    # Fortran's bind(c) looks for a name in lower case.
    for prefix in dict.fromkeys([name, name.lower()]):
        source += filled("entries.c.in", name=prefix)
    with atomic_write(header) as new_header, atomic_write(path) as new_source:
        new_header.write_text(_declarations(plan, name), "ascii")
        new_source.write_text(source, "ascii")
    return [path, header]


def model_source(plan: Plan, name: str) -> str:
    """All but the public functions. It repeats the header, so it compiles alone."""
    scalars = "mixing" if plan.mixing else "outputs"
    whole = {Cells: "field", Curve: "curve"}.get(type(plan.field), "scalars")
    ends = (f"  {_braced(*ends)}," for ends in plan.trusted.tolist())
    values = _tables(plan) | {"NAME": name.upper(), "trusted": "\n".join(ends)}
    parts = ("networks", scalars, whole, "ranges")
    return _declarations(plan, name) + "".join(
        filled(f"{part}.c.in", **values) for part in parts
    )


def filled(template: str, **values: object) -> str:
    text = files(__package__).joinpath(template).read_text("ascii")
    return Template(text).substitute(values)


def _declarations(plan: Plan, name: str) -> str:
    return filled(
        "declarations.h.in",
        name=name,
        NAME=name.upper(),
        version=kerode.__version__,
        description="\n".join(f" * {line}".rstrip() for line in _description(plan)),
        n_inputs=len(plan.inputs),
        n_outputs=len(plan.outputs),
    )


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
    for i, (name, place) in enumerate(zip(plan.outputs, plan.places(), strict=True)):
        yield f"y[{i}]  {_quoted(name)}" + f" at {_quoted(place)[1:-1]}" * bool(place)


def _quoted(name: str) -> str:
    """One line of ASCII that opens no comment, closes none and holds no trigraph."""
    risky = r"(?<=/)\*|\*(?=/)|(?<=\?)\?"
    return re.sub(risky, lambda match: f"\\u{ord(match[0]):04x}", json.dumps(name))


def _braced(*numbers: float) -> str:
    return "{" + ", ".join(map(repr, numbers)).replace("inf", "INFINITY") + "}"


class _Numbers:
    """One array for the whole model. Offsets, unlike pointers, stay read-only."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.size = 0

    def add(self, rows: ArrayLike) -> int:
        start = self.size
        for row in np.asarray(rows, dtype=float).tolist():
            cells = [
                f"{f'[{self.size + j}] = ' * (j == 0 or row[j - 1] == 0)}{value!r},"
                for j, value in enumerate(row)
                if value != 0
            ]
            self.lines += [f"  {' '.join(cells)}".replace("nan", "NAN")] * bool(cells)
            self.size += len(row)
        return start


def _tables(plan: Plan) -> dict[str, object]:
    front, n_arguments = plan.field and plan.field.front, len(plan.inputs)
    networks = plan.networks + ([front] if front else [])
    first_fence = len(networks)
    fences = plan.mixing.fences if plan.mixing else []
    networks += [fence.network() for fence in fences if not fence.cut]
    width = max((len(network.columns) for network in networks), default=1)
    numbers, entries, layers = _Numbers(), [], list[str]()
    networks = [network.widened(width).with_zeros() for network in networks]
    # Many levels leave most of a warp's coordinates idle.
    n_used = max((int(network.is_used().sum()) for network in networks), default=2)
    for network in networks:
        m, used = (
            network.input_map,
            np.argsort(network.is_used(), stable=True)[-n_used:],
        )
        input_map = numbers.add([m.shift, m.scale, m.bend])
        numbers.add(np.pad(m.matrix, [(0, 0), (0, 1)])[:, used])
        fields = (
            numbers.add(np.transpose(network.columns)),
            input_map,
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
            rows = np.hstack([centers[:, used], weights[:, used]])
            rows = np.pad(rows, [(0, -len(rows) % _BLOCK), (0, 0)])
            blocks = rows.reshape(-1, _BLOCK, rows.shape[1]).transpose(0, 2, 1)
            start = numbers.add(blocks.reshape(-1, _BLOCK))
            layers.append(f"  {{{start}, {len(blocks)}}},")
    field = _field(plan.field, numbers) if plan.field else {}
    if plan.field and plan.field.points is not None:
        n_arguments += plan.field.points.shape[1]
    n_levels = (len(plan.levels.get(j, ())) for j in range(n_arguments))
    if not networks:  # Cuts alone. The unused code must still be within its arrays.
        numbers.add(np.zeros((4, _BLOCK)))
    mixing = _mixing(plan.mixing, first_fence, numbers) if plan.mixing else {}
    return (
        mixing
        | field
        | {
            "n_arguments": n_arguments,
            "n_levels": ", ".join(map(str, n_levels)),
            "n_scalars": plan.n_scalars,
            "front": len(plan.networks) if front else -1,
            "block": _BLOCK,
            "dimension": width,
            "width": n_used,
            "n_numbers": numbers.size,
            "most_layers": max(
                (len(network.layers) for network in networks), default=1
            ),
            "networks": "\n".join(entries) or "  {0},",  # C has no empty array.
            "layers": "\n".join(layers) or "  {0, 0},",
            "numbers": "\n".join(numbers.lines) or "  0,",
        }
    )


def _field(field: Cells | Curve, numbers: _Numbers) -> dict[str, object]:
    if isinstance(field, Cells):
        return {"first_cell": numbers.add(np.hstack([field.points, field.patterns.T]))}
    cubics = field.patterns.c.transpose(1, 2, 0)
    ends = field.ends or [End(-1, 0, 0, 0)] * 2
    return {
        "n_modes": field.n_modes,
        "n_pieces": len(cubics),
        "breaks": numbers.add(field.patterns.x[:, None]),
        "cubics": numbers.add(cubics.reshape(-1, 4)),
        "positions": -1 if field.points is None else numbers.add(field.points),
        "has_ends": int(bool(field.ends)),
        "is_scaled": int(field.is_scaled),
        "ends": ", ".join(_braced(*end) for end in ends),
        "extent": _braced(*field.extent),
        "limit": _braced(field.limit).strip("{}"),
    }


def _mixing(mixing: Mixing, n_networks: int, numbers: _Numbers) -> dict[str, object]:
    """The surfaces' networks follow the ``n_networks`` others."""
    fences, terms, sizes = [], [], [1]
    for fence in mixing.fences:
        boundary, surface, cut = fence.boundary, "-1, 0, 0, 0, 0", "0, 0, 0, 0"
        if isinstance(boundary, Surface):
            (whitener, slack), start = fence.variance(), numbers.size
            for i, row in enumerate(whitener):
                numbers.add([row[: i + 1]])
            place = f"{n_networks + len(sizes) - 1}, {len(whitener)}, {start}"
            surface = f"{place}, {slack!r}, {boundary.sharpening!r}"
            sizes.append(len(whitener))
        elif own := fence.cut:
            source, level = fence.columns[own.column]
            cut = f"{source}, {level}, {own.value!r}, {float(own.std)!r}"
        fences.append(
            f"  {{{surface}, {cut}, {boundary.floor!r}, {boundary.ceiling!r}}},"
        )
    for output, network, path, limits in mixing.terms:
        ends = ", ".join(map(repr, limits)).replace("inf", "INFINITY")
        sides = ", ".join(str(path.get(index, 0)) for index in range(len(fences)))
        terms.append(f"  {{{output}, {network}, {ends}, {{{sides}}}}},")
    return {
        "n_fences": len(fences),
        "n_terms": len(terms),
        "most_centers": max(sizes) + _BLOCK,
        "fences": "\n".join(fences),
        "terms": "\n".join(terms),
    }
