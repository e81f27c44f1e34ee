"""Limits on outputs, as goals and analyses take them."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

Limits = Mapping[str, tuple[float | None, float | None]]


def as_limits(name: str, given: Any) -> dict[str, tuple[float, float]]:
    """With an infinite end for an open one."""
    found = {}
    pairs: Any = given.items() if isinstance(given, Mapping) else [(None, None)]
    for output, ends in pairs:
        is_pair = isinstance(ends, tuple | list) and len(ends) == 2
        if is_pair and all(end is None or isinstance(end, Real) for end in ends):
            low = -math.inf if ends[0] is None else float(ends[0])
            high = math.inf if ends[1] is None else float(ends[1])
            if low < high:
                found[output] = low, high
                continue
        raise ValueError(
            f"{name} must map outputs to (low, high), with low below high and None for "
            f"an open end, such as {{'lift': (0.5, None)}}; got {given!r}."
        )
    return found
