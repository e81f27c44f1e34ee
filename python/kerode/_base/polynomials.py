"""Exponent tables and boxes for the polynomial bases of heads and kernels."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from math import comb

import numpy as np

from kerode._base.checks import Array
from kerode.errors import TooLarge

MAX_FUNCTIONS = 5000
MAX_DEGREE = 100


def exponents(dimension: int, degree: int, axes: Sequence[int] | None = None) -> Array:
    """Total degree ``degree`` in ``axes`` (default: all), and linear in the others."""
    chosen = range(dimension) if axes is None else axes
    others = [axis for axis in range(dimension) if axis not in chosen]
    count = comb(len(chosen) + degree, degree) + len(others)
    if count > MAX_FUNCTIONS or degree > MAX_DEGREE:
        raise TooLarge(
            f"degree={degree} in {len(chosen)} dimensions gives {count:,} basis "
            f"functions; the limits are {MAX_FUNCTIONS:,} functions and degree "
            f"{MAX_DEGREE}. Lower the degree, or keep it to a few axes."
        )
    monomials = [
        factors
        for total in range(degree + 1)
        for factors in combinations_with_replacement(chosen, total)
    ] + [(axis,) for axis in others]
    table = np.zeros((count, dimension))
    for row, factors in zip(table, monomials, strict=True):
        np.add.at(row, list(factors), 1)
    return table


def bounding_box(points: Array) -> Array:
    """Rows (center, half width); an axis without extent gets half width 1."""
    low, high = points.min(axis=0), points.max(axis=0)
    return np.stack([(low + high) / 2, np.where(high > low, (high - low) / 2, 1.0)])
