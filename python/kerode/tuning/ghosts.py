"""Gradients as differences between two ghost particles on either side of a row."""

import numpy as np

from kerode._base.checks import Array
from kerode.tuning.data import Differences
from kerode.tuning.job import Job


def differences_of(job: Job) -> Differences:
    """A pair along each known axis or, beyond the budget, along the best directions."""
    data, policy, axes = job.data, job.policy, job.axes
    assert data.gradients is not None
    x, rng = data.x, np.random.default_rng(job.settings.seed)
    straight = axes.input_map(np.eye(len(axes.varying)))
    units = np.zeros_like(x)  # The change of x that is one std of the design's axis.
    rates = straight.chain(np.ones((len(x), 1, x.shape[1])), x)[:, 0, axes.varying]
    units[:, axes.varying] = straight(x)[:, axes.varying].std(axis=0) / rates
    is_known = ~np.isnan(data.gradients) & (units > 0)
    slopes = np.where(is_known, data.gradients, 0) * units

    budget = policy.max_pairs
    rows = np.flatnonzero(is_known.any(axis=1))
    rows = np.sort(rng.permutation(rows)[:budget])
    each = x.shape[1] if is_known.sum() <= budget else budget // len(rows)
    directions = [_directions(slopes, i, is_known[i], each, rng) for i in rows.tolist()]
    owners = np.repeat(rows, [len(own) for own in directions])
    steps = policy.ghost_step * np.vstack([np.empty((0, x.shape[1])), *directions])
    moves = steps * units[owners]
    return Differences(
        np.vstack([x[owners] + moves, x[owners] - moves]),
        2 * np.sum(steps * slopes[owners], axis=1),
        policy.gradient_weight / (2 * policy.ghost_step) ** 2 * data.weights[owners],
        owners,
    )


def _directions(
    slopes: Array, row: int, is_known: np.ndarray, count: int, rng: np.random.Generator
) -> Array:
    """Orthonormal: the row's own gradient, then other rows', which tend to matter."""
    axes = np.eye(len(is_known))[is_known]
    if len(axes) <= count:
        return axes
    wanted = slopes[[row, *rng.integers(len(slopes), size=count - 1)]][:, is_known]
    wanted = wanted + 1e-3 * np.abs(slopes).mean() * rng.normal(size=wanted.shape)
    return np.linalg.qr(wanted.T)[0].T @ axes
