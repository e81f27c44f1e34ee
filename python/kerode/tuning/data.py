"""One output's rows as the tuner sees them: distinct, weighted, standardised."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from kerode._base.checks import Array

# A known noise enters the evidence as this many replicates for each observation.
_KNOWN_NOISE_WEIGHT = 1e4


class Differences(NamedTuple):
    """Observed derivatives, each as the target at one point less that at another."""

    points: Array  # All the first points, then all the second.
    y: Array
    weights: Array
    owners: np.ndarray  # The row that each was measured at.


@dataclass(frozen=True, eq=False)
class Data:
    """Rows with the same x are merged, and their scatter is kept for the noise.

    Identical (x, y) rows count as one heavier observation: as two, they would suggest
    that there is no noise. Rows are sorted, so their order cannot change a fit.
    """

    x: Array  # In the user's units.
    y: Array  # (target - shift) / scale
    weights: Array  # 1 for the median observation.
    scatter: Array  # Σ w (y - mean)² within each row.
    counts: Array  # Observations in each row.
    shift: float
    scale: float
    gradients: Array | None = None  # Of y in x, with NaN where unknown.
    differences: Differences | None = None  # Those gradients, once they are trained on.
    has_fidelities: bool = False  # In the last column, which is 0 at the highest.
    is_log: bool = False  # Whether the target is the logarithm of the user's.
    is_negative: bool = False  # Then it is that of the user's negated.
    noise: float = 0.0  # The target's std at weight 1, if that is known and positive.

    @classmethod
    def merged(
        cls, x: Array, y: Array, weights: Array, gradients: Array | None = None
    ) -> Self:
        kept = np.flatnonzero(weights > 0)
        order = kept[np.lexsort((y[kept], *x[kept].T[::-1]))]
        x, y, weights = x[order], y[order], weights[order] / weights.max()
        new_x = np.concatenate([[True], (x[1:] != x[:-1]).any(axis=1)])
        distinct = np.flatnonzero(new_x | np.concatenate([[True], y[1:] != y[:-1]]))
        weights = np.add.reduceat(weights, distinct)
        weights /= np.median(weights)  # The mean would let one row crush the rest.
        y, row = y[distinct], np.cumsum(new_x[distinct]) - 1

        shift, scale = standardisation(y)
        y = (y - shift) / scale if scale else 0 * y
        by_row = partial(np.add.reduceat, indices=np.flatnonzero(new_x[distinct]))
        total = by_row(weights)
        mean = by_row(weights * y) / total
        scatter = by_row(weights * (y - mean[row]) ** 2)
        if gradients is not None:
            slopes, starts = gradients[order] / (scale or 1.0), np.flatnonzero(new_x)
            sums = np.add.reduceat(np.nan_to_num(slopes), starts)
            gradients = sums / np.add.reduceat(1.0 - np.isnan(slopes), starts)
        counts = by_row(np.ones_like(y))
        return cls(x[new_x], mean, total, scatter, counts, shift, scale, gradients)

    def __len__(self) -> int:
        return len(self.x)

    @property
    def n_observations(self) -> float:
        return float(self.counts.sum()) + self.n_pairs

    @property
    def total_weight(self) -> float:
        return float(self.all_weights.sum())

    @property
    def n_pairs(self) -> int:
        return len(self.differences.y) if self.differences else 0

    @property
    def particles(self) -> Array:
        return (
            np.vstack([self.x, self.differences.points]) if self.differences else self.x
        )

    @property
    def all_weights(self) -> Array:
        """Of the rows, and then of the differences."""
        more = self.differences
        return np.concatenate([self.weights, more.weights]) if more else self.weights

    @property
    def is_judged(self) -> np.ndarray:
        """The rows whose errors matter to the user."""
        return self.x[:, -1] == 0 if self.has_fidelities else np.ones(len(self), bool)

    @property
    def n_noise_samples(self) -> float:
        return self.n_observations + self._n_imagined

    @property
    def scatter_sum(self) -> float:
        imagined = (
            self._n_imagined and self._n_imagined * (self.noise / self.scale) ** 2
        )
        return float(self.scatter.sum()) + imagined

    @property
    def surprise_offset(self) -> float:
        """What the replicates of a known noise add to every model's surprise."""
        return self._n_imagined and self._n_imagined * np.log(self.noise / self.scale)

    @property
    def _n_imagined(self) -> float:
        return _KNOWN_NOISE_WEIGHT * len(self) if self.noise else 0.0

    def take(self, rows: np.ndarray) -> Self:
        return replace(
            self,
            x=self.x[rows],
            y=self.y[rows],
            weights=self.weights[rows],
            scatter=self.scatter[rows],
            counts=self.counts[rows],
            gradients=None if self.gradients is None else self.gradients[rows],
        )

    def rescaled(self, shift: float, scale: float) -> Self:
        ratio = self.scale / scale
        y = self.y * ratio + (self.shift - shift) / scale
        return replace(
            self, y=y, scatter=self.scatter * ratio**2, shift=shift, scale=scale
        )

    def thinned(self, size: int, seed: int) -> Self:
        """At most ``size`` random rows; a larger draw with this seed contains them."""
        if len(self) <= size:
            return self
        return self.take(self.drawn(size, seed))

    def drawn(self, size: int, seed: int) -> np.ndarray:
        order = np.random.default_rng(seed).permutation(len(self))
        if self.has_fidelities:  # The few fine rows would be lost among the coarse.
            fine = np.flatnonzero(self.is_judged[order])[: size // 2]
            order = np.concatenate([order[fine], np.delete(order, fine)])
        return order[:size]

    def user_slopes(self, y: Array) -> Array:
        """At these y, the user's target for each unit of y, in its own stds."""
        rate, top = self.scale * self.is_log, self.y.max()
        seen = np.exp(rate * (self.y - top)) / rate if rate else self.y
        return np.exp(rate * (y - top)) / (seen[self.is_judged].std() or 1.0)

    def in_user_units(self, errors: Array) -> Array:
        """The rows' errors y - prediction, in stds of the user's target."""
        if self.is_log:
            errors = -np.expm1(-self.scale * errors) / self.scale
        return self.user_slopes(self.y) * errors

    @property
    def log_unit(self) -> float:
        """What turns a surprise of y into one of the user's target."""
        size = self.shift + self.scale * self.y.mean() if self.is_log else 0.0
        return float(np.log(self.scale) + size)

    def surprise(
        self, misfit: float, log_determinant: float, penalty: float
    ) -> tuple[float, float]:
        """Minus the log evidence for each observation, and the best amplitude.

        ``misfit`` is yᵀ(Θ + λ/w)⁻¹y for the merged rows, and ``penalty`` is λ.
        """
        count = self.n_noise_samples
        amplitude = max(misfit + self.scatter_sum / penalty, 1e-300) / count
        replicates = (count - len(self) - self.n_pairs) * np.log(penalty)
        total = (count * np.log(amplitude) + log_determinant + replicates) / 2
        return float(total - self.surprise_offset) / self.n_observations, amplitude

    def balanced_penalty(
        self, penalty: float, misfit: float, norm: float, n_used: float
    ) -> float:
        """A step towards the evidence's best λ, by MacKay's rule.

        That is the misfit for each spare observation over the norm for each one used.
        """
        spare = self.n_noise_samples - n_used
        if not min(spare, norm, n_used) > 0:
            return penalty
        wanted = (misfit + self.scatter_sum) / spare / (norm / n_used)
        return float(np.clip(wanted, penalty / 4, 4 * penalty))


def standardisation(values: Array) -> tuple[float, float]:
    """The mean and standard deviation, which is 0 for a constant up to rounding."""
    size = float(np.abs(values).max())
    if size == 0 or np.ptp(unit := values / size) <= 1e-14:
        return float(np.median(values)), 0.0
    return size * float(unit.mean()), size * float(unit.std())
