"""What is no result: a failure code, a penalty, a runaway value, or a flagged run."""

import re
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode.data.names import name_key

_GAP = 30.0  # Between a round number and the results, in ranges of those.
_RUNAWAY = 1e6  # Both the least size of a diverged value, and its lead on the results.

says_failed = re.compile(
    r"(?i)\s*+(fail(ed|ure)?|crash(ed)?|diverg\w+|error|abort(ed)?|killed|invalid"
    r"|timed?[ _-]?out|(un|non|(did )?not?)[ _-]?converg\w*|convergence failed)"
    r"(?![^\W_])"
).match
_STATUS = re.compile(r"(.*[ _.])?status|convergence")
_GOOD_FLAG = re.compile(
    r"(is[ _]?|has[ _]?)?(converged|success(ful)?|succeeded|valid|ok)"
)
_BAD_FLAG = re.compile(
    r"(is[ _]?|has[ _]?)?(failed|diverged|crashed)|ierr|(exit|return|error)[ _]?code"
)
_NO, _YES = ("false", "no", "n", "f", "0", "0.0"), ("true", "yes", "y", "t")


def is_flag(name: str) -> bool:
    """Whether a column or a returned value of this name says how a run ended."""
    key = name_key(name)
    return any(kind.fullmatch(key) for kind in (_STATUS, _GOOD_FLAG, _BAD_FLAG))


def flags_failure(name: str, value: Any) -> bool:
    """A numbered status says nothing, since solvers differ on which number is good."""
    key, text = name_key(name), str(value).strip().lower()
    if _GOOD_FLAG.fullmatch(key) and text in _NO:
        return True
    if _BAD_FLAG.fullmatch(key) and text not in _NO:
        return text in _YES or bool(re.fullmatch(r"-?[\d.]+", text))
    return bool(says_failed(text))


def as_failure_codes(given: Any) -> tuple[float, ...] | None:
    if isinstance(given, str) and given == "auto":
        return None
    codes = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(code, Real) for code in codes):
        raise ValueError(
            "failure_codes must be 'auto', or the numbers that mark a failed run, such "
            f"as [-9999], or () for none; got {given!r}."
        )
    return tuple(map(float, codes))


def are_no_results(values: Array, codes: tuple[float, ...] | None) -> np.ndarray:
    """Among finite ``values``: the given ``codes``, or else whatever looks like one."""
    if codes is not None:
        return np.isin(values, codes)
    is_code = _are_codes(values)
    is_code[~is_code] = _have_run_away(np.abs(values[~is_code]))
    return is_code


def _are_codes(values: Array) -> np.ndarray:
    """A number that a person chose, such as -9999 or 1e6, far from all the others."""
    sizes = np.abs(values).clip(1, 1e308)
    leading = sizes / 10 ** np.floor(np.log10(sizes))
    is_round = (sizes >= 1e3) & (np.abs(leading - leading.round()) < 1e-7)
    is_nines = np.isin(np.trunc(sizes) + 1, 10.0 ** np.arange(3, 13))
    is_nines &= np.isin(np.round(sizes % 1, 3), [0, 0.25, 0.9, 0.99, 0.999])
    is_evident = is_nines | (is_round & (sizes >= 1e20))
    others = values[~(is_round | is_nines)]
    if len(others) < 3 or not (span := np.ptp(others)):
        return is_evident & (sizes > 3 * np.abs(others).max(initial=0))
    gaps = np.maximum(others.min() - values, values - others.max())
    return (is_round | is_nines) & (gaps > np.where(is_evident, 1, _GAP) * span)


def _have_run_away(sizes: Array) -> np.ndarray:
    """The few huge values beyond a gap of more decades than the others span."""
    ordered = np.sort(sizes[sizes > 0])
    with np.errstate(over="ignore"):
        leads, spans = ordered[1:] / ordered[:-1], ordered[:-1] / ordered[:1]
    is_gap = (leads > np.maximum(spans, _RUNAWAY)) & (ordered[1:] > _RUNAWAY)
    is_gap[: max(len(ordered) // 2, 3)] = False
    return sizes > (ordered[is_gap.argmax()] if is_gap.any() else np.inf)
