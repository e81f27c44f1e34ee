"""Doubt where the design has a gap, which no tuning on its rows can have tested."""

from dataclasses import dataclass

import numpy as np

from kerode._checks import Array
from kerode.posterior import Posterior
from kerode.surrogates.predictor import Wrapper


@dataclass(frozen=True, eq=False)
class WithGaps(Wrapper):
    """Adds the variance of ``sceptic``, as far as that exceeds ``tested``.

    The sceptic is a rough process that knows only where the rows are. Rows that were
    left out had a variance of up to ``tested`` under it, so that far the error bars
    have been checked.
    """

    sceptic: Posterior
    tested: float

    def std(self, x: Array) -> Array:
        excess = np.maximum(self.sceptic.spread(x).variance - self.tested, 0)
        doubt = self.sceptic.model.output_scale * np.sqrt(excess)
        return np.hypot(self.inner.std(x), doubt)
