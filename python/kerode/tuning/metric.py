"""The input maps that a Gaussian process searches, as vectors of parameters."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.model.input_map import InputMap, Ramp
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
    """Maps columns u, from 0 to 1, to z = bent(u) · mixing · diag(rates) + ramps.

    The rates are inverse length scales. Three refinements are optional: free
    curvatures, a ``mixing`` of the columns that lets a front lie across the axes, and
    ramps at jumps, whose heights are free.
    """

    axes: Axes
    log_rates: Array
    bends_freely: bool = False
    frame: Frame | None = None
    mixing: Array = field(default_factory=lambda: _NOTHING)  # In the frame's units.
    ramps: tuple[Ramp, ...] = ()  # On the bent varying columns, with heights in z.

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
        heights = np.log([ramp.height for ramp in self.ramps])
        return np.concatenate([self.log_rates, curvatures, self.mixing, heights])

    @property
    def n_refinements(self) -> int:
        return len(self.parameters) - len(self.log_rates)

    def with_parameters(self, values: Array) -> Self:
        d, axes = len(self.log_rates), self.axes
        rates, rest = values[:d], values[d:]
        if self.bends_freely:
            axes, rest = replace(axes, curvatures=rest[:d]), rest[d:]
        mixing, heights = rest[: len(self.mixing)], rest[len(self.mixing) :]
        ramps = tuple(
            ramp._replace(height=float(np.exp(height)))
            for ramp, height in zip(self.ramps, heights, strict=True)
        )
        return type(self)(axes, rates, self.bends_freely, self.frame, mixing, ramps)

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
        bounds += [(-30.0, 30.0)] * len(self.mixing)
        # Across a higher ramp the process would fall back to its mean.
        return bounds + [(-6.0, -1.0)] * len(self.ramps)

    def excess_curvatures(self) -> Array:
        """How far each free bend goes beyond both the line and the logarithm."""
        if not self.bends_freely:
            return _NOTHING
        curvatures = self.axes.curvatures
        return curvatures - curvatures.clip(0, self.axes.logarithmic)

    def apply(self, u: Array) -> Array:
        bent = self.axes.apply(u)
        z = bent @ self.matrix()
        for ramp in self.ramps:
            z[:, ramp.column] += ramp.height * ramp.share(bent[:, ramp.column])
        return z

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
        parts += [
            [
                ramp.height
                * ramp.share(bent[:, ramp.column])
                @ z_gradient[:, ramp.column]
            ]
            for ramp in self.ramps
        ]
        return np.concatenate(parts)

    def matrix(self) -> Array:
        matrix = np.eye(len(self.log_rates))
        if frame := self.frame:
            matrix[frame.below] = self.mixing * frame.units
            matrix = frame.directions @ matrix
        return matrix * np.exp(self.log_rates)

    def input_map(self) -> InputMap:
        inputs = self.axes.input_map(self.matrix())
        if not self.ramps:
            return inputs
        # The map's bent columns are ours up to a shift and a factor.
        low, width = self.axes.low, self.axes.width
        origin, end = inputs.bent(np.array([low, low + width]))
        ramps = []
        for index, start, stop, height in self.ramps:
            j = int(self.axes.varying[index])
            a, b = (float(origin[j] + v * (end[j] - origin[j])) for v in (start, stop))
            ramps.append(Ramp(j, a, b, float(height / inputs.matrix[j, j])))
        return replace(inputs, ramps=tuple(ramps))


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
