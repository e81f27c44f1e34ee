"""How the builds of a design scatter around it."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np

from kerode._base.checks import Array, require_number
from kerode.data.grammar import described
from kerode.data.inputs import Interval, Law, Levels, Variation, WholeNumbers


@dataclass(frozen=True)
class Tolerance:
    deviation: Interval | Law
    is_relative: bool = False

    @classmethod
    def of(cls, name: str, given: Any) -> Self:
        from scipy import stats

        if is_relative := isinstance(given, str) and given.strip().endswith("%"):
            text = given.strip()[:-1].strip()
            given = float(text) / 100 if text.replace(".", "", 1).isdecimal() else given
        if isinstance(given, Real | str):
            what = f"The tolerance of {name!r}, unless a distribution or '3%' or so,"
            require_number(what, given, zero_ok=True)
            given = stats.norm(0, float(given)) if given else 0
        deviation = described(name, given)
        if isinstance(deviation, Levels):
            raise ValueError(f"The tolerance of {name!r} cannot be levels: {given!r}.")
        low, high = deviation.from_normal(np.array([-3.0, 3.0]))
        if not low <= 0 <= high:
            raise ValueError(
                f"The tolerance of {name!r} goes from {low:.3g} to {high:.3g}. It is "
                "added to the design, so it must lie around 0."
            )
        return cls(deviation, is_relative)

    def around(self, nominal: Any, deviations: Array) -> Array:
        return nominal + deviations * (np.abs(nominal) if self.is_relative else 1)


@dataclass(frozen=True)
class Builds(Law):
    """An input of one design, for an analysis."""

    @classmethod
    def of(cls, name: str, nominal: float, tolerance: Tolerance) -> Self:
        from scipy.special import ndtri

        def at(u: Array) -> Array:
            return tolerance.around(nominal, tolerance.deviation.from_normal(u))

        return cls(name, lambda p: at(ndtri(p)), lambda p: at(-ndtri(p)), np.zeros_like)


def tolerances_of(given: Any, bounds: Mapping[str, Variation]) -> dict[int, Tolerance]:
    """By the input's place."""
    numbers = [
        n for n, kind in bounds.items() if not isinstance(kind, Levels | WholeNumbers)
    ]
    if not isinstance(given, Mapping) or not {*given} <= {*numbers}:
        raise ValueError(
            f"tolerances must map some of the inputs {numbers} to a std or to a "
            f"distribution around 0; got {given!r}."
        )
    return {
        [*bounds].index(name): Tolerance.of(name, own) for name, own in given.items()
    }
