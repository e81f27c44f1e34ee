"""The posterior of a model whose every training row carries a kernel."""

from dataclasses import dataclass

from kerode._base.checks import Array
from kerode.predictors.posterior.base import Posterior


@dataclass(frozen=True, eq=False, repr=False)
class ExactPosterior(Posterior):
    """var f(x) = amplitude (Θ(x, x) - Θ(x, X) (Θ + λ/w)⁻¹ Θ(X, x))."""

    row_weights: Array  # For each observation, so one for a pair of points.

    @property
    def n_pairs(self) -> int:
        return len(self.points) - len(self.row_weights)

    def _shift(self, theta: Array) -> Array:
        return self.penalty / self.row_weights

    def _regained(self, white: Array) -> Array:
        return white[:0]

    def _retained(self, white: Array) -> Array:
        return white
