"""Rows that would mislead the tuner: rounded copies."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from kerode._base.checks import Array
from kerode.tuning.data import standardisation
from kerode.tuning.policy import Policy


def with_copies_restored(x: Array, y: Array, policy: Policy) -> tuple[Array, Array]:
    """The rows, with each near copy replaced by its original.

    A copy repeats its original's noise, so beside it there would seem to be none. It
    also predicts the original when that is left out, whatever the model.
    """
    if not 1 < len(x) <= policy.round_rows:
        return x, y
    rows, back = np.unique(np.column_stack([x, y]), axis=0, return_inverse=True)
    rows = _unrounded(rows, policy)
    restored = rows[_first_twins(rows, policy)[back.ravel()]]
    return restored[:, :-1], restored[:, -1]


def _first_twins(rows: Array, policy: Policy) -> np.ndarray:
    """For each row, the first that is far closer than a design would put two runs.

    Such are an optimiser's finite differences. A column of one sign may be fitted in
    its logarithm, so they must be close in that too.
    """
    logs = np.log(np.abs(rows[:, (rows > 0).all(axis=0) | (rows < 0).all(axis=0)]))
    t = _standardised(np.hstack([rows, logs]))
    near: Any = KDTree(t).query_ball_point(t, policy.copy_distance / len(t), p=np.inf)
    return np.array([min(twins) for twins in near])


def _standardised(rows: Array) -> Array:
    spreads = np.array([standardisation(column)[1] or np.inf for column in rows.T])
    return (rows - rows[0]) / spreads


def _unrounded(rows: Array, policy: Policy) -> Array:
    """With each row that is another one rounded to fewer digits replaced by that."""
    t, rows = _standardised(rows), rows.copy()
    found = KDTree(t).query(
        t, k=[2], p=np.inf, distance_upper_bound=policy.copy_distance
    )
    nearest = np.ravel(found[1])
    copies = np.flatnonzero(nearest < len(t))
    originals = nearest[copies]
    mine, theirs = rows[copies], rows[originals]
    is_copy = _rounds(theirs, mine).all(axis=1) & ~_rounds(mine, theirs).all(axis=1)
    is_copy |= (theirs.astype(np.float32) == mine).all(axis=1)
    rows[copies[is_copy]] = theirs[is_copy]
    return rows


def _rounds(exact: Array, rounded: Array) -> np.ndarray:
    """Whether rounding to some decimal place turns one into the other."""
    place = 10.0 ** np.ceil(np.log10(2 * np.abs(exact - rounded)) - 1e-9)
    steps = rounded / place
    return (exact == rounded) | (np.abs(steps - np.round(steps)) < 1e-6)
