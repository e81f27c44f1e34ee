"""The names of a fitted estimator's columns, made up where it was given none."""

from typing import Any

from kerode._base.checks import Array
from kerode.data.names import numbered_inputs, numbered_outputs


def input_names(estimator: Any) -> list[str]:
    numbered = numbered_inputs(estimator.n_features_in_)
    return list(getattr(estimator, "feature_names_in_", numbered))


def target_names(estimator: Any) -> list[str]:
    return list(estimator.target_names_ or numbered_outputs(estimator.n_outputs_))


def as_queries(estimator: Any, x: Array) -> Any:
    """``x``, whose columns are in the estimator's order, as it expects them."""
    return estimator.schema_.queries(x)
