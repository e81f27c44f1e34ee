"""The names of a fitted estimator's columns, made up where it was given none."""

from typing import Any

import numpy as np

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


def trusted_range(estimator: Any) -> tuple[Array, Array]:
    """That of the runs, and the margin that a design of so many leaves at its edges."""
    low, median, high = estimator.data_min_, estimator.data_median_, estimator.data_max_
    share = np.clip(2 / estimator.n_samples_, 0.05, 0.25)
    # Runs that crowd at one end, as on a logarithmic scale, leave less there.
    margins = share * np.minimum(high - low, 4 * abs(median - [low, high]))
    margins += 1e-9 * abs(median)
    return low - margins[0], high + margins[1]
