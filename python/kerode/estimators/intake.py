"""The arguments of ``fit``, checked and turned into each output's observations."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from kerode._base.checks import (
    Array,
    as_floats,
    as_points,
    as_row_weights,
    as_rows,
    listed_rows,
)
from kerode.model.encoding import Encoding
from kerode.tuning import Observations, Policy
from kerode.tuning.gradient_check import contradictions
from kerode.tuning.screening import suspect_rows


class Rows(NamedTuple):
    x: Array  # With the numbers of levels in categorical columns.
    targets: Array
    weights: Array  # A row for each output.


def masked_rows(X: Any) -> list[int]:
    """The rows of a NumPy masked array that have a masked cell."""
    if not isinstance(X, np.ma.MaskedArray) or not np.ma.is_masked(X):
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


def warn_of_row_order(X: Any, **others: Any) -> None:
    """pandas would align rows by their labels, but a fit takes them by their place."""
    if not hasattr(X, "select_dtypes") or not X.index.is_unique:
        return
    for name, other in others.items():
        if not hasattr(other, "reindex") or len(other) != len(X):
            continue
        if not other.index.equals(X.index) and X.index.isin(other.index).all():
            warnings.warn(
                f"{name} has the same index as X in another order, but rows are paired "
                f"by their place. To pair them by label, pass {name}.loc[X.index].",
                stacklevel=4,
            )


def counted_rows(x: Array, left_out: list[int], y: Any, sample_weight: Any) -> Rows:
    """A masked cell has weight 0, and a target of weight 0 may be anything, NaN too."""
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
    return Rows(as_points("X", x), as_rows("y", counted, n), weights)


def fidelity_levels(fidelity: Any, n: int) -> tuple[np.ndarray, Array]:
    """The distinct levels, and each row's rank among them less the highest's."""
    names = None
    if getattr(getattr(fidelity, "dtype", None), "ordered", False):  # coarse < fine
        names = np.array(fidelity.dtype.categories.tolist(), dtype=object)
        codes = np.asarray(getattr(fidelity, "cat", fidelity).codes)
        fidelity = np.where(codes < 0, np.nan, codes)
    elif any(isinstance(level, str) for level in np.ravel(fidelity)[:1]):
        raise ValueError(
            "fidelity must be numbers, or levels with an order, as in "
            "pandas.Categorical(levels, ['coarse', 'fine'], ordered=True)."
        )
    values = as_rows("fidelity", fidelity, n)
    levels, ranks = np.unique(values, return_inverse=True)
    if values.size != n or len(levels) > 10:
        raise ValueError(
            f"fidelity must hold one of at most 10 levels for each of the {n} rows, "
            f"but has shape {values.shape} and {len(levels)} levels. Make a "
            "continuous fidelity a column of X."
        )
    if names is not None and all(isinstance(a, str | int | float) for a in names):
        levels = names[levels.astype(int)]
    return levels, (ranks.ravel() + 1 - len(levels)).astype(float)


def observations_of(
    rows: Rows, encoding: Encoding, ranks: Array | None, gradients: Any, noise: Any
) -> list[Observations]:
    n, q = len(rows.x), len(rows.weights)
    x = rows.x if encoding.is_plain else encoding(rows.x)
    if ranks is not None:
        x[:, -1] = ranks
    slopes = None if gradients is None else _gradients(gradients, rows)
    stds = _noise_stds(noise, rows) if np.ndim(noise) else None
    return [
        Observations(
            x,
            rows.targets.reshape(n, q)[:, k],
            rows.weights[k],
            None if slopes is None else encoding.observed_gradients(slopes[:, k]),
            None if stds is None else stds[:, k],
            ranks is not None,
        )
        for k in range(q)
    ]


def screened(
    observations: Sequence[Observations], names: Sequence[str], policy: Policy
) -> list[Observations]:
    """Warn of suspect targets, and drop gradients that contradict the values."""
    kept = []
    for index, seen in enumerate(observations):
        where = f" of column {index}" * (len(observations) > 1)
        ranks = seen.x[:, -1] if seen.has_fidelities else np.zeros(len(seen.y))
        if (rows := suspects_by_rank(seen.y, seen.weights > 0, ranks, policy)).size:
            warnings.warn(
                f"y is far from all its other values in {listed_rows(rows)}{where} "
                f"(counted from 0), such as {seen.y[rows[0]]:g}. They are trained on. "
                "If they mark failed runs, leave them out or give them weight 0.",
                stacklevel=4,
            )
        faults = _contradictions(seen, policy)
        for column, fault in faults.items():
            warnings.warn(
                f"The gradients in {names[column]} contradict y{where}, which {fault}. "
                "They are left out. Check their sign, their unit and the order of "
                "their columns.",
                stacklevel=4,
            )
        if faults and seen.gradients is not None:
            gradients = seen.gradients.copy()
            gradients[:, list(faults)] = np.nan
            seen = replace(seen, gradients=gradients)
        kept.append(seen)
    return kept


def suspects_by_rank(
    y: Array, counts: np.ndarray, ranks: Any, policy: Policy
) -> np.ndarray:
    """Each fidelity is screened alone, since a coarse model may have other units."""
    groups = [counts & (ranks == rank) for rank in np.unique(ranks)]
    found = [suspect_rows(y, rows, policy) for rows in groups if rows.any()]
    return np.sort(np.concatenate([np.empty(0, dtype=int), *found]))


def _contradictions(seen: Observations, policy: Policy) -> dict[int, str]:
    own = seen.take(seen.weights > 0)
    if own.gradients is None or len(own.y) > policy.max_exact_rows:
        return {}
    return contradictions(own.x, own.y, own.gradients, policy)


def _gradients(gradients: Any, rows: Rows) -> Array:
    (n, d), q = rows.x.shape, len(rows.weights)
    slopes = as_floats("gradients", gradients)
    if isinstance(gradients, np.ma.MaskedArray):
        slopes = np.where(np.ma.getmaskarray(gradients), np.nan, slopes)
    shapes = [(n, q, d)] + [(n, d)] * (q == 1) + [(n,)] * (q == d == 1)
    if slopes.shape not in shapes:
        wanted = (n, d) if rows.targets.ndim == 1 else (n, q, d)
        raise ValueError(
            f"gradients must have shape {wanted}, like predict_gradient's, with NaN "
            f"where unknown; got {slopes.shape}."
        )
    slopes = np.where(rows.weights.T[:, :, None] > 0, slopes.reshape(n, q, d), np.nan)
    if (bad := np.flatnonzero(np.isinf(slopes.reshape(n, -1)).any(axis=1))).size:
        raise ValueError(
            f"gradients are infinite in {listed_rows(bad)}. Use NaN where unknown."
        )
    return slopes


def _noise_stds(noise: Any, rows: Rows) -> Array:
    n, q = len(rows.x), len(rows.weights)
    stds = as_floats("noise", noise)
    if stds.shape not in ((n,), (n, 1), (n, q)):
        raise ValueError(
            f"noise must be one number, or have a std for each of the {n} rows; got "
            f"shape {stds.shape}."
            + f" For one std an output, pass numpy.tile(noise, ({n}, 1))."
            * (stds.shape == (q,))
        )
    stds = np.where(rows.weights.T > 0, stds.reshape(n, -1), 0.0)
    bad = np.flatnonzero(~((stds >= 0) & (stds < np.inf)).all(axis=1))
    if bad.size or not stds.any(axis=0).all():
        fault = (
            f"is not in {listed_rows(bad)}" if bad.size else "is 0 in all: use noise=0"
        )
        raise ValueError(f"noise must be a finite std of 0 or more, but {fault}.")
    return stds
