"""Widening error bars until they hold the rows that were left out."""

import numpy as np

from kerode._base.checks import Array

_Z_90 = 1.645


def calibrated(amplitude: float, misses: Array) -> float:
    """The least amplitude, from this one up, that suits the mean miss and the tail.

    ``misses`` are held-out errors over their predicted std at amplitude 1.
    """
    squares = misses**2
    return float(max(amplitude, squares.mean(), np.quantile(squares, 0.9) / _Z_90**2))
