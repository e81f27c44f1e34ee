"""The exact gradient of sums over the tangent kernel.

A variance is a small difference of large terms, so finite differences would lose it.
"""

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.kernels import Kernel
from kerode.model import Model
from kerode.model.flow import Field


def tangent_slopes(
    model: Model, x: Array, states: Array, covectors: Array, shares: Array
) -> Array:
    """Row i is the gradient in x_i of Σ_j shares_ij Θ(x_i, p_j), with p held still.

    The p_j have these ``states`` and ``covectors``. The sum is the first-order change
    of f(x_i) when layer l's field changes by Σ_j shares_ij k(·, z_lj) a_lj. So that
    change is carried forward, and then the covector's own change back. O(L N M d²).
    """
    flow, (z, a) = model.flow, model.tangents(x)
    kernel, native = flow.kernel, flow.kernel.native(flow.dimension)
    fields = [layer.stages[0] for layer in flow.layers]
    moves = [np.zeros_like(z[0])]
    for i, (step, field) in enumerate(zip(flow.steps, fields, strict=True)):
        pushed = (shares * core.gram(native, z[i], states[i], False)) @ covectors[i]
        jacobians = field.native().jacobian(native, z[i]).reshape(*z[i].shape, -1)
        moves.append(moves[i] + step * (pushed + _times(jacobians, moves[i])))
    curvature = model.head.basis(z[-1], 2) @ model.coefficients[-1][:, 0]
    change = _times(curvature, moves[-1])
    for i in reversed(range(len(fields))):
        pairs = shares * (a[i] @ covectors[i].T)
        rate = _summed(kernel, z[i], states[i], pairs, order=1)
        if i:  # Nothing has moved before the first layer.
            rate += _times(_hessians(kernel, fields[i], z[i], a[i]), moves[i])
        rate += fields[i].native().pullback(native, z[i], change)
        change = change + flow.steps[i] * rate
    return model.input_map.chain(change[:, None, :], x)[:, 0]


def _hessians(kernel: Kernel, field: Field, z: Array, covectors: Array) -> Array:
    """Of covectors_i · u at z_i, (N, d, d)."""
    sums = _summed(kernel, z, field.centers, covectors @ field.weights.T, order=2)
    return sums.reshape(*z.shape, -1)


def _summed(
    kernel: Kernel, z: Array, centers: Array, pairs: Array, order: int
) -> Array:
    """Σ_j pairs_ij times the derivatives of k(z_i, c_j) in z_i, (N, d^order)."""
    native, total = kernel.native(z.shape[1]), np.zeros((len(z), z.shape[1] ** order))
    for index, term in enumerate(kernel.terms):
        tensor = core.term_derivatives(native, index, z, centers, order)[order]
        total += term.scale * (pairs[:, None] @ tensor.reshape(*pairs.shape, -1))[:, 0]
    return total


def _times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("nab,nb->na", matrices, vectors)
