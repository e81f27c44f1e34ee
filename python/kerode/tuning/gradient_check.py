"""Whether gradients agree with the values, as wrong signs, units or orders do not."""

import numpy as np
from scipy.spatial import KDTree

from kerode._base.checks import Array
from kerode.tuning.policy import Policy

_SWAPPED = "fits them far better in another column"
_TOO_SMALL = "changes many times as fast as they say"
_NOT_FLAT = "changes where they are all 0 (NaN marks an unknown one)"
_FLAT = "is the same in every row"
_UNIT_SLIPS = 10.0, 180 / np.pi, 1000.0
_CLEAR_VOTE = 2.5  # In standard errors,
_LEAST_GAIN = 0.15  # and as a share of the misses.


def contradictions(
    x: Array, y: Array, gradients: Array, policy: Policy
) -> dict[int, str]:
    """For each column at fault, what the values say instead.

    Between neighbours Δy ≈ Σ_j c_j ḡ_j Δx_j with every c_j = 1. The c_j are fitted
    robustly, since a pair with a front between its rows follows no such rule.
    """
    if len(x) < 2:
        return {}
    i, j = _neighbours(x, gradients, min(policy.checked_neighbours, len(x) - 1))
    moves, rises = x[j] - x[i], y[j] - y[i]
    both = np.array([gradients[i], gradients[j]])
    # Zeros throughout may stand for unknown, so such a column gets a slope to test.
    is_blank = ~np.nan_to_num(gradients).any(axis=0) & (gradients == 0).any(axis=0)
    if (is_blank | np.isnan(gradients).all(axis=0)).all():
        is_blank &= moves.any(axis=0) & rises.any()
        return dict.fromkeys(np.flatnonzero(is_blank).tolist(), _NOT_FLAT)
    if np.ptp(y) == 0:
        is_sloped = np.nan_to_num(gradients).any(axis=0)
        return dict.fromkeys(np.flatnonzero(is_sloped).tolist(), _FLAT)
    is_known = ~np.isnan(both).all(axis=0)
    slopes = np.nansum(both, axis=0) / (~np.isnan(both)).sum(axis=0).clip(1)
    columns = np.flatnonzero((slopes * moves).any(axis=0))
    # Where a derivative is unknown, one constant slope for its column stands in.
    unknown = (moves * ~is_known)[:, (moves * ~is_known).any(axis=0)]
    design = np.hstack([(slopes * moves)[:, columns], unknown])
    if not columns.size or len(x) < design.shape[1] + 4 or not rises.any():
        return {}
    given = np.flatnonzero(is_known.any(axis=0))
    every_move, slopes, moves = moves, slopes[:, given], moves[:, given]
    if swapped := _swapped(slopes, moves, rises, policy):
        return dict.fromkeys(given[swapped].tolist(), _SWAPPED)
    if blanks := _not_flat(design, every_move, is_blank, rises, policy):
        return dict.fromkeys(blanks, _NOT_FLAT)
    factors, errors = _robust_fit(design, rises)
    errors *= np.sqrt(max(len(i) / len(x), 1))  # Pairs share their rows.
    share = np.abs(rises - design @ factors).sum() / np.abs(rises).sum()
    is_resolved = share < policy.unresolved_share
    slack = policy.gradient_slack if is_resolved else policy.unresolved_slack
    faults = {
        int(column): f"changes {c:.2g} times as fast as they say"
        for column, c, error in zip(columns, factors, errors, strict=False)
        if abs(c - c.clip(1 / slack, slack)) > policy.gradient_doubt * error
    }
    if faults or is_resolved or not is_known[:, columns].all():
        return faults
    rest = design[:, len(columns) :] @ factors[len(columns) :]
    faults = _outvoted(slopes, moves, rises - rest, len(x))
    return {int(given[column]): fault for column, fault in faults.items()}


def _neighbours(x: Array, gradients: Array, count: int) -> np.ndarray:
    """Pairs of near rows. No gradient leads to another category or fidelity."""
    spreads = x.std(axis=0)
    is_level = np.isnan(gradients).all(axis=0) & (x == x.round()).all(axis=0)
    is_level &= np.ptp(x, axis=0) < 10
    t = np.where(is_level, 1e6 * x, x / np.where(spreads > 0, spreads, 1))
    nearest = np.asarray(KDTree(t).query(t, list(range(2, count + 2)))[1])
    pairs = np.column_stack([np.repeat(np.arange(len(x)), count), nearest.ravel()])
    pairs = pairs[(x[pairs[:, 0]] == x[pairs[:, 1]])[:, is_level].all(axis=1)]
    return np.unique(np.sort(pairs, axis=1), axis=0).T


def _outvoted(slopes: Array, moves: Array, rises: Array, n_rows: int) -> dict[int, str]:
    """For a front that the rows do not resolve, where a few pairs hold all the rise.

    Here each pair has one vote, its relative miss, so the flat sides count too. A
    column is at fault if a swap or a far larger unit clearly lowers those misses.
    """

    def misses(guesses: Array) -> Array:
        sizes = np.abs(guesses) + np.abs(rises[:, None])
        return np.abs(guesses - rises[:, None]) / sizes.clip(1e-300)

    stated, d = np.sum(slopes * moves, axis=1, keepdims=True), slopes.shape[1]
    before, best, found = misses(stated), _CLEAR_VOTE, dict[int, str]()
    for j in range(d):
        swaps = (slopes - slopes[:, [j]]) * (moves[:, [j]] - moves)
        units = (slopes * moves)[:, [j]] * (np.array(_UNIT_SLIPS) - 1)
        gains = before - misses(stated + np.hstack([swaps, units]))
        votes = gains.mean(axis=0) / gains.std(axis=0).clip(1e-9) * np.sqrt(n_rows)
        votes[gains.mean(axis=0) < _LEAST_GAIN * before.mean()] = 0
        if votes[k := int(votes.argmax())] > best:
            best = votes[k]
            found = dict.fromkeys([j, k], _SWAPPED) if k < d else {j: _TOO_SMALL}
    return found


def _not_flat(
    design: Array, moves: Array, is_blank: np.ndarray, rises: Array, policy: Policy
) -> list[int]:
    """The columns of zeros in which a constant slope explains the rises far better."""

    def missed(*more: Array) -> float:
        whole = np.column_stack([design, *more])
        return float(np.abs(rises - whole @ _robust_fit(whole, rises)[0]).sum())

    blanks = np.flatnonzero(is_blank & moves.any(axis=0)).tolist()
    before = missed() if blanks else 0.0
    if before < policy.unresolved_share / 2 * np.abs(rises).sum():
        return []
    return [j for j in blanks if missed(moves[:, j]) < policy.swap_gain * before]


def _swapped(slopes: Array, moves: Array, rises: Array, policy: Policy) -> list[int]:
    """The columns whose exchange with another explains the rises far better."""
    misses, found = rises - np.sum(slopes * moves, axis=1), set[int]()
    for j in range(slopes.shape[1]):
        changes = (slopes - slopes[:, [j]]) * (moves[:, [j]] - moves)
        left = np.abs(misses[:, None] - changes).sum(axis=0)
        if left.min() < policy.swap_gain * np.abs(misses).sum():
            found |= {j, int(left.argmin())}
    return sorted(found)


def _robust_fit(design: Array, targets: Array) -> tuple[Array, Array]:
    """Least absolute deviations by reweighting, with rough standard errors."""
    norms = np.linalg.norm(design, axis=0)
    design, weights = design / norms, np.ones(len(targets))
    for _ in range(20):
        inverse = np.linalg.pinv(design.T @ (weights[:, None] * design))
        coefficients = inverse @ (design.T @ (weights * targets))
        residuals = np.abs(targets - design @ coefficients)
        weights = 1 / residuals.clip(0.2 * residuals.mean() + 1e-300)
        weights /= weights.mean()
    # The sandwich form, since pairs near a front miss by far more than the rest.
    inverse = np.linalg.pinv(design.T @ design)
    spread = (design * residuals[:, None]) @ inverse
    return coefficients / norms, np.linalg.norm(spread, axis=0) / norms
