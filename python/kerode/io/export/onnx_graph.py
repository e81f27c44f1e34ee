"""Networks and their mixing as ONNX operators that onnxruntime has in float64.

No product with a constant stands next to a MatMul: onnxruntime would fuse the two,
and keep the constant in float32.
"""

from collections.abc import Iterable
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import Chebyshev, cheb2poly
from numpy.typing import ArrayLike
from scipy.special import erfcx

from kerode._base.checks import Array
from kerode.io.export.mixing import Fence, Mixing
from kerode.io.export.network import Column, Network
from kerode.io.export.plan import Plan
from kerode.kernels import Matern52
from kerode.model.input_map import InputMap
from kerode.predictors.gate import Surface

try:
    import onnx as onnx
except ImportError:
    raise ImportError("ONNX files need the onnx extra: pip install onnx.") from None


class Graph:
    def __init__(self, prefix: str = "") -> None:
        self.prefix = prefix
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def __call__(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        """Add a node, and return its output's name. An input is a name or numbers."""
        names = [i if isinstance(i, str) else self._constant(i) for i in inputs]
        output = f"{self.prefix}t{len(self.nodes)}"
        # Before 1.22, onnxruntime's optimiser fails on nodes that have no name.
        node = onnx.helper.make_node(operator, names, [output], output, **attributes)
        self.nodes.append(node)
        return output

    def column(self, matrix: str, index: int) -> str:
        return self("Gather", matrix, np.array([index], np.int64), axis=1)

    def sum(self, terms: Iterable[str]) -> str:
        return reduce(partial(self, "Add"), terms)

    def finished(self, name: str, *ends: tuple[str, list[Any]]) -> onnx.GraphProto:
        """The ends are the input and the output, each with its shape."""
        x, y = (
            onnx.helper.make_tensor_value_info(end, onnx.TensorProto.DOUBLE, shape)
            for end, shape in ends
        )
        return onnx.helper.make_graph(self.nodes, name, [x], [y], self.constants)

    def _constant(self, value: ArrayLike) -> str:
        name = f"{self.prefix}c{len(self.constants)}"
        self.constants.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        return name


def scalars(g: Graph, plan: Plan) -> list[str]:
    """Each (n, 1)."""
    values = [output_of(g, network, "x") for network in plan.networks]
    return _mixed(g, plan.mixing, values) if plan.mixing else values


def output_of(g: Graph, network: Network, x: str) -> str:
    z = _start(g, network, x)
    for centers, weights, *_ in network.layers:
        z = g("Add", z, g("MatMul", _kernel(g, network, z, centers), weights))
    last = g.column(z, network.input_map.n_features)
    y = g("Add", g("Mul", last, float(network.slope)), float(network.offset))
    y = g("Exp", g("Clip", y, -700.0, 700.0)) if network.log_sign else y
    return g("Neg", y) if network.log_sign < 0 else y


def _start(g: Graph, network: Network, x: str) -> str:
    columns = g("Concat", *(_column(g, c, x) for c in network.columns), axis=1)
    return _mapped(g, network.input_map, columns)


def _mixed(g: Graph, mixing: Mixing, values: list[str]) -> list[str]:
    chances = [_chance(g, fence) for fence in mixing.fences]
    outputs: list[list[str]] = [[] for _ in range(mixing.n_outputs)]
    for output, network, path, limits in mixing.terms:
        factors = [
            chances[f] if s > 0 else g("Sub", 1.0, chances[f]) for f, s in path.items()
        ]
        factors += [g("Clip", values[network], *limits)] if network >= 0 else []
        outputs[output].append(reduce(partial(g, "Mul"), factors))
    return [g.sum(terms) for terms in outputs]


def _chance(g: Graph, fence: Fence) -> str:
    boundary = fence.boundary
    if isinstance(boundary, Surface):
        network, (whitener, slack) = fence.network(), fence.variance()
        kernels = _kernel(
            g, network, _start(g, network, "x"), network.layers[0].centers
        )
        white = g("MatMul", kernels, whitener.T)
        known = g("MatMul", g("Mul", white, white), np.ones((len(whitener), 1)))
        variance = g("Add", g("Clip", g("Sub", 1.0, known), 0.0, 1.0), slack)
        t = g("Div", output_of(g, network, "x"), g("Sqrt", variance))
        margin = g(
            "Mul", t, g("Add", g("Mul", g("Mul", t, t), boundary.sharpening), 1.0)
        )
    else:
        cut = fence.cut
        assert cut
        value = _column(g, fence.columns[cut.column], "x")
        margin = g("Div", g("Sub", value, cut.value), float(cut.std))
    span = boundary.ceiling - boundary.floor
    return g("Add", g("Mul", _normal(g, margin), span), boundary.floor)


def _normal(g: Graph, z: str) -> str:
    """Φ(z), as onnxruntime has no Erf in float64.

    The tail is exp(-z² / 2) times a polynomial in 3 / (3 + |z|), to about 1e-14.
    """
    rest = Chebyshev.interpolate(lambda s: erfcx((6 / (s + 1) - 3) / 2**0.5) / 2, 22)
    size = g("Clip", g("Abs", z), 0.0, 30.0)
    s = g("Sub", g("Div", 6.0, g("Add", size, 3.0)), 1.0)
    highest, *others = cheb2poly(rest.coef)[::-1].tolist()
    series = reduce(lambda total, c: g("Add", g("Mul", total, s), c), others, highest)
    tail = g("Mul", series, g("Exp", g("Mul", g("Mul", size, size), -0.5)))
    return g("Add", g("Mul", g("Sign", z), g("Sub", 0.5, tail)), 0.5)


def _column(g: Graph, column: Column, x: str) -> str:
    value = g.column(x, max(column.source, 0))
    if column.source < 0:
        return g("Sub", value, value)
    if column.level < 0:
        return value
    distance = g("Abs", g("Sub", value, float(column.level)))
    return g("Clip", g("Sub", 1.0, distance), 0.0, 1.0)


def _kernel(g: Graph, network: Network, z: str, centers: Array) -> str:
    # As a matrix product, |z - c|² would lose digits that large weights need.
    offsets = (g("Sub", g.column(z, k), c) for k, c in enumerate(centers.T))
    squared_distances = g.sum(g("Mul", offset, offset) for offset in offsets)
    rate = float(network.kernel.rate)
    if not isinstance(network.kernel, Matern52):
        return g("Exp", g("Mul", squared_distances, -rate))
    square = g("Clip", g("Mul", squared_distances, 10 * rate), 0.0, 1e6)
    t = g("Sqrt", square)
    polynomial = g("Add", g("Add", t, 1.0), g("Div", square, 3.0))
    return g("Mul", polynomial, g("Exp", g("Neg", t)))


def _mapped(g: Graph, m: InputMap, x: str) -> str:
    t = g("Div", g("Sub", x, m.shift), m.scale)
    is_bent = m.bend > 0
    # onnxruntime has no Asinh in float64. It is 0 for a column that is not bent.
    size = g("Abs", g("Mul", t, m.bend))
    root = g("Sqrt", g("Add", g("Mul", size, size), 1.0))
    asinh = g("Mul", g("Sign", t), g("Log", g("Add", size, root)))
    bent = g("Div", asinh, np.where(is_bent, m.bend, 1.0))
    t = ramped = g("Add", bent, g("Mul", t, 1.0 - is_bent))
    for column, start, end, height in m.ramps:
        along = g(
            "Div", g("Sub", g.column(t, column), float(start)), float(end - start)
        )
        rise = g(
            "Mul", g("Clip", along, 0.0, 1.0), height * np.eye(m.n_features)[column]
        )
        ramped = g("Add", ramped, rise)
    return g("MatMul", ramped, np.pad(m.matrix, [(0, 0), (0, m.pad)]))
