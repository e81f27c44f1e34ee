"""A field's training data, checked."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse

from kerode._base.checks import Array, as_floats, require_memory
from kerode.data.levels import levels_in
from kerode.data.screening import are_no_results, as_failure_codes
from kerode.estimators.field.mesh import Mesh, as_coordinates

_COPIES = 8  # Of the snapshots, at the peak of a decomposition with gaps.


def as_snapshots(y: Any, n_runs: int) -> Array:
    """(n_runs,) or (n_runs, n_cells), with NaN for a missing or masked cell."""
    if y is None or issparse(y):
        raise ValueError(
            "fit requires y to be passed, but the target y is None or sparse. Pass the "
            "snapshots as a dense array, with a row for each run."
        )
    if hasattr(y, "to_numpy"):  # pandas.NA is no float.
        y = y.to_numpy(na_value=np.nan) if y.isna().any(axis=None) else y.to_numpy()
    snapshots = as_floats("snapshots", y)
    if snapshots.ndim not in (1, 2) or len(snapshots) != n_runs or not snapshots.size:
        hint = ""
        if snapshots.ndim > 2:
            hint = " Flatten each grid: snapshots.reshape(len(snapshots), -1)."
        elif snapshots.shape[1:] == (n_runs,):
            hint = " If each column is a run, pass snapshots.T."
        raise ValueError(
            f"snapshots must have shape ({n_runs}, n_cells), with a row for each of "
            f"X's {n_runs} runs; got {snapshots.shape}.{hint}"
        )
    require_memory(
        _COPIES * snapshots.size + 4 * n_runs**2,
        f"A field of {snapshots.size:,} values in {n_runs:,} runs",
        "Use fewer cells or runs.",
    )
    if np.ma.is_masked(y):
        snapshots = np.where(np.ma.getmaskarray(y), np.nan, snapshots)
    if np.isinf(snapshots).any():
        run, cell = np.argwhere(np.isinf(snapshots.reshape(n_runs, -1)))[0]
        raise ValueError(
            f"snapshots has infinity, first in run {run}, cell {cell} (counted from "
            "0). Mark a cell that has no value with NaN."
        )
    if np.isnan(snapshots).all():
        raise ValueError("snapshots has only NaN. Pass at least one run with values.")
    return snapshots


def refuse_levels(X: Any) -> None:
    """scikit-learn would read numbered levels as quantities."""
    if names := [X.columns[place] for place in levels_in(X)]:
        raise ValueError(
            f"X has categories in the columns {names}, which a field does not take. "
            "Fit each level by itself, or pass pandas.get_dummies(X)."
        )


def without_codes(snapshots: Array, failure_codes: Any) -> Array:
    """A solver's code for no value, such as -9999, would swamp all the others."""
    values = np.unique(snapshots[~np.isnan(snapshots)])
    codes = values[are_no_results(values, as_failure_codes(failure_codes))]
    if not codes.size:
        return snapshots
    if codes.size == values.size:
        raise ValueError(f"snapshots has only failure codes, such as {codes[0]:g}.")
    is_code = np.isin(snapshots, codes)
    run, cell = np.unravel_index(is_code.argmax(), is_code.shape)
    warnings.warn(
        f"{is_code.sum():,} values are {snapshots[run, cell]:g} or the like, first in "
        f"run {run}, cell {cell} (counted from 0), and count as missing. If they are "
        "results, pass failure_codes=() or --failure-codes none.",
        stacklevel=4,
    )
    return np.where(is_code, np.nan, snapshots)


def mesh_for(coordinates: Any, snapshots: Array) -> Mesh | None:
    if coordinates is None:
        return None
    given, n_cells = as_floats("coordinates", coordinates), snapshots.shape[1]
    if given.shape[:1] != (n_cells,):
        hint = " Pass coordinates.T." * (given.shape[1:] == (n_cells,))
        if given.ndim > 2:
            hint = " For a grid, pass numpy.column_stack([x.ravel(), y.ravel()])."
        raise ValueError(
            f"snapshots have shape {snapshots.shape}, so {n_cells:,} cells, but "
            f"coordinates have shape {given.shape}. Each cell needs one row of "
            f"coordinates.{hint}"
        )
    points = as_coordinates(given)
    _warn_of_shared_places(points, snapshots)
    return Mesh(points)


def _warn_of_shared_places(points: Array, snapshots: Array) -> None:
    _, first, place = np.unique(points, axis=0, return_index=True, return_inverse=True)
    twins = first[place.ravel()]
    later = np.flatnonzero(twins != np.arange(len(points)))
    steps = np.abs(snapshots[:, later] - snapshots[:, twins[later]])
    span = np.nanmax(snapshots) - np.nanmin(snapshots)
    if (clashes := later[(steps > 0.01 * span).any(axis=0)]).size:
        warnings.warn(
            f"{len(clashes):,} cells have the coordinates of another but other values, "
            f"such as cells {twins[clashes[0]]} and {clashes[0]} (counted from 0). No "
            "function of position fits both. If they are two sides of a surface, add "
            "a coordinate that tells them apart, or use the arc length.",
            stacklevel=5,
        )
