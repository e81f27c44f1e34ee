"""A saved estimator as the commands see it: named columns in, named columns out."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import kerode
from kerode.data.columns import input_names
from kerode.tables import TableError

if TYPE_CHECKING:
    from kerode.estimators.field import FieldRegressor
    from kerode.estimators.regressor import KerODERegressor
    from kerode.tables.reader import Table


def load_estimator(path: Path) -> "KerODERegressor":
    if isinstance(loaded := load_fitted(path), kerode.FieldRegressor):
        raise ValueError(
            f"{path} holds a field, which this command does not take. Fit the "
            "quantity that you need with --target."
        )
    return loaded


def load_fitted(path: Path) -> "KerODERegressor | FieldRegressor":
    loaded = kerode.load(path)
    if isinstance(loaded, kerode.Model):
        raise ValueError(
            f"{path} holds a solver's bare Model, with no column names or error bars. "
            "Use it from Python, or save a KerODERegressor."
        )
    return loaded


def input_columns(
    estimator: Any, table: "Table", inputs: list[str] | None
) -> list[int]:
    """The table's columns for the estimator's inputs, in the estimator's order."""
    from kerode.tables.training import select

    names, d = input_names(estimator), estimator.n_features_in_
    if inputs:
        given = select(table, inputs)
        if len(given) != d:
            raise ValueError(
                f"--inputs names {len(given)} columns, and the model takes {d}: "
                f"{', '.join(names)}. Name a column for each, in that order."
            )
        return given
    is_named = hasattr(estimator, "feature_names_in_")
    if (is_named and table.layout.header) or set(names) <= set(table.columns):
        found = [table.find(name) for name in names]
        if len(set(found)) < d:
            raise TableError(
                "one column would serve as two of the inputs, "
                f"{', '.join(names)}. Name a column for each with --inputs."
            )
        return found
    if len(table.columns) != d:
        raise TableError(
            f"the {'table' if is_named else 'model'} has no column names, and "
            f"the table has {len(table.columns)} columns for {d} inputs. Choose "
            f"among {', '.join(table.columns[:20])} with --inputs, in order."
        )
    table.notify("with no names to match, its columns are taken in order.")
    return list(range(d))
