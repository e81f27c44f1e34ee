"""The arguments of ``fit``, checked and made into ``Runs``."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_array

from kerode._base.checks import (
    Array,
    as_floats,
    as_points,
    as_row_weights,
    as_rows,
    listed_rows,
)
from kerode.data.grammar import MAX_FIDELITIES, may_be_sizes
from kerode.data.inputs import Fidelities, Levels, Number
from kerode.data.levels import is_frame, levels_in, with_codes
from kerode.data.names import (
    gradient_name,
    gradient_places,
    numbered_inputs,
    numbered_outputs,
)
from kerode.data.runs import Runs
from kerode.data.schema import Schema


def runs_of(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    gradients: Any = None,
    fidelity: Any = None,
    regime: Any = None,
    noise: Any = None,
) -> Runs:
    """A NaN target is a run that failed. A masked cell has weight 0."""
    others = {"gradients": gradients, "fidelity": fidelity, "regime": regime}
    require_one_order(X, y=y, sample_weight=sample_weight, noise=noise, **others)
    levels = levels_in(X)
    x = as_matrix(X, levels, X.shape[1] if levels else 0)
    (n, d), masked = x.shape, masked_rows(X)
    weights = as_row_weights("sample_weight", sample_weight, n).copy()
    if masked:
        weights[masked], x = 0, x.copy()
        x[masked] = 0
    values = as_gappy_floats("y", y)
    as_rows("y", np.zeros(values.shape), n)  # Only the shape.
    values = values.reshape(n, -1)
    counted = np.tile(weights[:, None], values.shape[1])
    if isinstance(y, np.ma.MaskedArray) and np.ma.is_masked(y):
        counted[y.mask.reshape(n, -1)] = 0
    names, outputs = _names(X, d), _names(y, values.shape[1])
    kinds = (levels.get(j, Number()) for j in range(d))
    axis, ranks = (None, None) if fidelity is None else _fidelities(fidelity, n)
    schema = Schema(
        dict(zip(names or numbered_inputs(d), kinds, strict=True)),
        outputs or numbered_outputs(values.shape[1]),
        axis,
        names_inputs=bool(names),
        names_outputs=bool(outputs),
    )
    return Runs(
        schema,
        as_points("X", x),
        np.where(np.isfinite(values), values, np.nan),
        np.arange(n),
        counted,
        None if gradients is None else as_gradients(gradients, schema, n),
        _noise_stds(noise, counted * ~np.isnan(values)) if np.ndim(noise) else None,
        ranks,
        None if regime is None else as_regimes(regime, n),
    )


def as_matrix(X: Any, levels: dict[int, Levels], n_columns: int) -> Array:
    refuse_dates(X)
    coded = with_codes(X, levels, n_columns)
    try:
        return check_array(
            coded, dtype=np.float64, ensure_all_finite=False, input_name="X"
        )
    except ValueError as error:  # scikit-learn's message leaves out the argument.
        raise ValueError(
            f"X must be a table of numbers, a row for each point: {error}"
        ) from None


def as_gappy_floats(name: str, given: Any) -> Array:
    """With NaN for a masked cell, and for pandas's NA."""
    if isinstance(given, pd.DataFrame | pd.Series) and given.isna().to_numpy().any():
        given = given.astype(object).to_numpy(na_value=np.nan)
    return np.where(np.ma.getmask(given), np.nan, as_floats(name, given))


def masked_rows(X: Any) -> list[int]:
    """The rows of a NumPy masked array that have a masked cell."""
    if not isinstance(X, np.ma.MaskedArray) or not np.ma.is_masked(X):
        return []
    return np.flatnonzero(X.mask.reshape(len(X), -1).any(axis=1)).tolist()


def refuse_dates(X: Any) -> None:
    """scikit-learn would read them as counts of some unstated unit."""
    if is_frame(X):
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


def require_one_order(X: Any, **others: Any) -> None:
    """pandas would pair rows by their labels, and NumPy by their places."""
    for name, other in others.items():
        if not (is_frame(X) and hasattr(other, "reindex") and len(other) == len(X)):
            continue
        if not other.index.equals(X.index) and X.index.isin(other.index).all():
            raise ValueError(
                f"X and {name} have the same row labels in different orders. Pass "
                f"{name}.loc[X.index] to pair them by label, or {name}.to_numpy() to "
                "pair them by place."
            )


def as_gradients(given: Any, schema: Schema, n: int) -> Array:
    """(n, q, d), from an array like ``predict_gradient``'s or a table by name."""
    q, d = len(schema.outputs), len(schema.inputs)
    columns = list(getattr(given, "columns", ()))
    if schema.names_inputs and any(isinstance(column, str) for column in columns):
        slopes = np.full((len(given), q, d), np.nan)
        for column, place in _named_gradients(columns, schema).items():
            slopes[:, *place] = as_gappy_floats("gradients", given[column])
    else:
        slopes = as_gappy_floats("gradients", given)
    shapes = [(n, q, d)] + [(n, d)] * (q == 1) + [(n,)] * (q == d == 1)
    if slopes.shape not in shapes + [shape[1:] for shape in shapes] * (n == 1):
        raise ValueError(
            f"gradients must have shape {shapes[q == 1]}, like predict_gradient's, "
            f"with NaN where unknown; got {slopes.shape}."
        )
    return slopes.reshape(n, q, d)


def as_regimes(given: Any, n: int) -> np.ndarray:
    labels = pd.Series(np.atleast_1d(np.asarray(given, object)).ravel(), dtype=object)
    if len(labels) != n or np.ndim(given) > 1:
        raise ValueError(
            f"regime must have a label for each of the {n} runs, got shape "
            f"{np.shape(given)}."
        )
    return np.where(labels.isna(), np.array(None), labels)


def _named_gradients(columns: list[Any], schema: Schema) -> dict[str, tuple[int, int]]:
    outputs, inputs = schema.outputs, schema.names
    if len(outputs) == 1 and not schema.names_outputs:  # Any one name will do for it.
        outputs = [str(columns[0]).partition("_d_")[0].removeprefix("d_")]
    places = gradient_places(columns, outputs, inputs)
    if len(outputs) == 1:
        places |= {name: (0, inputs.index(name)) for name in inputs if name in columns}
    if len({*places.values()}) < len(columns):
        odd = next((column for column in columns if column not in places), None)
        fault = f"the column {odd!r}, which names no input" if odd else "a column twice"
        raise ValueError(
            f"gradients has {fault}. Name each {gradient_name('TARGET', 'INPUT')}, "
            f"after the columns of y and X ({', '.join(inputs[:20])}), or for one "
            "output just INPUT. An array is taken in the order of X."
        )
    return places


def _names(table: Any, count: int) -> list[str] | None:
    names = list(getattr(table, "columns", [getattr(table, "name", None)]))
    if len(names) != count or not all(isinstance(name, str) for name in names):
        return None
    if twice := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"Two columns are called {twice[0]!r}. Rename one.")
    return names


def _fidelities(given: Any, n: int) -> tuple[Fidelities, np.ndarray]:
    names = None
    if getattr(getattr(given, "dtype", None), "ordered", False):  # coarse < fine
        names = given.dtype.categories.tolist()
        codes = np.asarray(getattr(given, "cat", given).codes)
        given = np.where(codes < 0, np.nan, codes)
    elif any(isinstance(level, str) for level in np.ravel(given)[:1]):
        raise ValueError(
            "fidelity must be numbers, or levels with an order, as in "
            "pandas.Categorical(levels, ['coarse', 'fine'], ordered=True)."
        )
    values = as_rows("fidelity", given, n)
    found, ranks, counts = np.unique(values, return_inverse=True, return_counts=True)
    levels = found.tolist()
    if values.size != n or len(levels) > MAX_FIDELITIES:
        raise ValueError(
            f"fidelity must hold one of at most {MAX_FIDELITIES} levels for each of "
            f"the {n} rows, but has shape {values.shape} and {len(levels)} levels. "
            "Make a continuous fidelity a column of X."
        )
    if names is None and may_be_sizes(levels, counts.tolist()):
        raise ValueError(
            f"The largest fidelity, {levels[-1]:g}, has most of the runs, as a coarse "
            "cell size would. Give the order from the coarsest to the truth: "
            f"pandas.Categorical(fidelity, {levels[::-1]}, ordered=True), or reversed."
        )
    if names is not None and all(isinstance(a, str | int | float) for a in names):
        levels = [names[int(code)] for code in levels]
    return Fidelities(tuple(levels)), ranks.ravel() + 1 - len(levels)


def _noise_stds(noise: Any, counted: Array) -> Array:
    (n, q), stds = counted.shape, as_floats("noise", noise)
    if stds.shape not in ((n,), (n, 1), (n, q)):
        raise ValueError(
            f"noise must be one number, or have a std for each of the {n} rows; got "
            f"shape {stds.shape}."
            + f" For one std an output, pass numpy.tile(noise, ({n}, 1))."
            * (stds.shape == (q,))
        )
    stds = np.where(counted > 0, stds.reshape(n, -1), 0.0)
    bad = np.flatnonzero(~((stds >= 0) & (stds < np.inf)).all(axis=1))
    if bad.size or not stds.any(axis=0).all():
        fault = (
            f"is not in {listed_rows(bad)}" if bad.size else "is 0 in all: use noise=0"
        )
        raise ValueError(f"noise must be a finite std of 0 or more, but {fault}.")
    return stds
