"""Where a curve starts and ends, and the position's share of the way between."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array
from kerode.estimators.field.resampling import end_steps
from kerode.estimators.field.scalars import Fitter
from kerode.estimators.field.snapshots import Snapshots
from kerode.estimators.regressor import KerODERegressor

_MARGIN_STDS = 1.5  # Beyond a learned end,
_MOST_MARGIN = 0.02  # but no more than this share of the length.
_EXPLAINED = 0.5  # An end's left-out error over its spread,
_WELL_EXPLAINED = 0.3  # or this, which chance seldom reaches,
_CHANCE_GAP = 5  # if no run falls short by more steps than scattered points do.
_ROUNDING = 1e-7  # Of a position that was stored in single precision.


class End(NamedTuple):
    """A start or an end: a model of the inputs, or else the same place in all runs."""

    model: KerODERegressor | None
    place: float = 0.0
    slack: float = 0.0  # How far short of a fixed place the runs' points may stop.

    def mean(self, x: Array) -> Array:
        if self.model is None:
            return np.full(len(x), self.place)
        return self.model.outputs_[0].predictor.mean(x)

    def std(self, x: Array) -> Array:
        if self.model is None:
            return np.zeros(len(x))
        return self.model.outputs_[0].predictor.spread(x, include_noise=True)

    def gradient(self, x: Array) -> Array:
        if self.model is None:
            return np.zeros_like(x)
        return self.model.outputs_[0].predictor.gradient(x)


@dataclass(frozen=True, eq=False)
class Span:
    start: End
    end: End
    is_scaled: bool = False  # Whether the field is a function of the share of the way.
    limit: float = np.inf  # At which a solver cuts off the runs that would end later.

    @classmethod
    def fitted(cls, snapshots: Snapshots, fit: Fitter) -> Self:
        def end(places: Array, steps: Array, outward: int) -> End:
            gaps, spread = _gaps(outward * places, steps), float(np.ptp(places))
            slack = min(spread, float(np.median(steps)))
            fixed = End(None, outward * max(outward * places), slack)
            if spread <= _ROUNDING * snapshots.reference.extent[0]:
                return fixed
            if np.ptp(steps) < 1e-3 * steps.mean():  # It ends within the next step.
                places = places + outward * steps / 2
            model = fit(snapshots.runs, places[:, None])
            # Scattered points, and a few runs that lack their last cells, have gaps.
            most = _EXPLAINED if gaps.max() > _CHANCE_GAP else _WELL_EXPLAINED
            is_learned = np.median(gaps) > 1 or model.outputs_[0].error < most
            return End(model) if is_learned else fixed

        places, steps = _ends(snapshots)
        return cls(end(places[0], steps[0], -1), end(places[1], steps[1], 1))

    def uncut(self, snapshots: Snapshots, fit: Fitter) -> Self | None:
        """If runs stop at a time limit, with the end that the other runs point to."""
        (_, places), (_, steps) = _ends(snapshots)
        rounding = _ROUNDING * snapshots.reference.extent[0]
        is_cut = places >= places.max() - rounding
        cut, limit = snapshots.x[is_cut], float(places.max() + rounding)
        if not self.end.model or min(len(np.unique(cut, axis=0)), sum(~is_cut)) < 2:
            return None
        end = self.fitted(snapshots.take(~is_cut), fit).end
        beyond = (end.mean(cut) - limit) / (steps[is_cut] + end.std(cut) + rounding)
        # None of them would have ended sooner, and they did not just end together.
        is_limit = beyond.min() > -1 and beyond.max() > 1
        return replace(self, end=end, limit=limit) if is_limit else None

    @property
    def is_fixed(self) -> bool:
        return self.start.model is None and self.end.model is None

    def ends(self, x: Array) -> Array:
        """(2, n), in order even where their models cross."""
        start, end = self.start.mean(x), self.end.mean(x)
        return np.array([start, np.maximum(end, start + 1e-12 * abs(start) + 1e-150)])

    def stds(self, x: Array) -> Array:
        return np.array([self.start.std(x), self.end.std(x)])

    def limits(self, x: Array) -> Array:
        """The ends, widened so that a run's own last point is seldom beyond them."""
        ends = self.ends(x)
        length, slack = ends[1] - ends[0], [[self.start.slack], [self.end.slack]]
        margins = np.minimum(_MARGIN_STDS * self.stds(x), _MOST_MARGIN * length)
        widened = ends + [[-1], [1]] * (margins + slack + _ROUNDING * length)
        return np.minimum(widened, self.limit)

    def places(self, t: Array, ends: Array) -> Array:
        """What the field is a function of, for positions (n, P) and ends (2, n)."""
        start, end = ends[:, :, None]
        return (t - start) / (end - start) if self.is_scaled else t

    def scaled(self, snapshots: Snapshots) -> tuple[Self, Snapshots]:
        """By the modelled ends, which are free of the jitter of a fixed time step."""
        span, points, values = replace(self, is_scaled=True), [], []
        places, steps = _ends(snapshots)
        modelled = self.ends(snapshots.x)
        is_learned = [[end.model is not None] for end in (self.start, self.end)]
        is_off = is_learned & (abs(modelled - places) > steps) & (steps > 0)
        is_off[1] &= places[1] < self.limit - steps[1] / 2
        for (_, mesh, own), ends in zip(
            snapshots, np.where(is_off, places, modelled).T, strict=True
        ):
            has_value = ~np.isnan(own)
            points.append(span.places(mesh.points[has_value], ends[:, None]))
            values.append(own[has_value])
        return span, Snapshots.on_own_points(snapshots.runs, points, values)


def has_span(snapshots: Snapshots) -> bool:
    """Along a line: on the runs' own points, or on one mesh that some do not fill."""
    line = snapshots.reference
    if line.dimension != 1 or not line.extent.any():
        return False
    places, steps = _ends(snapshots)
    gaps = map(_gaps, [-places[0], places[1]], steps)
    return not snapshots.has_one_mesh or any(np.mean(own**2) > 1 for own in gaps)


def _ends(snapshots: Snapshots) -> tuple[Array, Array]:
    """Each run's ends, and its steps near them: both (2, n)."""
    lines = (np.unique(mesh.points[~np.isnan(own)]) for _, mesh, own in snapshots)
    places, steps = np.transpose([(t[[0, -1]], end_steps(t)) for t in lines], (1, 2, 0))
    return places, steps


def _gaps(places: Array, steps: Array) -> Array:
    """By how many of its steps each run falls short of the greatest."""
    return (places.max() - places) / (steps + 1e-9 * np.ptp(places) + 1e-150)
