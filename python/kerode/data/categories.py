"""The categorical and text columns of a DataFrame, as numbers of levels."""

from typing import Any

import numpy as np

from kerode._base.checks import Array, listed_rows

Categories = dict[int, list[Any]]  # By the column's place: its levels, in order.

_MANY_LEVELS = 10


def find_categories(X: Any) -> Categories:
    """Only the levels that occur count, so that every other can be refused by name."""
    if not hasattr(X, "select_dtypes"):
        return {}
    import pandas as pd

    found = {}
    for place, (name, column) in enumerate(X.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            levels = column.cat.remove_unused_categories().cat.categories.tolist()
        elif column.dtype.kind in "biufmM":
            continue
        else:
            cells = column.dropna()
            is_text = pd.to_numeric(cells, errors="coerce").isna()
            if not is_text.any():
                continue
            if is_text.mean() < 0.5 and cells.nunique() > _MANY_LEVELS:
                raise ValueError(
                    f"Column {name!r} holds numbers, but also text such as "
                    f"{cells[is_text].iloc[0]!r}. Correct that, or make it categorical."
                )
            levels = sorted(cells.unique().tolist(), key=str)
        if len(levels) > max(_MANY_LEVELS, len(column) / 2):
            raise ValueError(
                f"Column {name!r} has {len(levels):,} levels in {len(column):,} rows, "
                "too many to learn from. Drop it, or merge levels."
            )
        if not all(isinstance(level, str | int | float) for level in levels):
            raise ValueError(f"The levels of column {name!r} must be text or numbers.")
        found[place] = levels
    return found


def with_levels(x: Array, names: Any, categories: Categories) -> Any:
    """``x`` under its columns' names, with each level in place of its number."""
    if names is None and not categories:
        return x
    import pandas as pd

    frame = pd.DataFrame(x, columns=names)
    for column, levels in categories.items():
        codes = x[:, column].round().astype(int)
        dtype = pd.CategoricalDtype(levels)
        frame.isetitem(column, pd.Categorical.from_codes(codes, dtype=dtype))
    return frame


def with_codes(X: Any, categories: Categories, n_columns: int) -> Any:
    """The same table, with each level replaced by its number."""
    if not categories:
        return X
    import pandas as pd

    is_frame = hasattr(X, "select_dtypes")
    coded = X.copy() if is_frame else pd.DataFrame(np.array(X, dtype=object))
    if coded.shape[1] != n_columns:
        raise ValueError(f"X must have {n_columns} columns, got shape {coded.shape}.")
    for place, levels in categories.items():
        name, cells = coded.columns[place], coded.iloc[:, place].astype(object)
        codes = pd.Index(levels, dtype=object).get_indexer(pd.Index(cells))
        if (unknown := np.flatnonzero(codes < 0)).size:
            level = cells.iloc[unknown[0]]
            fault = "no level" if pd.isna(level) else f"the unseen level {level!r}"
            raise ValueError(
                f"Column {name!r} has {fault} in {listed_rows(unknown)}. The levels "
                f"that the fit has seen are {str(levels)[1:-1][:400]}."
            )
        coded.isetitem(place, codes.astype(float))
    return coded if is_frame else coded.to_numpy()
