"""The cubically regularised Newton step, in a Krylov space of fields.

    minimise  p·v + v·H v / 2 + ‖u‖³ / 3ε,    v = K β,  ‖u‖² = βᵀK β

H K is symmetric in the RKHS's inner product, so Lanczos's process makes it tridiagonal
with one kernel sum a vector. There the minimiser solves (T + ω I) s = ‖grad‖ e₁ with
ω = ‖s‖ / ε, and T + ω I is positive definite even where H is not.
"""

from collections.abc import Callable
from math import sqrt

import numpy as np
from scipy.linalg import eigh_tridiagonal
from scipy.optimize import brentq

from kerode._base.checks import Array
from kerode.problems.head_fit import HeadFit
from kerode.solvers.riemannian.network import squared_norm

_MAX_VECTORS = 60
_CHECK_EVERY = 6  # The small problem costs as much as several kernel sums.
# βᵀKβ is rounded, so a norm is known only to the root of the machine's precision.
_TOLERANCE = 1e-7


def cubic_step(
    fit: HeadFit, velocity_of: Callable[[Array], Array], step: float
) -> Array:
    """The weights β of the minimiser, for ε = ``step`` and K β = ``velocity_of(β)``."""
    blocks, coupling = fit.hessian_parts()
    rest = -fit.gradient()
    motion = velocity_of(rest)
    slope = length = sqrt(squared_norm(rest, motion))
    if not 0 < slope < np.inf:
        return np.zeros_like(rest)
    count = min(_MAX_VECTORS, rest.size)
    weights, velocities = np.empty((2, count, rest.size))
    diagonal, beside = np.empty((2, count))
    for k in range(count):
        v = motion / length
        weights[k], velocities[k] = rest.ravel() / length, v.ravel()
        image = np.einsum("nab,nb->na", blocks, v).ravel()
        image -= coupling @ (velocities[k] @ coupling)
        diagonal[k] = image @ velocities[k]
        for _ in range(2):  # Gram-Schmidt, twice for orthogonality.
            image -= (velocities[: k + 1] @ image) @ weights[: k + 1]
        rest = image.reshape(v.shape)
        motion = velocity_of(rest)
        beside[k] = length = sqrt(squared_norm(rest, motion))

        spent = k + 1 == count or not length > _TOLERANCE * abs(diagonal[: k + 1]).max()
        if spent or (k + 1) % _CHECK_EVERY == 0:
            s = _minimiser(diagonal[: k + 1], beside[:k], slope, step)
            if spent or length * abs(s[-1]) < _TOLERANCE * slope:
                break
    return (s @ weights[: k + 1]).reshape(rest.shape)


def _minimiser(diagonal: Array, beside: Array, slope: float, step: float) -> Array:
    if not np.isfinite(diagonal).all():
        return np.full_like(diagonal, np.nan)  # The line search rejects it.
    curvatures, axes = eigh_tridiagonal(diagonal, beside)
    pull, floor = slope * axes[0], max(-curvatures[0], 0.0)
    curvatures += floor

    def excess(log_damping: float) -> float:
        damping = np.exp(log_damping)
        size = np.linalg.norm(pull / (curvatures + damping))
        return float(size - step * (floor + damping))

    # ‖s‖ <= slope / damping bounds the root from above.
    high = np.log(2 * sqrt(slope / step))
    low = high - 70
    root = brentq(excess, low, high) if excess(low) > 0 else low
    return axes @ (pull / (curvatures + np.exp(root)))
