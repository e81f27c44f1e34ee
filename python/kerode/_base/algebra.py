"""Small steps of algebra that the solver and the posterior share."""

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import core
from kerode.errors import NotPositiveDefinite

LANDMARK_JITTER = 1e-10  # On the diagonal of the landmarks' Θ. Saved files rely on it.


def observe(values: Array, n_pairs: int) -> Array:
    """D values, along the first axis; the core's differences.hpp defines D."""
    if n_pairs == 0:
        return values
    ahead, behind = values[-2 * n_pairs : -n_pairs], values[-n_pairs:]
    return np.concatenate([values[: -2 * n_pairs], ahead - behind])


def distribute(observed: Array, n_pairs: int) -> Array:
    """Dᵀ observed."""
    return np.concatenate([observed, -observed[-n_pairs:]]) if n_pairs else observed


def factor_with_jitter(theta: Array, shift: Array) -> "core.Cholesky":
    """Factor Θ + diag(shift), raising a shift that rounding has swallowed."""
    for _ in range(20):
        try:
            return core.Cholesky(theta, shift)
        except NotPositiveDefinite:
            shift = 4 * shift + 1e-16 * theta.diagonal()
    return core.Cholesky(theta, shift)
