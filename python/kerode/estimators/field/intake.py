"""The arguments of a field's fit, checked and made into ``Snapshots``."""

import warnings
from typing import Any

import numpy as np
from scipy.sparse import issparse

from kerode._base.checks import Array, as_floats, require_memory
from kerode.data.arrays import as_gappy_floats, masked_rows, require_one_order, runs_of
from kerode.data.fields import FieldRuns, Labels
from kerode.data.screening import are_no_results, as_failure_codes
from kerode.estimators.field.mesh import MAX_DIMENSION, Mesh, as_coordinates
from kerode.estimators.field.snapshots import Snapshots

_COPIES = 8  # Of the snapshots, at the peak of a decomposition with gaps.


def field_runs_of(X: Any, y: Any, coordinates: Any) -> FieldRuns:
    """A list with an array for each run, in ``coordinates``, gives each its own."""
    if masked := masked_rows(X):
        raise ValueError(f"X is masked in row {masked[0]}. Leave out that run.")
    require_one_order(X, y=y)
    inputs = runs_of(X, np.zeros(X.shape[0] if hasattr(X, "shape") else _length(X)))
    if np.shape(getattr(coordinates, "columns", ())) > (MAX_DIMENSION,):
        coordinates = coordinates.to_numpy(na_value=np.nan)  # A row for each run.
    if _is_for_each_run(coordinates, y):
        values, points = _own_points(y, coordinates, len(inputs))
        labels = Labels(_name(next(iter(y))), _axes(next(iter(coordinates))))
        return FieldRuns.of(inputs, values, points, labels)
    snapshots = as_snapshots(y, len(inputs)).reshape(len(inputs), -1)
    cells = _axes(y) if hasattr(y, "columns") else None
    mesh = None if coordinates is None else _mesh_for(coordinates, snapshots)
    return FieldRuns.of(
        inputs, snapshots, mesh, Labels(None, _axes(coordinates), cells)
    )


def screened(runs: FieldRuns, failure_codes: Any) -> FieldRuns:
    """A solver's code for no value, such as -9999, would swamp all the others."""
    values = np.unique(np.concatenate([*runs.y]))
    values = values[~np.isnan(values)]
    if not values.size:
        raise ValueError("snapshots has only NaN. Pass at least one run with values.")
    codes = values[are_no_results(values, as_failure_codes(failure_codes))]
    if not codes.size:
        return runs
    if codes.size == values.size:
        raise ValueError(f"snapshots has only failure codes, such as {codes[0]:g}.")
    marks = [np.isin(own, codes) for own in runs.y]
    run = next(run for run, is_code in enumerate(marks) if is_code.any())
    cell = marks[run].argmax()
    warnings.warn(
        f"{sum(map(np.sum, marks)):,} values are {runs.y[run][cell]:g} or the like, "
        f"first in run {run}, cell {cell} (counted from 0), and count as missing. If "
        "they are results, pass failure_codes=() or --failure-codes none.",
        stacklevel=5,
    )
    y = [np.where(m, np.nan, own) for m, own in zip(marks, runs.y, strict=True)]
    kept = y if isinstance(runs.y, list) else np.array(y)
    return FieldRuns.of(runs.inputs, kept, runs.coordinates, runs.labels)


def snapshots_of(runs: FieldRuns) -> tuple[Snapshots, Array | None, np.ndarray]:
    """Those that have values; the points to predict at; which of those some run has."""
    runs = runs.take(~runs.inputs.has_failed)
    inputs, y, points = runs.inputs.with_known_levels(), runs.y, runs.coordinates
    require_memory(
        _COPIES * (n_values := sum(map(len, y))) + 4 * len(y) ** 2,
        f"A field of {n_values:,} values in {len(y):,} runs",
        "Use fewer cells or runs.",
    )
    if isinstance(points, list):
        if not all(np.array_equal(own, points[0]) for own in points):
            kept = [~np.isnan(own) for own in y]
            points = [own[k] for own, k in zip(points, kept, strict=True)]
            y = [own[k] for own, k in zip(y, kept, strict=True)]
            if max(map(len, y)) == 1:
                raise ValueError(
                    "Each run has one value, at its own position, so there is no "
                    "field. Fit a KerODERegressor, with the position as an input."
                )
            found = Snapshots.on_own_points(inputs, points, y)
            _warn_of_shared_places(points[0], y[0][None])
            return found, (mesh := found.reference.points), np.ones(len(mesh), bool)
        points = points[0]
    y = np.asarray(y)
    seen = np.asarray(~np.isnan(y).all(axis=0))
    if points is not None:
        _warn_of_shared_places(points, y)
    known = Mesh(np.empty((seen.sum(), 0)) if points is None else points[seen])
    return Snapshots.on_one_mesh(inputs, known, y[:, seen]), points, seen


def as_snapshots(y: Any, n_runs: int) -> Array:
    """(n_runs,) or (n_runs, n_cells), with NaN for a missing or masked cell."""
    if y is None or issparse(y):
        raise ValueError(
            "fit requires y to be passed, but the target y is None or sparse. Pass the "
            "snapshots as a dense array, with a row for each run."
        )
    if hasattr(y, "to_numpy"):  # pandas.NA is no float.
        y = y.to_numpy(na_value=np.nan) if y.isna().any(axis=None) else y.to_numpy()
    if isinstance(y, list | tuple):
        shapes = {np.shape(own) for own in y if own is not None}
        if len(shapes) > 1:
            raise ValueError(
                "The runs have different numbers of values. Give each its own points, "
                "as in fit(X, [v1, v2, ...], coordinates=[t1, t2, ...])."
            )
        y = [np.full(max(shapes, default=()), np.nan) if v is None else v for v in y]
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
    if np.ma.is_masked(y):
        snapshots = np.where(np.ma.getmaskarray(y), np.nan, snapshots)
    if np.isinf(snapshots).any():
        run, cell = np.argwhere(np.isinf(snapshots.reshape(n_runs, -1)))[0]
        raise ValueError(
            f"snapshots has infinity, first in run {run}, cell {cell} (counted from "
            "0). Mark a cell that has no value with NaN."
        )
    return snapshots


def _length(X: Any) -> int:
    return len(X) if hasattr(X, "__len__") else len(np.atleast_1d(np.asarray(X)))


def _is_for_each_run(coordinates: Any, y: Any) -> bool:
    """A list of positions, [[x, y], ...], is one mesh, with as many as a run has."""
    if not all(map(np.iterable, (coordinates, y))):
        return False
    rows = y.to_numpy() if hasattr(y, "columns") else y
    if isinstance(coordinates, np.ndarray) and coordinates.dtype != object:
        is_wide = coordinates.ndim == 3 or coordinates.shape[1:] > (MAX_DIMENSION,)
        shapes = [np.shape(own) for own in rows]
        return is_wide and shapes == [coordinates.shape[1:2]] * len(coordinates)
    if hasattr(coordinates, "columns") or all(map(np.isscalar, coordinates)):
        return False
    is_mesh = {np.shape(own) for own in coordinates} in ({(1,)}, {(2,)}, {(3,)})
    sizes = {np.size(own) for own in rows if own is not None}
    return not (is_mesh and sizes == {len(coordinates)})


def _own_points(y: Any, coordinates: Any, n: int) -> tuple[list[Array], list[Array]]:
    """A run that failed may be None, empty or all NaN, and then needs no points."""
    y, coordinates = [*(y.to_numpy() if hasattr(y, "columns") else y)], [*coordinates]
    if not len(y) == len(coordinates) == n:
        raise ValueError(
            f"X has {n} runs, so y and coordinates need an array for each, but they "
            f"have {len(y)} and {len(coordinates)}."
        )
    values, points = [], []
    for run, (given, places) in enumerate(zip(y, coordinates, strict=True)):
        own = as_gappy_floats(f"y[{run}]", np.nan if given is None else given)
        own = own[:, 0] if own.shape[1:] == (1,) else own
        if np.isnan(own).all():
            own, places = np.empty(0), np.empty((0, 0))
        elif own.ndim != 1 or np.shape(places)[:1] != own.shape:
            raise ValueError(
                f"y[{run}] has shape {own.shape} and coordinates[{run}] "
                f"{np.shape(places)}. A run needs one value for each of its points."
            )
        elif np.isinf(own).any():
            raise ValueError(f"y[{run}] has infinity. Mark a missing value with NaN.")
        else:  # Curves padded with NaN may have their times padded too.
            places = as_floats(f"coordinates[{run}]", places).reshape(len(own), -1)
            kept = ~(np.isnan(own) & np.isnan(places).any(axis=1))
            own, places = own[kept], as_coordinates(places[kept], f"coordinates[{run}]")
        values.append(own)
        points.append(places)
    if len(widths := {own.shape[1] for own in points if len(own)}) > 1:
        raise ValueError(
            f"Some runs have {min(widths)} coordinates and others {max(widths)}. Give "
            "all the same axes."
        )
    return values, points


def _name(column: Any) -> str | None:
    return name if isinstance(name := getattr(column, "name", None), str) else None


def _axes(table: Any) -> list[str] | None:
    names = list(getattr(table, "columns", [_name(table)]))
    return names if all(isinstance(name, str) for name in names) else None


def _mesh_for(coordinates: Any, snapshots: Array) -> Array:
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
    return as_coordinates(given)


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
            stacklevel=6,
        )
