"""The input maps that a Gaussian process searches, as vectors of parameters."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.model.input_map import InputMap
from kerode.tuning.axes import Axes, curved_slope

Chain = Callable[[Array], Array]  # From one gradient to another.

_LEAST_RATE = 3e-6
_PLACES_LOG_RATE = -1.5  # At first: places of std 1 lie well within a length scale.
_NOTHING = np.empty(0)


class Frame(NamedTuple):
    """Where a rotation starts from.

    A direction whose rate is a hundredth of another's can be tilted into it by about
    a hundredth. In such ``units`` the evidence curves alike in every parameter.
    """

    directions: Array
    is_free: np.ndarray  # For each entry of the tilt.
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

    def with_places(self, columns: np.ndarray, places: Array) -> Self:
        """The first of these columns' coordinates becomes a free sum of them all."""
        eye, log_rates = np.eye(len(self.log_rates)), self.log_rates.copy()
        is_free = np.zeros(eye.shape, bool)
        is_free[columns, columns[0]] = True
        log_rates[columns] = np.median(log_rates[columns]) - 1
        log_rates[columns[0]] = _PLACES_LOG_RATE
        frame, mixing = (
            Frame(eye, is_free, np.ones(len(columns))),
            places - eye[is_free],
        )
        return replace(self, log_rates=log_rates, frame=frame, mixing=mixing)

    @property
    def _is_rotated(self) -> bool:
        return self.frame is not None and not self.frame.is_free.diagonal().any()

    def reframed(self) -> Self:
        """The same distances, with any rotation starting afresh from here."""
        return self.with_mixing(0.0) if self._is_rotated else self

    def revived(self) -> Self:
        """A column that was dropped has no gradient to come back by."""
        revived = replace(self, log_rates=np.maximum(self.log_rates, -1.0))
        return revived.with_mixing(1.0) if self._is_rotated else revived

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
        gaps = np.sort(np.diff(np.sort(self.axes.apply(u).T), append=np.inf))
        medians = [gap[(len(gap) - 1 + np.sum(gap == 0)) // 2] for gap in gaps]
        most = np.maximum(-np.log(medians), 1.0)
        most = np.full_like(most, most.max()) if self.frame else most
        bounds = [(np.log(_LEAST_RATE), high) for high in most]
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
        return curvatures - np.minimum(np.maximum(curvatures, 0), self.axes.logarithmic)

    def apply(self, u: Array) -> Array:
        return self.axes.apply(u) @ self.matrix()

    def linearised(self, u: Array) -> tuple[Array, Chain]:
        """z = apply(u), and the chain rule from z to ``parameters``."""
        bent, matrix = self.axes.apply(u), self.matrix()

        def chain(z_gradient: Array) -> Array:
            by_matrix = bent.T @ z_gradient
            parts = [np.vecdot(by_matrix.T, matrix.T)]
            if self.bends_freely:
                slopes = curved_slope(u, self.axes.curvatures, bent)
                parts.append(np.vecdot(matrix, slopes.T @ z_gradient))
            if frame := self.frame:
                by_tilt = frame.directions.T @ by_matrix * np.exp(self.log_rates)
                parts.append(by_tilt[frame.is_free] * frame.units)
            return np.concatenate(parts)

        return bent @ matrix, chain

    def matrix(self) -> Array:
        if not (frame := self.frame):
            return np.diag(np.exp(self.log_rates))
        tilt = np.zeros(frame.is_free.shape)
        tilt[frame.is_free] = self.mixing * frame.units
        return (frame.directions + frame.directions @ tilt) * np.exp(self.log_rates)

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

    def linearised(self, u: Array) -> tuple[Array, Chain]:
        return u, lambda _: _NOTHING

    def input_map(self) -> InputMap:
        return self.given
