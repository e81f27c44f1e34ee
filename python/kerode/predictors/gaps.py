"""Doubt where the design has a gap, which no tuning on its rows can have tested."""

from dataclasses import dataclass

import numpy as np

from kerode._base.checks import Array
from kerode.predictors.posterior import Posterior
from kerode.predictors.predictor import (
    Predictor,
    Wrapper,
    hypot_gradient,
    root_gradient,
)


@dataclass(frozen=True, eq=False)
class WithGaps(Wrapper):
    """Adds the variance of ``sceptic``, as far as that exceeds ``tested``.

    The sceptic is a rough process that knows only where the rows are. Rows that were
    left out had a variance of up to ``tested`` under it, so that far the error bars
    have been checked. Very few rows check little, so ``distrust`` times the sceptic's
    whole variance is added too.
    """

    sceptic: Posterior
    tested: float
    distrust: float = 0.0

    def as_tested(self) -> Predictor:
        return self.inner

    def std(self, x: Array) -> Array:
        return np.hypot(self.inner.std(x), self._doubt(x))

    def std_gradient(self, x: Array) -> Array:
        shares = self.distrust + (self.sceptic.spread(x).variance > self.tested)
        slopes = shares[:, None] * self.sceptic.variance_gradient(x)
        slopes = root_gradient(self._excess(x), slopes)
        return hypot_gradient(
            (self.inner.std(x), self.inner.std_gradient(x)),
            (self._doubt(x), self.sceptic.model.output_scale * slopes),
        )

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        covariance = self.inner.covariance(a, b, unit)
        left = self._doubt(a) / unit
        right = left if b is a else self._doubt(b) / unit
        if left.any() and right.any():
            i, j = np.flatnonzero(left), np.flatnonzero(right)
            shape = self.sceptic.correlation(a[i], b[j])
            covariance[np.ix_(i, j)] += np.outer(left[i], right[j]) * shape
        return covariance

    def _excess(self, x: Array) -> Array:
        variance = self.sceptic.spread(x).variance
        return np.maximum(variance - self.tested, 0) + self.distrust * variance

    def _doubt(self, x: Array) -> Array:
        return self.sceptic.model.output_scale * np.sqrt(self._excess(x))
