"""Factorising matrices that are positive definite only up to rounding."""

from kerode._checks import Array
from kerode._native import core
from kerode.errors import NotPositiveDefinite

LANDMARK_JITTER = 1e-10  # On the diagonal of the landmarks' Θ. Saved files rely on it.


def factor_with_jitter(theta: Array, shift: Array) -> "core.Cholesky":
    """Factor Θ + diag(shift), raising a shift that rounding has swallowed."""
    for _ in range(20):
        try:
            return core.Cholesky(theta, shift)
        except NotPositiveDefinite:
            shift = 4 * shift + 1e-16 * theta.diagonal()
    return core.Cholesky(theta, shift)
