"""A saved estimator as the commands see it: named columns in, named columns out."""

from pathlib import Path
from typing import TYPE_CHECKING

import kerode
from kerode._columns import input_names
from kerode.cli.terminal import note

if TYPE_CHECKING:
    from kerode.estimator import KerODERegressor
    from kerode.tables.reader import Table


def load_estimator(path: Path) -> "KerODERegressor":
    loaded = kerode.load(path)
    if not isinstance(loaded, kerode.KerODERegressor):
        raise ValueError(
            f"{path} holds a solver's bare Model, with no column names or error bars. "
            "Use it from Python, or save a KerODERegressor."
        )
    return loaded


def input_columns(
    estimator: "KerODERegressor", table: "Table", inputs: list[str] | None
) -> list[int]:
    """The table's columns for the estimator's inputs, in the estimator's order."""
    from kerode.tables.training import split_names

    names, d = input_names(estimator), estimator.n_features_in_
    if inputs:
        given = split_names(inputs, table)
        if len(given) != d:
            raise ValueError(
                f"--inputs has {len(given)} names, and the model takes {d}: "
                f"{', '.join(names)}. Name a column for each, in that order."
            )
        return table.find(given)
    is_named = hasattr(estimator, "feature_names_in_")
    if (is_named and table.has_header) or set(names) <= set(table.columns):
        return table.find(names)
    if len(table.columns) != d:
        raise ValueError(
            f"The {'table' if is_named else 'model'} has no column names, and "
            f"{table.name} has {len(table.columns)} columns for {d} inputs. Choose "
            f"among {', '.join(table.columns[:20])} with --inputs, in order."
        )
    note(f"{table.name}: with no names to match, its columns are taken in order.")
    return list(range(d))
