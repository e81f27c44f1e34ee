"""How a field follows from a plan's scalars: at fixed cells, or anywhere on a line."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.interpolate import PPoly

from kerode._base.checks import Array
from kerode.estimators.field import FieldRegressor
from kerode.estimators.field.mesh import paired
from kerode.io.export.network import Network
from kerode.model import Model

FIELD = "the field"


class Cells(NamedTuple):
    """center + scalars @ shapes + front(x, point)."""

    patterns: Array  # The center and then the shapes, (1 + n_scalars, n_cells).
    points: Array  # (n_cells, dimension), which is 0 without a front.
    front: Network | None

    @classmethod
    def of(cls, field: FieldRegressor) -> Self:
        view, front = field.at(), _front(field)
        patterns = np.zeros((1, len(view.points)))
        if field.modes_:
            patterns = np.delete(view.patterns, 1, axis=0)
        return cls(patterns, view.points if front else view.points[:, :0], front)

    def values(self, x: Array, scalars: Array) -> Array:
        y = self.patterns[0] + scalars @ self.patterns[1:]
        if self.front:
            y += self.front.predict(paired(x, self.points)).reshape(y.shape)
        return y


class End(NamedTuple):
    scalar: int  # Or -1, if it is at ``place`` in every run.
    place: float
    slack: float  # The curve goes on by this, and by ``reach`` times its length.
    reach: float


class Curve(NamedTuple):
    """The same, with patterns that are piecewise cubic in a position's place.

    If it ``is_scaled``, the place is the share of the way from the start to the end.
    """

    patterns: PPoly
    points: Array | None  # (n_cells, 1); None if the position is the last input.
    front: Network | None
    ends: tuple[End, ...] = ()  # Both, if there are no values beyond them.
    is_scaled: bool = False
    extent: tuple[float, float] = (-np.inf, np.inf)  # Places are kept within it.
    limit: float = np.inf  # There are no values beyond this position either.

    @classmethod
    def of(cls, field: FieldRegressor, probes: Array) -> Self:
        """``predict`` reaches further where an end is in doubt; this goes as far as it
        does at the median probe."""
        patterns = PPoly(np.zeros((4, 1, 1)), [0, 1])
        if modes := field.modes_:
            patterns = field.field_.mesh.curve(np.delete(modes.patterns, 1, axis=0))
        curve = cls(patterns, field.coordinates_, _front(field))
        if not (span := field.span_):
            return curve
        places, ends, scalar = span.ends(probes), [], curve.n_modes
        margins = np.abs(replace(span, limit=np.inf).limits(probes) - places)
        for end, margin in zip((span.start, span.end), margins, strict=True):
            reach = float(np.median((margin - end.slack) / (places[1] - places[0])))
            own = scalar if end.model else -1
            ends.append(End(own, float(end.place), float(end.slack), reach))
            scalar += bool(end.model)
        low, high = map(float, field.field_.extent)
        return cls(*curve[:3], tuple(ends), span.is_scaled, (low, high), span.limit)

    @property
    def n_modes(self) -> int:
        return self.patterns.c.shape[2] - 1

    def values(self, x: Array, scalars: Array) -> Array:
        assert self.points is not None
        t = np.tile(self.points[:, 0], (len(x), 1))
        if self.ends:
            first, last = self.ends
            start, end = (
                scalars[:, [own.scalar]] if own.scalar >= 0 else own.place
                for own in self.ends
            )
            length = np.maximum(end - start, 1e-150)
            is_on = start - first.slack - first.reach * length <= t
            is_on &= t <= np.minimum(end + last.slack + last.reach * length, self.limit)
            t = (t - start) / length if self.is_scaled else t
        patterns = self.patterns(places := t.clip(*self.extent))
        amplitudes = scalars[:, None, : self.n_modes]
        y = patterns[..., 0] + np.sum(patterns[..., 1:] * amplitudes, axis=2)
        if self.front:
            y += self.front.predict(paired(x, places[..., None])).reshape(y.shape)
        return np.where(is_on, y, np.nan) if self.ends else y


def scalars_of(field: FieldRegressor) -> list[Model]:
    """The modes' amplitudes, and then a curve's ends if they are learned."""
    models = field.modes_.amplitudes.models_ if field.modes_ else []
    ends = (field.span_.start, field.span_.end) if field.span_ else ()
    return models + [end.model.models_[0] for end in ends if end.model]


def _front(field: FieldRegressor) -> Network | None:
    return Network.of(field.front_.model, FIELD) if field.front_ else None
