"""Which columns hold levels and not quantities, in a DataFrame as in a file."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from kerode._base.checks import listed_rows
from kerode.data.inputs import Levels

_FEW_LEVELS = 10


def are_labels(texts: Collection[str], n_rows: int) -> bool:
    """Whether distinct numerals such as 0012 and 2412 name things."""
    is_padded = any(re.fullmatch(r"0\d+", text) for text in texts)
    return is_padded and are_few(len(texts), n_rows)


def are_few(n_levels: int, n_rows: int) -> bool:
    return n_levels <= max(_FEW_LEVELS, n_rows / 2)


def levels_in(X: Any) -> dict[int, Levels]:
    """By their place, a DataFrame's categorical and text columns."""
    found = {}
    for place, (name, column) in enumerate(X.items() if is_frame(X) else ()):
        if (levels := _levels(name, column)) is None:
            continue
        if not are_few(len(levels), len(column)):
            raise ValueError(
                f"Column {name!r} has {len(levels):,} levels in {len(column):,} rows, "
                "too many to learn from. Drop it, or merge levels."
            )
        if not all(isinstance(level, str | int | float) for level in levels):
            raise ValueError(f"The levels of column {name!r} must be text or numbers.")
        found[place] = Levels(tuple(levels))
    return found


def with_codes(X: Any, kinds: dict[int, Levels], n_columns: int) -> Any:
    """The same table, with each level replaced by its number."""
    if not kinds:
        return X
    coded = X.copy() if is_frame(X) else pd.DataFrame(np.array(X, dtype=object))
    if coded.shape[1] != n_columns:
        raise ValueError(f"X must have {n_columns} columns, got shape {coded.shape}.")
    for place, kind in kinds.items():
        name, cells = coded.columns[place], coded.iloc[:, place].astype(object)
        if (unknown := np.flatnonzero(np.isnan(codes := kind.coded(cells)))).size:
            level = cells.iloc[unknown[0]]
            fault = "no level" if pd.isna(level) else f"the unseen level {level!r}"
            raise ValueError(
                f"Column {name!r} has {fault} in {listed_rows(unknown)}. The levels "
                f"that the fit has seen are {str(kind.stored())[1:-1][:400]}."
            )
        coded.isetitem(place, codes)
    return coded if is_frame(X) else coded.to_numpy()


def is_frame(X: Any) -> bool:
    return hasattr(X, "select_dtypes")


def _levels(name: Any, column: "pd.Series[Any]") -> list[Any] | None:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories().cat.categories.tolist()
    if column.dtype.kind in "biufmM":
        return None
    cells = column.dropna().astype(object)
    distinct = sorted(cells.unique().tolist(), key=str)
    if "dictionary" in str(column.dtype):  # Arrow's categorical.
        return distinct
    is_text = pd.to_numeric(cells, errors="coerce").isna()
    if not is_text.any():  # Numerals are quantities only if they hardly repeat.
        if not distinct or not all(isinstance(cell, str) for cell in distinct):
            return None
        repeat = 2 * len(distinct) <= len(cells)
        return distinct if repeat or are_labels(distinct, len(cells)) else None
    if is_text.mean() < 0.5 and len(distinct) > _FEW_LEVELS:
        raise ValueError(
            f"Column {name!r} holds numbers, but also text such as "
            f"{cells[is_text].iloc[0]!r}. Correct that, or make it categorical."
        )
    return distinct
