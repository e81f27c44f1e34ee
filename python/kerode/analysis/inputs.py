"""What the user says of each input, as a map from a standard normal variable."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like
from scipy import stats
from scipy.special import ndtr, ndtri

from kerode._base.checks import Array
from kerode.data.columns import input_names

Inputs = Mapping[Any, Any]
Marginal = Callable[[Array], Array]

_FARTHEST = 8.0  # In standard deviations. Beyond it, a probability rounds to 1.


def normal_points(n: int, dimension: int, rng: np.random.Generator) -> Array:
    """Scrambled Sobol points, standard normal. A power of two balances them."""
    design = stats.qmc.Sobol(dimension, seed=rng).random_base2(math.ceil(math.log2(n)))
    return ndtri(design[:n] + 2.0**-31)  # The middle of each cell, so never 0.


def marginals(estimator: Any, inputs: Inputs) -> dict[str, Marginal]:
    """One for each of the estimator's inputs, in its order."""
    levels = estimator.categories_
    return {
        name: _of_levels(name, given, levels[i])
        if i in levels
        else _marginal(name, given)
        for i, (name, given) in enumerate(_in_order(estimator, inputs).items())
    }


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


def _marginal(name: str, given: Any) -> Marginal:
    if _is_number(given):
        return lambda u: np.full(len(u), float(given))
    if isinstance(given, stats.rv_continuous | stats.rv_discrete) and given.shapes:
        raise ValueError(f"The distribution of {name!r} needs its parameters.")
    if hasattr(given, "ppf"):
        return _by_quantiles(name, given.ppf, given.isf)
    if hasattr(given, "icdf"):  # Such as scipy.stats.Normal.
        return _by_quantiles(name, given.icdf, given.iccdf)
    is_sequence = isinstance(given, tuple | list) or np.ndim(given) == 1
    if is_sequence and len(given) == 3 and all(map(_is_number, given[:2])):
        low, high, kind = given  # As a campaign's bounds.
        if kind == "log" and 0 < low < high:
            return _marginal(name, stats.loguniform(low, high))
        if kind == "int" and low <= high and low % 1 == high % 1 == 0:
            return lambda u: np.minimum(low + (high - low + 1) * ndtr(u) // 1, high)
    if is_sequence and len(given) == 2 and all(map(_is_number, given)):
        low, high = map(float, given)
        if low <= high:
            return lambda u: low + (high - low) * ndtr(u)
    raise ValueError(
        f"Input {name!r} must be (low, high) with low ≤ high, (low, high, 'log') "
        "of positive numbers, (low, high, 'int') of whole ones, a finite number, or a "
        f"SciPy distribution such as scipy.stats.norm(0, 1); got {given!r}."
    )


def _of_levels(name: str, given: Any, levels: list[Any]) -> Marginal:
    """The numbers of levels, from one level, a list of them, or the odds of each."""
    if isinstance(given, Mapping | pd.Series):
        odds = list(given.items())
    else:
        odds = [(level, 1) for level in (given if is_list_like(given) else [given])]
    shares = np.zeros(len(levels))
    for level, share in odds:
        if level not in levels:
            raise ValueError(
                f"Input {name!r} is categorical, and has no level {level!r}. Give one "
                f"or a list of {str(levels)[1:-1][:400]}, or a probability for each."
            )
        shares[levels.index(level)] += (
            share if _is_number(share) and share >= 0 else np.nan
        )
    if not shares.sum() > 0:
        raise ValueError(
            f"Input {name!r} needs a level with a positive probability, and none with "
            f"a negative one; got {given!r}."
        )
    codes = np.flatnonzero(shares)
    borders = ndtri(np.cumsum(shares[codes])[:-1] / shares.sum())
    return lambda u: codes[np.searchsorted(borders, u)].astype(float)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _by_quantiles(name: str, lower: Marginal, upper: Marginal) -> Marginal:
    """Each tail is counted from its own end, which keeps its small probabilities."""
    with np.errstate(invalid="ignore"):
        median = lower(np.array(0.5))
    if np.ndim(median) or not np.isfinite(median):
        raise ValueError(
            f"The distribution of {name!r} has the median {median}, which is not one "
            "finite number. Check its parameters."
        )

    def values(u: Array) -> Array:
        x, tails = np.empty(len(u)), ndtr(-np.minimum(np.abs(u), _FARTHEST))
        x[u <= 0], x[u > 0] = lower(tails[u <= 0]), upper(tails[u > 0])
        if not np.isfinite(x).all():
            raise ValueError(
                f"The distribution of {name!r} gives NaN or infinity in its tails. "
                "Truncate it."
            )
        return x

    return values
