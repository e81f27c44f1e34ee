"""The estimator's training table: which cells count, and that those are numbers."""

from typing import Any

import numpy as np

from kerode._checks import (
    Array,
    as_floats,
    as_points,
    as_row_weights,
    as_rows,
)


def masked_rows(X: Any) -> list[int]:
    """The rows of a NumPy masked array that have a masked cell."""
    if not np.ma.is_masked(X) or not isinstance(X, np.ma.MaskedArray):
        return []
    return np.flatnonzero(X.mask.reshape(len(X), -1).any(axis=1)).tolist()


def refuse_dates(X: Any) -> None:
    """scikit-learn would read them as counts of some unstated unit."""
    if hasattr(X, "select_dtypes"):
        dated = [name for name, dtype in X.dtypes.items() if dtype.kind in "mM"]
        culprit = f"the columns {dated}" if dated else ""
    else:
        is_dated = getattr(getattr(X, "dtype", None), "kind", "f") in "mM"
        culprit = "every column" if is_dated else ""
    if culprit:
        raise ValueError(
            f"X has dates or durations in {culprit}. Drop them, or turn them into "
            "numbers, such as hours since the first run."
        )


def observed(
    x: Array, left_out: list[int], y: Any, sample_weight: Any
) -> tuple[Array, Array, Array]:
    """Finite inputs and targets, and for each output the weights of its rows.

    A masked cell has weight 0, and a target of weight 0 may be anything, NaN too.
    """
    n = len(x)
    row_weights = as_row_weights("sample_weight", sample_weight, n).copy()
    if left_out:
        row_weights[left_out], x = 0, x.copy()
        x[left_out] = 0
    targets = as_floats("y", y)
    as_rows("y", np.zeros(targets.shape), n)  # Only the shape, so far.
    weights = np.tile(row_weights, (targets.size // n, 1))
    if isinstance(y, np.ma.MaskedArray):
        weights[np.ma.getmaskarray(y).reshape(n, -1).T] = 0
    if not (has_rows := weights.any(axis=1)).all():
        raise ValueError(
            f"Every row is masked or has weight 0 for column {has_rows.argmin()} of "
            "y. Leave out that output, or give it some rows."
        )
    counted = np.where(weights.T.reshape(targets.shape) > 0, targets, 0.0)
    return as_points("X", x), as_rows("y", counted, n), weights
