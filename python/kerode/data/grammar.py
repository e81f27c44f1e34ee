"""The one grammar in which users describe an input, in Python and as text."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from kerode._base.checks import require_number
from kerode.data.inputs import (
    Fidelities,
    Interval,
    Law,
    Levels,
    LogInterval,
    Variation,
    WholeNumbers,
)
from kerode.data.names import matched

MAX_FIDELITIES = 10
TEXT_FORMS = (
    "0:8, 1e5:1e7:log, 2:6:int, steel,brass, 300, normal:MEAN:STD, lognormal:MEAN:STD "
    "or SCIPY_NAME:PARAMETERS"
)
_RANGES = {(): Interval, ("log",): LogInterval, ("int",): WholeNumbers}


def described(name: str, given: Any, known: Sequence[Any] | None = None) -> Variation:
    """``known`` are the input's levels, if it is already settled that it has some."""
    if known is not None:
        return _among(name, given, Levels(tuple(known)))
    if isinstance(given, Law):
        return given
    if _is_finite(given):
        return Interval(float(given), float(given))
    if hasattr(given, "ppf") or hasattr(given, "icdf"):
        return _law(name, given)
    parts = list(given) if is_list_like(given) else []
    if parts and all(isinstance(part, str) for part in parts):
        levels = Levels(tuple(map(str, parts)))
        if len({*levels.coded(parts)}) < len(parts):
            raise ValueError(f"{name!r} must have different levels, got {parts}.")
        return _among(name, given, levels) if isinstance(given, Mapping) else levels
    ends, kind = parts[:2], _RANGES.get(tuple(map(str, parts[2:])))
    if len(ends) < 2 or not all(map(_is_real, ends)) or kind is None:
        raise ValueError(
            f"Input {name!r} must be (low, high), (low, high, 'log'), (low, high, "
            "'int'), a list of levels as text, a finite number, or a SciPy "
            f"distribution such as scipy.stats.norm(0, 1); got {given!r}."
        )
    low, high = map(float, ends)
    if not 0 <= high - low < math.inf:
        fault = "finite, with low below high"
    elif kind is LogInterval and low <= 0:
        fault = "positive on a logarithmic scale"
    elif kind is WholeNumbers and (low % 1 or high % 1 or max(-low, high) > 1e14):
        fault = "whole numbers of at most 14 digits"
    else:
        return kind(low, high)
    raise ValueError(f"The bounds of {name!r} must be {fault}; got {given!r}.")


def from_texts(
    flag: str,
    texts: Iterable[str] | None,
    names: Sequence[str] = (),
    categorical: Iterable[str] = (),
) -> dict[str, Any]:
    """What ``described`` takes, from NAME=HOW. The ``names`` settle the spelling."""
    found: dict[str, Any] = {}
    for text in texts or ():
        # A name may hold an equals sign, and so may a level.
        heads = (name for name in names if text.startswith(f"{name}="))
        name = max(heads, key=len, default=text.rpartition("=")[0])
        how, name = text[len(name) + 1 :].strip(), name.strip()
        name = matched(name, names) or name
        if name in found:
            raise ValueError(f"{flag} names {name!r} twice.")
        try:
            if not (name and how):
                raise ValueError
            is_levels = name in categorical or ("," in how and ":" not in how)
            levels = [level.strip() for level in how.split(",")]
            found[name] = levels if is_levels else _from_parts(*how.split(":"))
        except (TypeError, ValueError):
            raise ValueError(
                f"{flag} must look like NAME=HOW, with HOW as in {TEXT_FORMS}; got "
                f"{text!r}."
            ) from None
    return found


def fidelities_with_costs(costs: Any) -> Fidelities:
    """Numbered levels are ordered by their numbers, and named ones by their costs."""
    if not isinstance(costs, Mapping) or not 2 <= len(costs) <= MAX_FIDELITIES:
        raise ValueError(
            f"fidelities must map 2 to {MAX_FIDELITIES} levels to their costs, such as "
            f"{{'coarse': 1, 'fine': 20}}; got {costs!r:.200}."
        )
    are_numbers = all(type(level) in (int, float) for level in costs)
    for level, cost in costs.items():
        require_number(f"The cost of fidelity {level!r}", cost)
        if not (are_numbers or isinstance(level, str)):
            raise ValueError(f"Fidelities must be all numbers or all text: {costs!r}.")
    levels = sorted(costs, key=lambda level: level if are_numbers else costs[level])
    if max(costs[level] for level in levels[:-1]) >= costs[levels[-1]]:
        raise ValueError(f"The highest fidelity must cost the most, got {costs!r}.")
    return Fidelities(tuple(levels), tuple(float(costs[level]) for level in levels))


def may_be_sizes(levels: Sequence[float], counts: Sequence[int]) -> bool:
    """Whether fidelities may be cell sizes, which fall towards the truth.

    The truth is the dearest level, so it rarely has most of the runs.
    """
    return len(levels) > 1 and levels[0] > 0 and 2 * counts[-1] > sum(counts)


def _from_parts(first: str, *rest: str) -> Any:
    if rest[1:] in (("log",), ("int",)):
        return float(first), float(rest[0]), rest[1]
    numbers = [float(text) for text in rest]
    if not first[:1].isalpha():
        return (float(first), *numbers) if numbers else float(first)
    from scipy import stats

    if first == "uniform":  # SciPy's takes a width, where anyone would write an end.
        low, high = numbers
        return low, high
    if first in ("normal", "lognormal"):
        mean, std = numbers
        if first == "normal":
            return stats.norm(mean, std)
        if not (mean > 0 and std > 0):
            raise ValueError
        ratio = math.hypot(1, std / mean)  # Of the mean to the median.
        return stats.lognorm(math.sqrt(2 * math.log(ratio)), scale=mean / ratio)
    family = getattr(stats, first, None)
    if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
        raise ValueError
    return family(*numbers)


def _among(name: str, given: Any, known: Levels) -> Levels:
    """From one level, a list of them, or the odds of each."""
    if isinstance(given, Mapping | pd.Series):
        pairs = list(given.items())
    else:
        pairs = [(level, 1) for level in (given if is_list_like(given) else [given])]
    odds = np.zeros(len(known.levels))
    for level, share in pairs:
        if np.isnan(code := known.coded([level])[0]):
            raise ValueError(
                f"Input {name!r} is categorical, and has no level {level!r}. Give "
                f"{known.wanted}, a list of them, or a probability for each."
            )
        odds[int(code)] += share if _is_finite(share) and share >= 0 else np.nan
    if not odds.sum() > 0:
        raise ValueError(
            f"Input {name!r} needs a level with a positive probability, and none with "
            f"a negative one; got {given!r}."
        )
    return Levels(known.levels, odds=tuple(odds))


def _law(name: str, given: Any) -> Law:
    if getattr(given, "shapes", None):
        raise ValueError(f"The distribution of {name!r} needs its parameters.")
    # scipy.stats.Normal and its kin have other names for the quantiles.
    ends = (
        (given.ppf, given.isf) if hasattr(given, "ppf") else (given.icdf, given.iccdf)
    )
    with np.errstate(invalid="ignore"):
        median = ends[0](np.array(0.5))
    if np.ndim(median) or not np.isfinite(median):
        raise ValueError(
            f"The distribution of {name!r} has the median {median}, which is not one "
            "finite number. Check its parameters."
        )
    return Law(name, *ends, getattr(given, "logpdf", None) or given.logpmf)


def _is_real(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _is_finite(value: Any) -> bool:
    return _is_real(value) and math.isfinite(value)
