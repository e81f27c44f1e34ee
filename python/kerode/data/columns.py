"""The names of a fitted estimator's columns, made up where it was given none."""

from typing import Any

from kerode._base.checks import Array
from kerode.data.categories import with_levels


def input_names(estimator: Any) -> list[str]:
    numbered = (f"x{i + 1}" for i in range(estimator.n_features_in_))
    return list(getattr(estimator, "feature_names_in_", numbered))


def target_names(estimator: Any) -> list[str]:
    if estimator.target_names_ is not None:
        return list(estimator.target_names_)
    q = estimator.n_outputs_
    return ["y"] if q == 1 else [f"y{i + 1}" for i in range(q)]


def as_queries(estimator: Any, x: Array) -> Any:
    """``x``, whose columns are in the estimator's order, as it expects them.

    That is under their names, and with each number of a level turned into the level.
    """
    names = getattr(estimator, "feature_names_in_", None)
    return with_levels(x, names, getattr(estimator, "categories_", {}))
