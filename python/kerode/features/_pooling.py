"""Averages over windows of the input, from samples on any regular grid."""

import numpy as np
from scipy import sparse


def pooling_matrix(
    size: int, n_windows: int, period: int, n_points: int, origin: float = 0.0
) -> sparse.csr_array:
    """Return the (n_windows, n_points) weights of the averages along one axis.

    The input fills the first ``size`` samples of a padded ``period``, over which
    ``n_points`` are spread evenly from ``origin``. Windows are overlapping triangles,
    held flat towards the input's two ends so that they sum to 1 and have equal areas.
    Each is integrated exactly over the stretch nearest to each point. Hence the weights
    are nonnegative, rows sum to 1, and no stretch counts more than another.
    """
    spacing, width = period / n_points, size / n_windows
    start, stop = -0.5, size - 0.5
    peaks = start + width * (np.arange(n_windows) + 0.5)
    borders = origin + spacing * (np.arange(n_points) + 0.5)
    cuts = np.concatenate([[start, stop], peaks, borders, borders - period])
    cuts = np.unique(np.clip(cuts, start, stop))

    # Between two cuts every window is linear, so the midpoint rule is exact.
    middle, share = (cuts[1:] + cuts[:-1]) / 2, np.diff(cuts) / width
    point = np.rint((middle - origin) / spacing).astype(np.intp) % n_points
    position = np.interp(middle, peaks, np.arange(n_windows))
    left = position.astype(np.intp)
    right = np.minimum(left + 1, n_windows - 1)
    weights = np.append(share * (1 - (position - left)), share * (position - left))
    where = np.append(left, right), np.tile(point, 2)
    return sparse.csr_array((weights, where), shape=(n_windows, n_points))
