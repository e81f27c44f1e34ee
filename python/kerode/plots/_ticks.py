"""Ticks that are chosen as an axis is drawn, so that their labels have room."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.textpath import text_to_path

from kerode._base.checks import Array
from kerode._base.text import printable

_GAP = 0.8  # Between two labels, in heights of their font.
_LONGEST_LEVEL = 14


def mark(axis: Any) -> None:
    """Ticks for the axis's scale, which must have been set."""
    if axis.get_scale() == "log":
        axis.set_major_formatter(_short)
        axis.set_minor_formatter(ticker.NullFormatter())
    else:
        axis.get_major_formatter().set_powerlimits((-4, 6))
    axis.set_major_locator(_Roomy())


def name_levels(axis: Any, levels: Sequence[Any]) -> None:
    """Puts a categorical input's levels at their numbers."""
    names = [printable(str(level)).replace("\n", " ") for level in levels]
    half = _LONGEST_LEVEL // 2
    names = [f"{n[:half]}…{n[-half:]}" if n[_LONGEST_LEVEL + 1 :] else n for n in names]
    axis.set_major_formatter(
        lambda code, _: names[round(code) % len(names)].replace("$", r"\$")
    )
    axis.set_major_locator(_Roomy(len(names)))
    if axis.axis_name == "x" and sum(map(len, names)) + 2 * len(names) > 24:
        axis.set_tick_params(labelrotation=90)


class _Roomy(ticker.Locator):
    """The densest of some round choices whose labels stay apart."""

    def __init__(self, n_levels: int = 0) -> None:
        self._n_levels = n_levels

    def __call__(self) -> Any:
        axis: Any = self.axis
        low, high = sorted(axis.get_view_interval())
        choices = (c[(low <= c) & (c <= high)] for c in self._choices(low, high))
        densest = next(choices)
        for ticks in chain([densest], choices):
            if len(ticks) > 1 and _have_room(axis, ticks):
                return ticks
        return np.unique(np.r_[densest[:1], densest[-1:]])

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        axis: Any = self.axis
        usual = ticker.LogLocator() if axis.get_scale() == "log" else ticker.Locator()
        usual.set_axis(axis)
        return usual.nonsingular(v0, v1)

    def _choices(self, low: float, high: float) -> Iterator[Array]:
        axis: Any = self.axis
        if n := self._n_levels:
            yield from (np.arange(0, n, step, dtype=float) for step in range(1, n + 1))
        elif axis.get_scale() == "log" and high > 8 * low > 0:
            powers = np.arange(math.floor(math.log10(low)), math.log10(high) + 1)
            for digits in ([1, 2, 5], [1, 3]) if len(powers) < 6 else ():
                yield np.outer(10.0**powers, digits).ravel().astype(float)
            for step in range(len(powers) // 10 + 1, len(powers) + 1):
                yield 10.0 ** powers[powers % step == 0]
        else:
            for n in range(7, 1, -1):
                locator = ticker.MaxNLocator(n, steps=[1, 2, 5, 10])
                yield np.asarray(locator.tick_values(low, high))


def _have_room(axis: Any, ticks: Array) -> bool:
    sample, side = axis.majorTicks[0].label1, "xy".index(axis.axis_name)
    sizes = np.full(len(ticks), 1.5 * (height := sample.get_fontsize()) - _GAP * height)
    if side == 0 and not sample.get_rotation():
        font, measure = (
            sample.get_fontproperties(),
            text_to_path.get_text_width_height_descent,
        )
        labels = axis.get_major_formatter().format_ticks(ticks)
        sizes = np.array([measure(label, font, ismath=False)[0] for label in labels])
    ends = axis.get_transform().transform(np.array(axis.get_view_interval()))
    length = axis.axes.bbox.size[side] * 72 / axis.axes.figure.dpi
    steps = np.diff(axis.get_transform().transform(ticks)) * length / np.ptp(ends)
    return bool(np.all(steps >= (sizes[1:] + sizes[:-1]) / 2 + _GAP * height))


def _short(value: float, _: object) -> str:
    """As 0.02, 300 or 2e6."""
    if 1e-3 <= value < 1e5:
        return f"{value:.10g}"
    digits, power = f"{value:.9e}".split("e")
    return f"{float(digits):.10g}e{int(power)}".replace("-", "\N{MINUS SIGN}")
