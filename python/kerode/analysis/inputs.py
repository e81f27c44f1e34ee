"""What the user says of each input, as a map from a standard normal variable."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats
from scipy.special import ndtri

from kerode._base.checks import Array
from kerode.data.fitted import input_names
from kerode.data.grammar import described
from kerode.data.inputs import Levels, Variation

Inputs = Mapping[Any, Any]


def normal_points(n: int, dimension: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points, standard normal. A power of two balances them."""
    design = stats.qmc.Sobol(dimension, seed=rng).random_base2(math.ceil(math.log2(n)))
    return ndtri(design[:n] + 2.0**-31)  # The middle of each cell, so never 0.


def marginals(estimator: Any, inputs: Inputs) -> dict[str, Variation]:
    """One for each of the estimator's inputs, in its order."""
    levels, found = estimator.schema_.categories, {}
    for j, (name, given) in enumerate(_in_order(estimator, inputs).items()):
        found[name] = described(name, given, levels.get(j))
        if isinstance(found[name], Levels) and j not in levels:
            raise ValueError(f"Input {name!r} is a number, and has no levels {given}.")
    return found


def _in_order(estimator: Any, inputs: Inputs) -> dict[str, Any]:
    names = input_names(estimator)
    if not isinstance(inputs, Mapping):
        raise TypeError(
            "inputs must map each name to (low, high) or a distribution, such as "
            f"{{{names[0]!r}: (0, 1)}}; got {type(inputs).__name__}."
        )
    if not hasattr(estimator, "feature_names_in_") and set(inputs) != set(names):
        if set(inputs) == set(range(len(names))):
            return {name: inputs[i] for i, name in enumerate(names)}
        if len({str(name) for name in inputs}) == len(names):
            return {str(name): given for name, given in inputs.items()}
    if unknown := [name for name in inputs if name not in names]:
        raise ValueError(
            f"The model has no input {unknown[0]!r}. Its inputs are {', '.join(names)}."
        )
    if missing := [name for name in names if name not in inputs]:
        raise ValueError(
            f"inputs says nothing of {', '.join(missing)}. Give each a range, a "
            "distribution, or a number to hold it fixed."
        )
    return {name: inputs[name] for name in names}
