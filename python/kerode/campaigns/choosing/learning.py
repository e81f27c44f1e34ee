"""The runs that most lower the posterior variance, summed over where it matters."""

from collections.abc import Callable, Mapping

import numpy as np

from kerode._base.checks import Array
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.situation import Situation

_POOL, _CANDIDATES = 4096, 500
_MARGIN = 0.02  # Errors are largest on the faces, which a Sobol design never reaches.

Interest = Callable[
    [Array, Array, Array], Array
]  # Of points, their mean and their std.


def most_informative(
    situation: Situation,
    by_output: Mapping[str, Belief],
    n: int,
    interest: Interest,
    gap_period: int | None,
) -> Array:
    """Up to n points. ``interest`` weighs the variance.

    One run in ``gap_period`` goes to the widest gap, since a warp is sure of itself
    about a front that it has not seen.
    """
    pool = situation.space.design(_POOL + 4 * n, situation.rng, _MARGIN)
    pool = np.unique(pool[situation.is_new(pool)], axis=0)
    if len(pool) <= n:
        return pool
    views = [situation.as_seen_by(name) for name in by_output]
    beliefs = [
        b.after(v.unseen) for b, v in zip(by_output.values(), views, strict=True)
    ]
    safety = situation.safety(pool)
    moments = [belief.moments(pool) for belief in beliefs]
    weights = [
        view.safety(pool) * interest(pool, *own)
        for view, own in zip(views, moments, strict=True)
    ]
    stakes = sum(w * std**2 for w, (_, std) in zip(weights, moments, strict=True))
    rows, shares = _drawn(np.asarray(stakes), _CANDIDATES + 2 * n, situation.rng)

    first = len(situation.taken) + len(situation.coarse)
    n_gaps = (first + n) // gap_period - first // gap_period if gap_period else 0
    gaps = situation.widest_gaps(pool, n_gaps)
    points = np.vstack([gaps, pool[rows]])
    blank = np.zeros(len(gaps))
    outputs = [
        _Reduction(belief, points, np.append(blank, shares * w[rows]))
        for belief, w in zip(beliefs, weights, strict=True)
    ]
    odds = np.append(blank, safety[rows] * situation.planning(gaps).is_new(pool[rows]))
    chosen: list[int] = []
    while len(chosen) < n:
        best = len(chosen)
        if best >= len(gaps):
            gains = sum(output.gains() for output in outputs)
            best = int(np.argmax(np.where(odds > 0, odds * gains, -1)))
        chosen.append(best)
        odds[best] = 0
        for output in outputs:
            output.observe(best)
    return points[chosen]


def _drawn(stakes: Array, n: int, rng: np.random.Generator) -> tuple[np.ndarray, Array]:
    """n rows, mostly of high stakes, and how many of the pool each stands for.

    This is priority sampling: a thin front gets its candidates, and sums stay unbiased.
    """
    if len(stakes) <= n:
        return np.arange(len(stakes)), np.ones(len(stakes))
    sizes = np.sqrt(stakes)
    sizes += 0.01 * sizes.mean() + 1e-150
    priorities = sizes / (1 - rng.random(len(sizes)))
    order = np.argsort(-priorities)
    return order[:n], np.maximum(priorities[order[n]] / sizes[order[:n]], 1)


class _Reduction:
    """One output's covariance on the candidates, as the chosen ones are observed."""

    def __init__(self, belief: Belief, points: Array, weights: Array) -> None:
        self.covariance, self.weights = belief.covariance(points), weights
        self.rounding = 1e-6 * np.abs(self.covariance.diagonal()).max() + 1e-150
        self.noise = belief.noise_variance(points)

    def gains(self) -> Array:
        return self.weights @ self.covariance**2 / (self._variance() + self.noise)

    def observe(self, index: int) -> None:
        column = self.covariance[index] / np.sqrt(self._variance()[index])
        self.covariance -= np.outer(column, column)

    def _variance(self) -> Array:
        return np.maximum(self.covariance.diagonal(), 0) + self.rounding
