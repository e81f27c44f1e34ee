"""The input maps that a Gaussian process searches, as vectors of parameters."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.model.input_map import InputMap
from kerode.tuning.axes import Axes, curved_slope

_LEAST_RATE = 3e-6
_NOTHING = np.empty(0)


class Frame(NamedTuple):
    """Where a rotation starts from.

    A direction whose rate is a hundredth of another's can be tilted into it by about
    a hundredth. In such ``units`` the evidence curves alike in every parameter.
    """

    directions: Array
    below: np.ndarray  # Which entries of the tilt are free.
    units: Array


@dataclass(frozen=True, eq=False)
class Metric:
    """Maps columns u, from 0 to 1, to z = bent(u) · mixing · diag(rates).

    The rates are inverse length scales. Two refinements are optional: free curvatures,
    and a ``mixing`` of the columns that lets a front lie across the axes.
    """

    axes: Axes
    log_rates: Array
    bends_freely: bool = False
    frame: Frame | None = None
    mixing: Array = field(default_factory=lambda: _NOTHING)  # In the frame's units.

    def with_mixing(self, least_unit: float) -> Self:
        """The same distances, in principal directions that are free to tilt."""
        directions, rates, _ = np.linalg.svd(self.matrix())
        below = np.tri(len(rates), k=-1, dtype=bool)
        rates = rates.clip(_LEAST_RATE)
        units = (rates[:, None] / rates)[below].clip(least_unit)
        return replace(
            self,
            log_rates=np.log(rates),
            frame=Frame(directions, below, units),
            mixing=np.zeros(len(units)),
        )

    def reframed(self) -> Self:
        """The same distances, with any rotation starting afresh from here."""
        return self.with_mixing(0.0) if self.frame else self

    def revived(self) -> Self:
        """A column that was dropped has no gradient to come back by."""
        revived = replace(self, log_rates=np.maximum(self.log_rates, -1.0))
        return revived.with_mixing(1.0) if self.frame else revived

    @property
    def parameters(self) -> Array:
        curvatures = self.axes.curvatures if self.bends_freely else _NOTHING
        return np.concatenate([self.log_rates, curvatures, self.mixing])

    @property
    def n_refinements(self) -> int:
        return len(self.parameters) - len(self.log_rates)

    def with_parameters(self, values: Array) -> Self:
        d, axes = len(self.log_rates), self.axes
        rates, rest = values[:d], values[d:]
        if self.bends_freely:
            axes, rest = replace(axes, curvatures=rest[:d]), rest[d:]
        return type(self)(axes, rates, self.bends_freely, self.frame, rest)

    def unit(self, x: Array) -> Array:
        return self.axes.unit(x)

    def bounds(self, u: Array) -> list[tuple[float, float]]:
        # On a grid the evidence would shrink a length scale below the spacing.
        gaps = [np.diff(np.unique(column)) for column in self.axes.apply(u).T]
        most = [-np.log(np.median(gap)) if gap.size else 1.0 for gap in gaps]
        most = [max(most)] * len(most) if self.frame else most
        bounds = [(np.log(_LEAST_RATE), max(high, 1.0)) for high in most]
        if self.bends_freely:
            # A bend's pole must stay clear of the queries just beyond the outer rows.
            limit = np.log(max(len(u) / 4, 2))
            bounds += [(-limit, max(limit, log)) for log in self.axes.logarithmic]
        return bounds + [(-30.0, 30.0)] * len(self.mixing)

    def excess_curvatures(self) -> Array:
        """How far each free bend goes beyond both the line and the logarithm."""
        if not self.bends_freely:
            return _NOTHING
        curvatures = self.axes.curvatures
        return curvatures - curvatures.clip(0, self.axes.logarithmic)

    def apply(self, u: Array) -> Array:
        return self.axes.apply(u) @ self.matrix()

    def gradient(self, u: Array, z_gradient: Array) -> Array:
        """The chain rule from a gradient in z = apply(u) to one in ``parameters``."""
        bent, matrix = self.axes.apply(u), self.matrix()
        by_matrix = bent.T @ z_gradient
        parts = [(by_matrix * matrix).sum(axis=0)]
        if self.bends_freely:
            slopes = curved_slope(u, self.axes.curvatures, bent)
            parts.append((z_gradient @ matrix.T * slopes).sum(axis=0))
        if frame := self.frame:
            by_tilt = frame.directions.T @ by_matrix * np.exp(self.log_rates)
            parts.append(by_tilt[frame.below] * frame.units)
        return np.concatenate(parts)

    def matrix(self) -> Array:
        matrix = np.eye(len(self.log_rates))
        if frame := self.frame:
            matrix[frame.below] = self.mixing * frame.units
            matrix = frame.directions @ matrix
        return matrix * np.exp(self.log_rates)

    def input_map(self) -> InputMap:
        return self.axes.input_map(self.matrix())


@dataclass(frozen=True, eq=False)
class FixedMetric:
    """A map that is given, in the role of a Metric with no parameters."""

    given: InputMap
    n_refinements = 0
    log_rates = parameters = _NOTHING

    def revived(self) -> Self:
        return self

    reframed = revived

    def with_parameters(self, values: Array) -> Self:
        return self

    def unit(self, x: Array) -> Array:
        return self.given(x)

    def bounds(self, u: Array) -> list[tuple[float, float]]:
        return []

    def excess_curvatures(self) -> Array:
        return _NOTHING

    def apply(self, u: Array) -> Array:
        return u

    def gradient(self, u: Array, z_gradient: Array) -> Array:
        return _NOTHING

    def input_map(self) -> InputMap:
        return self.given
