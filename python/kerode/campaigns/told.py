"""What a user or a simulator hands over, in any of its usual shapes, as tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from kerode._base.checks import as_floats
from kerode.campaigns.names import slope_names
from kerode.campaigns.space import Space


def told_inputs(space: Space, X: Any) -> pd.DataFrame:
    """Columns go by name if they have names, and else by the order of the bounds."""
    names = space.names
    if isinstance(X, pd.Series) and len(names) == 1 and names[0] not in X:
        X = X.to_frame(names[0])
    elif isinstance(X, Mapping | pd.Series):
        X = {name: np.atleast_1d(values) for name, values in X.items()}
    elif len(names) == 1 and not _has_names(X) and np.ndim(X) < 2:
        X = {names[0]: np.atleast_1d(X)}
    frame = pd.DataFrame(X) if _has_names(X) or np.ndim(X) == 2 else pd.DataFrame([X])
    if not any(isinstance(name, str) for name in frame.columns):
        if frame.shape[1] != len(names):
            raise ValueError(
                f"X must have a row for each run and the columns {names}, got shape "
                f"{np.shape(X)}."
            )
        frame = frame.set_axis(names, axis=1)
    if wrong := [name for name in names if list(frame.columns).count(name) != 1]:
        raise ValueError(
            f"X needs one column called {wrong[0]!r}, but has {list(frame.columns)}."
        )
    return space.checked(frame)


def require_one_order(X: Any, y: Any) -> None:
    """Results that were collected as they came may go by label or by place."""
    if not (isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)):
        return
    if len(X) == len(y) and {*X.index} == {*y.index} and [*X.index] != [*y.index]:
        raise ValueError(
            "X and y have the same row labels in different orders. Pass y.loc[X.index] "
            "to match them by label, or y.to_numpy() to match them by place."
        )


def told_outputs(
    y: Any, n_runs: int, known: list[str], inputs: list[str]
) -> pd.DataFrame:
    """A row for each run. Results without names take the ``known`` ones, or y."""
    names = None
    if isinstance(y, Mapping):
        y = pd.DataFrame({name: np.atleast_1d(values) for name, values in y.items()})
    elif isinstance(y, list) and any(isinstance(each, Mapping) for each in y):
        y = pd.DataFrame([each if isinstance(each, Mapping) else {} for each in y])
    elif isinstance(y, pd.Series) and n_runs == 1 and len(y) > 1:
        y = y.to_frame().T
    if isinstance(y, pd.DataFrame) and any(isinstance(name, str) for name in y.columns):
        names = list(y.columns)
    elif isinstance(y, pd.Series) and isinstance(y.name, str) and not known:
        # Arithmetic on a column of X leaves that column's name on the result.
        names = None if y.name in inputs else [y.name]
    if isinstance(y, pd.DataFrame | pd.Series):
        y = y.astype(object).to_numpy(na_value=np.nan)
    values = np.where(np.ma.getmask(y), np.nan, as_floats("y", y))
    if values.ndim < 2:
        values = values.reshape((1, -1) if n_runs == 1 else (-1, 1))
    if values.ndim != 2 or len(values) != n_runs:
        raise ValueError(
            f"y must have an entry or a row for each of the {n_runs} runs, got shape "
            f"{np.shape(y)}."
        )
    width = values.shape[1]
    if names is None and not np.isfinite(values).any():  # Failures name no outputs.
        return pd.DataFrame(index=range(n_runs))
    if names is None and known and width != len(known):
        raise ValueError(f"The outputs are {known}, but a run has {width} values.")
    numbered = ["y"] if width == 1 else [f"y{i + 1}" for i in range(width)]
    return pd.DataFrame(values, columns=names or known or numbered)


def with_gradients(y: pd.DataFrame, gradients: Any, inputs: list[str]) -> pd.DataFrame:
    """``gradients`` is shaped like ``predict_gradient``'s, or is a table by input."""
    if gradients is None or y.columns.empty:
        return y
    (n, q), d = y.shape, len(inputs)
    if isinstance(gradients, pd.DataFrame) and {*gradients.columns} <= {*inputs}:
        gradients = gradients.reindex(columns=inputs)
    slopes = np.where(
        np.ma.getmask(gradients), np.nan, as_floats("gradients", gradients)
    )
    if np.squeeze(slopes).shape != tuple(size for size in (n, q, d) if size != 1):
        raise ValueError(
            f"gradients must have shape {(n, d) if q == 1 else (n, q, d)}, with NaN "
            f"where unknown; got {slopes.shape}."
        )
    names = slope_names(y.columns, inputs)
    return y.join(pd.DataFrame(slopes.reshape(n, -1), columns=names))


def _has_names(X: Any) -> bool:
    is_records = isinstance(X, list) and all(isinstance(row, Mapping) for row in X)
    return is_records or isinstance(X, Mapping)
