"""What the user says of each input, as a map from a standard normal variable."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtri

from kerode._base.checks import Array
from kerode.data.fitted import input_names
from kerode.data.grammar import described
from kerode.data.inputs import Levels, Variation

Inputs = Mapping[Any, Any]
Correlation = Mapping[tuple[str, str], float] | pd.DataFrame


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


def correlation_root(correlation: Any, names: list[str]) -> Array:
    """R with R Rᵀ the correlation of the inputs' normal scores: a Gaussian copula."""
    if isinstance(correlation, pd.DataFrame):
        correlation = {
            (a, b): r for a, row in correlation.iterrows() for b, r in row.items()
        }
    matrix = np.where(np.eye(len(names)), 1, np.nan)
    pairs: Any = correlation.items() if isinstance(correlation, Mapping) else [(0, 0)]
    for pair, r in pairs:
        is_pair = isinstance(pair, tuple) and len(pair) == 2 and {*pair} <= {*names}
        if not (is_pair and isinstance(r, Real) and abs(float(r)) <= 1):
            raise ValueError(
                f"correlation must map pairs of {', '.join(names)} to numbers from -1 "
                f"to 1, such as {{('a', 'b'): 0.8}}; got {correlation!r:.300}."
            )
        i, j = map(names.index, pair)
        if abs(matrix[i, j] - float(r)) > 1e-9:
            raise ValueError(f"correlation gives {pair} both {matrix[i, j]:g} and {r}.")
        matrix[i, j] = matrix[j, i] = r
    values, vectors = np.linalg.eigh(np.nan_to_num(matrix))
    if values[0] < -1e-9:
        raise ValueError(
            "These correlations contradict each other. A pair that is not listed "
            "counts as 0."
        )
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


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
