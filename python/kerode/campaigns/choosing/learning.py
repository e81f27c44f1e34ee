"""The runs that most lower the posterior variance, summed over where it matters."""

from collections.abc import Callable, Mapping

import numpy as np

from kerode._base.checks import Array
from kerode.campaigns.choosing.belief import Belief
from kerode.campaigns.choosing.boundaries import Band
from kerode.campaigns.choosing.situation import Situation

_POOL, _CANDIDATES = 4096, 500
_HELD = 32
_MARGIN = 0.02  # Errors are largest on the faces, which a Sobol design never reaches.
_BAND_SHARES = (
    0.25,
    0.92,
)  # Of the runs. The rest look for regimes that are not yet seen.

# Of an output and some points: how much its variance matters there.
Interest = Callable[[Belief, Array], Array]


def most_informative(
    situation: Situation,
    by_output: Mapping[str, Belief],
    n: int,
    interest: Interest,
    gap_period: int | None,
) -> Array:
    """Up to n points, shared between boundaries and sides as the variance is.

    One run in ``gap_period`` of the sides' goes to the widest gap, since a warp is sure
    of itself about a front that it has not seen.
    """
    pool = situation.space.design(_POOL + 4 * n, situation.rng, _MARGIN)
    pool = np.unique(pool[situation.is_new(pool)], axis=0)
    if len(pool) <= n:
        return pool
    views = {belief: situation.as_seen_by(name) for name, belief in by_output.items()}

    def weight(belief: Belief, points: Array) -> Array:
        return views[belief].safety(points) * interest(belief, points)

    weights = {
        belief: weight(belief, pool) * belief.chances(pool).T for belief in views
    }
    stakes = sum(
        np.sum(weights[b] * b.after(view.unseen).mixture(pool)[2] ** 2, axis=0)
        for b, view in views.items()
    )
    bisecting = pool[:0]
    if split := [belief for belief in views if belief.is_split]:
        band = Band(situation, split, weight)
        own = sum(np.mean(weights[b].sum(axis=0) * b.own_variance(pool)) for b in views)
        share = band.stake / (band.stake + own + 1e-300)
        count = n * np.clip(share, *_BAND_SHARES) + situation.rng.random()
        bisecting = band.best_runs(int(count))
        situation, n = situation.planning(bisecting), n - len(bisecting)
    if not n:
        return bisecting
    rows, shares = _drawn(np.asarray(stakes), _CANDIDATES + 2 * n, situation.rng)
    first = len(situation.taken) + len(situation.coarse)
    n_gaps = (first + n) // gap_period - first // gap_period if gap_period else 0
    gaps = situation.widest_gaps(pool, n_gaps)
    points, blank = np.vstack([gaps, pool[rows]]), np.zeros(len(gaps))
    outputs = [
        _Reduction(side, points, np.append(blank, shares * own[rows]), chances)
        for belief, view in views.items()
        for side, own, chances in zip(
            belief.after(np.vstack([view.unseen, bisecting])).sides,
            weights[belief],
            belief.chances(points).T,
            strict=True,
        )
    ]
    odds = situation.safety(pool[rows]) * situation.planning(gaps).is_new(pool[rows])
    chosen = _greedy(outputs, np.append(blank, odds), len(gaps), n)
    return np.vstack([bisecting, points[chosen]])


def _greedy(
    outputs: list["_Reduction"], odds: Array, n_fixed: int, n: int
) -> list[int]:
    """The first ``n_fixed`` candidates, and then each time the one that gains most."""
    chosen: list[int] = []
    while len(chosen) < n and (len(chosen) < n_fixed or odds.any()):
        best = len(chosen)
        if best >= n_fixed:
            gains = sum(output.gains() for output in outputs)
            best = int(np.argmax(np.where(odds > 0, odds * gains, -1)))
        chosen.append(best)
        odds[best] = 0
        for output in outputs:
            output.observe(best)
    return chosen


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
    """One side's covariance on the candidates, as the chosen ones are observed.

    It is ``matrix`` - HᵀH. The rows H are held back and subtracted several at a time,
    so that a choice only reads the matrix, once.
    """

    def __init__(
        self, belief: Belief, points: Array, weights: Array, chances: Array
    ) -> None:
        self.matrix, self.weights = belief.covariance(points), weights
        self.chances = chances  # That a run there falls on this side.
        own = np.abs(self.matrix.diagonal()) * (chances > 0.5)
        self.rounding = 1e-6 * own.max() + 1e-150
        self.noise = belief.noise_variance(points)
        self._start_afresh()

    def _start_afresh(self) -> None:
        """It also drops the rounding that the updates of ``squares`` have gathered."""
        self.held, self.diagonal = self.matrix[:0], self.matrix.diagonal().copy()
        self.squares = np.einsum("i,ij,ij->j", self.weights, self.matrix, self.matrix)

    def gains(self) -> Array:
        return self.chances * self.squares.clip(0) / (self._variance() + self.noise)

    def observe(self, index: int) -> None:
        row = self.matrix[index] - self.held[:, index] @ self.held
        row *= np.sqrt(self.chances[index] / self._variance()[index])
        weighted = self.weights * row
        image = self.matrix @ weighted - (self.held @ weighted) @ self.held
        self.squares += row * ((weighted @ row) * row - 2 * image)
        self.diagonal -= row**2
        self.held = np.vstack([self.held, row])
        if len(self.held) == _HELD:
            self.matrix -= self.held.T @ self.held
            self._start_afresh()

    def _variance(self) -> Array:
        return np.maximum(self.diagonal, 0) + self.rounding
