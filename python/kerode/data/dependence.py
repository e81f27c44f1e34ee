"""Whether some columns predict another: a design's inputs do not predict each other.

A few kernel ridge regressions with closed-form leave-one-out errors decide, in
milliseconds, what a fit would take seconds for.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode._base.native import serial_blas

_MOST_ROWS = 160
_LENGTHS = 0.4, 1.2, 4.0  # In the rows' distance from their center.
_RIDGES = 1e-7, 1e-4, 1e-2, 1.0
_EVIDENCE = 8.0  # In nats. Less arises by chance among a design's few rows.


def explained_shares(x: Array, columns: list[int]) -> list[float]:
    """Of each of these columns' variance, what the other columns predict, or 0."""
    z = _standardised(x)
    # Repeats, and an optimiser's clusters, would give each other away.
    z = z[_few(np.unique(np.round(4 * z), axis=0, return_index=True)[1])]
    n, d = z.shape
    if d < 2 or n < d + 3:
        return [0.0] * len(columns)
    squares, sums = cdist(z, z, "sqeuclidean"), sum(map(_near, z.T))

    def share(column: Array) -> float:
        others = squares - np.subtract.outer(column, column) ** 2
        grams = [*_grams(others, d - 1), (sums - _near(column)) / (d - 1)]
        ranks = np.unique(column, return_inverse=True)[1]
        left = min(_unexplained(gram, np.c_[column, ranks]) for gram in grams)
        return 1 - left if left < np.exp(-2 * _EVIDENCE / (n - d)) else 0.0

    with serial_blas:
        return [share(z[:, j]) if np.ptp(z[:, j]) else 0.0 for j in columns]


def is_needless(column: Array, others: Array, y: Array) -> bool:
    """Whether the others predict ``y`` well, and no better with this column."""
    rows = _few(np.flatnonzero(~np.isnan(y)))
    if len(rows) < others.shape[1] + 4 or not np.ptp(y[rows]):
        return False
    z, own = _standardised(others[rows]), _near(_standardised(column[rows, None])[:, 0])
    grams = list(_grams(cdist(z, z, "sqeuclidean"), z.shape[1]))
    with serial_blas:
        without, *richer = (
            min(_unexplained(g * (1 + weight * own), y[rows, None]) for g in grams)
            for weight in (0, 1e-6, 1e-4, 1e-2, 1)
        )
    return without < 0.1 and without < 1.5 * min(richer)


def _few(rows: np.ndarray) -> np.ndarray:
    return np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]


def _standardised(x: Array) -> Array:
    spans_decades = (x.min(axis=0) > 0) & (np.median(x, axis=0) < x.max(axis=0) / 5)
    x = np.where(spans_decades, np.log(np.where(spans_decades, x, 1)), x)
    x = x / np.abs(x).max(axis=0).clip(1e-300)
    return (x - x.mean(axis=0)) / x.std(axis=0).clip(1e-14)


def _near(column: Array) -> Array:
    return np.exp(-(np.subtract.outer(column, column) ** 2))


def _grams(squares: Array, d: int) -> Iterator[Array]:
    return (np.exp(-squares / (2 * d * length**2)) for length in _LENGTHS)


def _unexplained(gram: Array, targets: Array) -> float:
    """The least share of any target's variance that is left, when rows are left out."""
    y = targets / np.abs(targets).max(axis=0)
    y = (y - y.mean(axis=0)) / y.std(axis=0)
    values, vectors = np.linalg.eigh(gram + 1)
    shares = []
    for ridge in _RIDGES:
        scaled = vectors / (values.clip(0) + ridge)
        errors = scaled @ (vectors.T @ y) / np.sum(scaled * vectors, axis=1)[:, None]
        shares.append(np.mean(errors**2, axis=0).min())
    return float(min(shares))
