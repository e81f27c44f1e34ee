"""Values between scattered points, in time and memory proportional to the points."""

from math import comb

import numpy as np
from scipy.spatial import KDTree
from sklearn.preprocessing import PolynomialFeatures

from kerode._base.checks import Array

_AT_ONCE = 2048
# Among the points, the nearest lies at a fifth of the farthest neighbour's distance.
_OUTSIDE = 0.6


def local_polynomials(own: Array, known: Array, wanted: Array, degree: int) -> Array:
    """Moving least squares through ``known``, (n, k), with NaN well outside ``own``.

    A plane is kept within its neighbours' values, so that it cannot ring at a jump.
    """
    rates = _points_along(own)
    own, wanted = own * rates, wanted * rates
    n_terms = comb(own.shape[1] + degree, degree)
    count, tree = min(2 * n_terms + 2, len(own)), KDTree(own)
    terms = PolynomialFeatures(degree).fit(own[:1])
    # Points in a few rows, as in a boundary layer, do not settle every term.
    ridge = np.diag(1e-12 * (np.arange(n_terms) > 0))
    found = np.empty((len(wanted), known.shape[1]))
    for start in range(0, len(wanted), _AT_ONCE):
        part = wanted[start : start + _AT_ONCE]
        distances, near = map(np.asarray, tree.query(part, count))
        radii = distances[:, -1:]
        offsets = (own[near] - part[:, None]) / radii[:, :, None]
        basis = terms.transform(offsets.reshape(-1, own.shape[1]))
        basis = basis.reshape(len(part), count, n_terms)
        weighted = basis * ((1 + 20 * (distances / radii) ** 2) ** -2)[:, :, None]
        gram = weighted.transpose(0, 2, 1) @ basis + ridge
        shares = weighted @ np.linalg.solve(gram, np.eye(n_terms, 1)[None])
        nearby = known[near]
        values = (shares.transpose(0, 2, 1) @ nearby)[:, 0]
        if degree == 1:
            values = values.clip(nearby.min(axis=1), nearby.max(axis=1))
        values[distances[:, 0] > _OUTSIDE ** min(degree / 3, 1) * radii[:, 0]] = np.nan
        found[start : start + _AT_ONCE] = values
    return found


def _points_along(own: Array) -> Array:
    """About how many lie along each axis, so that neighbours span a grid's rows."""
    counts = np.array([len(np.unique(axis.round(6))) for axis in own.T], float)
    left = float(len(own))
    for done, axis in enumerate(counts.argsort()):
        counts[axis] = min(counts[axis], left ** (1 / (len(counts) - done)))
        left /= counts[axis]
    return counts


def end_steps(line: Array) -> Array:
    """The longest of a sorted line's first few steps, and of its last."""
    steps = np.diff(line)
    return np.array([steps[:10].max(initial=0), steps[-10:].max(initial=0)])


def spread_over(points: Array, count: int) -> Array:
    """At most so many of the points, as dense as they are, and with a line's ends."""
    order = KDTree(points, leafsize=1).indices
    return points[order[np.unique(np.linspace(0, len(order) - 1, count).astype(int))]]
