"""A DataFrame of gradients, matched to the inputs by name and not by place."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from kerode._base.checks import as_floats


def by_name(
    gradients: Any, inputs: Sequence[str] | None, targets: Sequence[str] | None, q: int
) -> Any:
    """(n, q, d) from columns named INPUT or d_TARGET_d_INPUT. An absent one is unknown.

    Anything without names on both sides comes back as it is.
    """
    columns = list(getattr(gradients, "columns", ()))
    if inputs is None or not any(isinstance(column, str) for column in columns):
        return gradients
    places = {
        f"d_{target}_d_{name}": (k, j)
        for k, target in enumerate(targets or ())
        for j, name in enumerate(inputs)
    }
    if q == 1:
        places |= {name: (0, j) for j, name in enumerate(inputs)}
    if q == 1 and not targets:  # Any one name will do for the target.
        stem = str(columns[0]).partition("_d_")[0]
        places |= {f"{stem}_d_{name}": (0, j) for j, name in enumerate(inputs)}
    found = [places.get(column) for column in columns]
    if None in found or len(set(found)) < len(found):
        odd = columns[found.index(None)] if None in found else None
        fault = f"the column {odd!r}, which names no input" if odd else "a column twice"
        raise ValueError(
            f"gradients has {fault}. Name each d_TARGET_d_INPUT, after the columns of "
            f"y and X ({', '.join(inputs[:20])}), or for one output just INPUT. "
            "An array is taken in the order of X."
        )
    slopes = np.full((len(gradients), q, len(inputs)), np.nan)
    for column in columns:
        cells = gradients[column].to_numpy(na_value=np.nan)
        slopes[:, *places[column]] = as_floats("gradients", cells)
    return slopes
