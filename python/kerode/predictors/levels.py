"""Doubt between the few levels of an input, where a grid has no row to test it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array
from kerode.predictors.predictor import Wrapper, hypot_gradient, root_gradient


class Span(NamedTuple):
    """From one level of a column to the next."""

    column: int
    low: float
    high: float
    std: float  # In the middle, before the model's output scale.


@dataclass(frozen=True, eq=False)
class BetweenLevels(Wrapper):
    """Over each span the response may bulge by a parabola of unknown height."""

    spans: tuple[Span, ...]

    def std(self, x: Array) -> Array:
        return np.hypot(self.inner.std(x), self._doubt(x))

    def std_gradient(self, x: Array) -> Array:
        squares, slopes = np.zeros(len(x)), np.zeros_like(x)
        for column, height, slope in self._bulges(x):
            squares += height**2
            slopes[:, column] += 2 * height * slope
        own = self.model.output_scale * root_gradient(squares, slopes)
        inner = self.inner.std(x), self.inner.std_gradient(x)
        return hypot_gradient(inner, (self._doubt(x), own))

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        left, right = (
            np.array([height for _, height, _ in self._bulges(x)]) for x in (a, b)
        )
        bulges = (self.model.output_scale / unit) ** 2 * (left.T @ right)
        return self.inner.covariance(a, b, unit) + bulges

    def _doubt(self, x: Array) -> Array:
        squares = sum(height**2 for _, height, _ in self._bulges(x))
        return self.model.output_scale * np.sqrt(squares)

    def _bulges(self, x: Array) -> Iterator[tuple[int, Array, Array]]:
        for column, low, high, std in self.spans:
            t = (x[:, column].clip(low, high) - low) / (high - low)
            yield column, 4 * std * t * (1 - t), 4 * std * (1 - 2 * t) / (high - low)
