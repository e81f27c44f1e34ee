"""An ONNX file: a plan's scalars, any field made of them, and the columns' names."""

import json
from collections.abc import Callable
from pathlib import Path

import numpy as np

import kerode
from kerode._base.files import atomic_write
from kerode.io.export.fields import Cells, Curve
from kerode.io.export.onnx_graph import Graph, onnx, output_of, scalars
from kerode.io.export.plan import Plan

_OPSET, _IR_VERSION = 13, 7  # Of 2020, so that old runtimes read the file.
_SECOND_AXIS = np.array([1], np.int64)


def write_onnx(plan: Plan, path: Path) -> list[Path]:
    g, helper = Graph(), onnx.helper
    mean = _mean(g, plan)
    if plan.is_flat:
        g("Squeeze", mean, _SECOND_AXIS)
    g.nodes[-1].output[0] = "mean"
    shape = ["n"] if plan.is_flat else ["n", len(plan.outputs)]
    model = helper.make_model(
        g.finished("kerode", ("x", ["n", len(plan.inputs)]), ("mean", shape)),
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="kerode",
        producer_version=kerode.__version__,
    )
    facts = {
        "inputs": plan.inputs,
        "outputs": plan.outputs,
        "levels": {plan.inputs[i]: levels for i, levels in plan.levels.items()},
        "ranges": plan.ranges.tolist(),
        "positions": {k: v.tolist() for k, v in (plan.positions or {}).items()},
    }
    helper.set_model_props(model, {k: json.dumps(v) for k, v in facts.items()})
    with atomic_write(path) as temporary:
        temporary.write_bytes(model.SerializeToString())
    return [path]


def _mean(g: Graph, plan: Plan) -> str:
    parts, field, d = scalars(g, plan), plan.field, len(plan.inputs)
    if isinstance(field, Curve):
        rows = g("Concat", "x", *parts, axis=1)
        terms = [
            _run_by_run(g, plan, rows, d + len(parts), lambda b: _curve(b, field, d))
        ]
    else:
        terms = [g("Concat", *parts, axis=1)] if parts else []
    if isinstance(field, Cells):
        center, shapes = field.patterns[0], field.patterns[1:]
        terms = [g("Add", g("MatMul", each, shapes), center) for each in terms]
        if field.front:
            terms.append(
                _run_by_run(
                    g, plan, "x", d, lambda b: _front(b, field, d, field.points)
                )
            )
    for i, levels in plan.levels.items():  # 0 for a level's number, or else NaN.
        code = g.column("x", i)
        nearest = g("Clip", g("Floor", code), 0.0, len(levels) - 1.0)
        terms.append(g("Sqrt", g("Neg", g("Abs", g("Sub", code, nearest)))))
    return g.sum(terms)


def _run_by_run(
    g: Graph, plan: Plan, rows: str, width: int, values: Callable[[Graph], str]
) -> str:
    """Or the memory would be runs × cells × centers. ``values`` reads the row "run"."""
    body = Graph("each_")
    graph = body.finished("each", ("run", [width]), (values(body), [len(plan.outputs)]))
    return g("Scan", rows, body=graph, num_scan_inputs=1)


def _front(g: Graph, field: Cells | Curve, d: int, places: np.ndarray | str) -> str:
    assert field.front is not None
    assert field.points is not None
    x = g("Add", g("Gather", "run", np.arange(d)), np.zeros((len(field.points), d)))
    values = output_of(g, field.front, g("Concat", x, places, axis=1))
    return g("Squeeze", values, _SECOND_AXIS)


def _curve(g: Graph, curve: Curve, d: int) -> str:
    """The run holds d inputs, and then the scalars."""
    assert curve.points is not None
    t, (first, last) = curve.points[:, 0], curve.ends
    start, end = (
        g("Gather", "run", np.array([d + own.scalar]))
        if own.scalar >= 0
        else g("Identity", [own.place])
        for own in curve.ends
    )
    length = g("Max", g("Sub", end, start), 1e-150)
    before = g("Add", g("Sub", t + first.slack, start), g("Mul", length, first.reach))
    after = g("Add", g("Sub", end, t - last.slack), g("Mul", length, last.reach))
    cut = np.minimum(curve.limit - t, 0.0)
    terms = [g("Sqrt", g("Min", before, after, cut))]  # NaN beyond the ends.
    places = g("Div", g("Sub", t, start), length) if curve.is_scaled else t
    places = g("Clip", places, *curve.extent)
    if curve.n_modes:
        amplitudes = g("Gather", "run", d + np.arange(curve.n_modes))
        terms.append(_modes(g, curve, g("Concat", [1.0], amplitudes, axis=0), places))
    if curve.front:
        terms.append(_front(g, curve, d, g("Unsqueeze", places, _SECOND_AXIS)))
    return g.sum(terms)


def _modes(g: Graph, curve: Curve, weights: str, places: str) -> str:
    """Bisection finds each place's piece, and Horner's rule its cubic's value."""
    starts, n_steps = curve.patterns.x[:-1], len(curve.patterns.x).bit_length()
    padded = np.pad(starts, (0, 2**n_steps - len(starts)), constant_values=np.inf)
    breaks, piece = g("Identity", padded), g("Identity", np.zeros(1, np.int64))
    for step in 2 ** np.arange(n_steps)[::-1]:
        further = g("Add", piece, step)
        piece = g(
            "Where", g("Less", g("Gather", breaks, further), places), further, piece
        )
    offset = g("Sub", places, g("Gather", breaks, piece))
    total, *others = (
        g("Gather", g("MatMul", c, weights), piece) for c in curve.patterns.c
    )
    for coefficient in others:
        total = g("Add", g("Mul", total, offset), coefficient)
    return total
