"""Whether gradients agree with the values, as wrong signs, units or orders do not.

Between neighbours Δy ≈ Σ_j ḡ_j Δx_j. Each pair of them votes on every slip that a user
may have made, by how much undoing it lowers that pair's relative miss. So the few
pairs with a front between their rows count no more than the others.
"""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from kerode._base.checks import Array
from kerode.tuning.policy import Policy

_SWAPPED = "fits them far better in another column"
_NOT_FLAT = "changes where they are all 0 (NaN marks an unknown one)"
_FLAT = "is the same in every row"
_OCTAVES = 2.0 ** np.arange(-10, 11)  # They reach a slip between milli and one.


def contradictions(
    x: Array, y: Array, gradients: Array, policy: Policy
) -> dict[int, str]:
    """For each column at fault, what the values say instead."""
    is_given = ~np.isnan(gradients).all(axis=0) & (np.ptp(x, axis=0) > 0)
    is_sloped = is_given & np.nan_to_num(gradients).any(axis=0)
    if np.ptp(y) == 0:
        return dict.fromkeys(np.flatnonzero(is_sloped).tolist(), _FLAT)
    if not is_sloped.any():
        return dict.fromkeys(np.flatnonzero(is_given).tolist(), _NOT_FLAT)
    i, j = _neighbours(x, is_given)
    if len(i) <= 2 * x.shape[1]:
        return {}
    moves, rises = x[j] - x[i], y[j] - y[i]
    ends = np.ma.masked_invalid([gradients[i], gradients[j]])
    known = ends.mean(axis=0)
    slopes, unknown = known.filled(0), moves * np.ma.getmaskarray(known)
    # A pair whose ends disagree on the rise has a turn between them, and little say.
    a, b = (np.sum(end.filled(slopes) * moves, axis=1) for end in ends)
    contrast = np.abs(a - b) / np.abs(a + b).clip(1e-300)
    says = contrast.clip(1) ** -2
    # On a front's flanks slopes fall exponentially, and their mean is the logarithmic.
    r = contrast.clip(1e-3, 1 - 1e-12)
    slopes *= np.where(contrast < 1, r / np.arctanh(r), 1)[:, None]
    stated, fit_unknown = np.sum(slopes * moves, axis=1), np.linalg.pinv(unknown)

    def misses(change: Array) -> tuple[Array, float]:
        """Each pair's, and their sum. For unknown slopes, a constant stands in."""
        guess = stated + change
        guess += unknown @ (fit_unknown @ (rises - guess))
        sizes = np.abs(guess) + np.abs(rises) + np.abs(a - b)
        errors = says * np.abs(guess - rises)
        return errors / sizes.clip(1e-300), float(errors.sum())

    (before, bar), faults = misses(0 * stated), dict[int, str]()
    most = policy.slip_gain * before.mean()
    for columns, fault, change in _slips(slopes, moves, rises - stated, is_given):
        after, total = misses(change)
        gains = before - after
        doubt = policy.gradient_doubt * gains.std() / np.sqrt(len(x))
        if gains.mean() > max(doubt, most) and total < bar:
            faults, most = dict.fromkeys(columns, fault), gains.mean()
    if not faults:
        return faults
    rest = np.where(np.isin(np.arange(x.shape[1]), list(faults)), np.nan, gradients)
    return dict(sorted((contradictions(x, y, rest, policy) | faults).items()))


def _slips(
    slopes: Array, moves: Array, unexplained: Array, is_given: np.ndarray
) -> Iterator[tuple[list[int], str, Array]]:
    """The columns at fault, what is said of them, and how each pair's guess changes."""
    given, terms = np.flatnonzero(is_given).tolist(), slopes * moves
    sloped = [j for j in given if terms[:, j].any()]
    for columns in [*([j] for j in sloped), sloped]:
        total = terms[:, columns].sum(axis=1)
        for factor in (*_OCTAVES, *-_OCTAVES):
            fault = f"changes about {factor:.1g} times as fast as they say"
            yield columns, fault, (factor - 1) * total
    for j in given:
        if j not in sloped:
            slope = np.linalg.lstsq(moves[:, [j]], unexplained)[0]
            yield [j], _NOT_FLAT, slope * moves[:, j]
        for k in given[: given.index(j)]:
            change = (slopes[:, k] - slopes[:, j]) * (moves[:, j] - moves[:, k])
            yield [k, j], _SWAPPED, change


def _neighbours(x: Array, is_given: np.ndarray) -> np.ndarray:
    """Pairs of near rows. No gradient leads to another category or fidelity."""
    spreads = x.std(axis=0)
    is_level = ~is_given & (x == x.round()).all(axis=0) & (np.ptp(x, axis=0) < 10)
    t = np.where(is_level, 1e6 * x, x / np.where(spreads > 0, spreads, 1))
    count = min(3, len(x) - 1)
    nearest = np.asarray(KDTree(t).query(t, list(range(2, count + 2)))[1])
    pairs = np.column_stack([np.repeat(np.arange(len(x)), count), nearest.ravel()])
    pairs = pairs[(x[pairs[:, 0]] == x[pairs[:, 1]])[:, is_level].all(axis=1)]
    return np.unique(np.sort(pairs, axis=1), axis=0).T
