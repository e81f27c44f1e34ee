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


def logarithmic_inputs(estimator: Any) -> list[bool]:
    """Whether each was declared so or, with nothing declared, was sampled so."""
    schema = estimator.schema_
    ranges = zip(
        estimator.data_min_, estimator.data_median_, estimator.data_max_, strict=True
    )
    return [
        schema.logarithmic.get(j, looks_logarithmic(*own))
        for j, own in enumerate(ranges)
    ]


def looks_logarithmic(low: float, median: float, high: float) -> bool:
    """Whether values span a factor of 5, and are more even on a logarithmic scale."""
    if not high >= 5 * low > 0:
        return False
    plain, log = (
        (median - low) / (high - low),
        np.log(median / low) / np.log(high / low),
    )
    return bool(plain < 0.3 and abs(log - 0.5) < abs(plain - 0.5))


def trusted_range(estimator: Any) -> tuple[Array, Array]:
    """That of the runs, and the margin that a design of so many leaves at its edges."""
    low, median, high = estimator.data_min_, estimator.data_median_, estimator.data_max_
    share = np.clip(2 / estimator.n_samples_, 0.05, 0.25)
    # Runs that crowd at one end, as on a logarithmic scale, leave less there.
    margins = share * np.minimum(high - low, 4 * abs(median - [low, high]))
    margins += 1e-9 * abs(median)
    return low - margins[0], high + margins[1]
