"""Widening error bars until they hold the rows that were left out."""

import numpy as np

from kerode._base.checks import Array

_Z_90 = 1.645


def calibrated(amplitude: float, misses: Array) -> float:
    """The least amplitude, from this one up, that suits the mean miss and the tail.

    ``misses`` are held-out errors over their predicted std at amplitude 1.
    """
    squares, n = np.sort(misses**2), len(misses)
    tail = np.interp(0.9 * (n - 1), np.arange(n), squares)  # np.quantile is slow.
    return float(max(amplitude, squares.mean(), tail / _Z_90**2))
