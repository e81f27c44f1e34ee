"""Whether gradients agree with the values, as wrong signs, units or orders do not."""

import numpy as np
from scipy.spatial import KDTree

from kerode._checks import Array
from kerode.tuning.policy import Policy


def contradictions(
    x: Array, y: Array, gradients: Array, policy: Policy
) -> dict[int, str]:
    """For each column at fault, what the values say instead.

    Between neighbours Δy ≈ Σ_j c_j ḡ_j Δx_j with every c_j = 1. The c_j are fitted
    robustly, since a pair with a front between its rows follows no such rule.
    """
    spreads = x.std(axis=0)
    n_neighbours = min(policy.checked_neighbours, len(x) - 1)
    if n_neighbours < 1:
        return {}
    t = x / np.where(spreads > 0, spreads, 1)
    nearest = np.asarray(KDTree(t).query(t, list(range(2, n_neighbours + 2)))[1])
    pairs = np.column_stack(
        [np.repeat(np.arange(len(x)), n_neighbours), nearest.ravel()]
    )
    i, j = np.unique(np.sort(pairs, axis=1), axis=0).T
    moves, rises = x[j] - x[i], y[j] - y[i]
    both = np.array([gradients[i], gradients[j]])
    is_known = ~np.isnan(both).all(axis=0)
    slopes = np.nansum(both, axis=0) / (~np.isnan(both)).sum(axis=0).clip(1)
    columns = np.flatnonzero((slopes * moves).any(axis=0))
    # Where a derivative is unknown, one constant slope for its column stands in.
    unknown = (moves * ~is_known)[:, (moves * ~is_known).any(axis=0)]
    design = np.hstack([(slopes * moves)[:, columns], unknown])
    if not columns.size or len(x) < design.shape[1] + 4 or not rises.any():
        return {}
    if swapped := _swapped(slopes, moves, rises, policy):
        return dict.fromkeys(swapped, "fits them far better in another column")
    factors, errors = _robust_fit(design, rises)
    errors *= np.sqrt(max(len(i) / len(x), 1))  # Pairs share their rows.
    share = np.abs(rises - design @ factors).sum() / np.abs(rises).sum()
    is_resolved = share < policy.unresolved_share
    slack = policy.gradient_slack if is_resolved else policy.unresolved_slack
    return {
        int(column): f"changes {c:.2g} times as fast as they say"
        for column, c, error in zip(columns, factors, errors, strict=False)
        if abs(c - c.clip(1 / slack, slack)) > policy.gradient_doubt * error
    }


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
