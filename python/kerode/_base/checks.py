"""Validation at the entrance: name the argument, say what arrived and what to do."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kerode._base.machine import memory_limit
from kerode.errors import TooLarge

Array = NDArray[np.float64]


def as_floats(name: str, value: ArrayLike) -> Array:
    try:
        array = np.asarray(value)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it has dtype {array.dtype}")
        return np.asarray(array, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a rectangular array of real numbers: {error}."
        ) from None


def require_finite(name: str, array: Array) -> None:
    if np.isfinite(array).all():
        return
    bad = ~np.isfinite(array.reshape(len(array), -1))
    row, column = np.argwhere(bad)[0]
    place = f"row {row}" + (f", column {column}" if array.ndim > 1 else "")
    raise ValueError(
        f"{name} has NaN or infinity in {bad.any(axis=1).sum()} of {len(array)} rows, "
        f"first in {place}. Drop or impute those rows."
    )


def listed_rows(rows: Any) -> str:
    more = f" and {len(rows) - 10:,} more" if len(rows) > 10 else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:10]))}{more}"


def as_points(name: str, value: ArrayLike, dimension: int | None = None) -> Array:
    """Return ``value`` as the finite, C-ordered float64 matrix the core expects."""
    points = as_floats(name, value)
    if points.ndim != 2:
        hint = f" For one feature, pass {name}[:, None]." if points.ndim == 1 else ""
        raise ValueError(
            f"{name} must have shape (n_points, n_features), got {points.shape}.{hint}"
        )
    if points.size == 0:
        raise ValueError(
            f"{name} is empty, with shape {points.shape}. "
            "Pass at least one row and one column."
        )
    if dimension is not None and points.shape[1] != dimension:
        raise ValueError(
            f"{name} must have {dimension} columns, got shape {points.shape}."
        )
    require_finite(name, points)
    return points


def as_rows(name: str, value: ArrayLike, n_rows: int) -> Array:
    """Return a finite vector or matrix with one entry or row for each of ``n_rows``."""
    array = as_floats(name, value)
    if array.ndim not in (1, 2) or len(array) != n_rows or array.size == 0:
        raise ValueError(
            f"{name} must have shape ({n_rows},) or ({n_rows}, n_columns), with a row "
            f"for each point, got {array.shape}."
        )
    require_finite(name, array)
    return array


def as_row_weights(name: str, value: ArrayLike | None, n_rows: int) -> Array:
    if value is None:
        return np.ones(n_rows)
    weights = as_floats(name, value)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"{name} must have shape ({n_rows},), one weight for each row, "
            f"got {weights.shape}."
        )
    require_finite(name, weights)
    if weights.min() < 0:
        raise ValueError(
            f"{name} is negative in row {weights.argmin()}. Use zero to ignore a row."
        )
    if weights.max() == 0:
        raise ValueError(f"{name} is all zero. Give some row a positive weight.")
    return weights


def require_number(
    name: str, value: Any, *, zero_ok: bool = False, below: float = math.inf
) -> None:
    """Require a finite positive number."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not (is_number and (value >= 0 if zero_ok else value > 0) and value < below):
        kind = "a non-negative" if zero_ok else "a positive"
        bound = "" if below == math.inf else f" below {below:g}"
        raise ValueError(f"{name} must be {kind} finite number{bound}, got {value!r}.")


def require_count(name: str, value: Any, minimum: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < minimum:
        raise ValueError(
            f"{name} must be a whole number of at least {minimum}, got {value!r}."
        )


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")


def require_memory(n_floats: float, job: str, remedy: str) -> None:
    needed, limit = 8 * n_floats, memory_limit()
    if needed > limit:
        raise TooLarge(
            f"{job} needs about {needed / 1e9:,.1f} GB, and the limit is "
            f"{limit / 1e9:,.1f} GB (KERODE_MEMORY_GB sets it). {remedy}"
        )
