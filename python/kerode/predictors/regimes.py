"""A response that jumps: a smooth predictor for each regime, behind a gate."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode.predictors.gate import Gate
from kerode.predictors.piecewise import Piecewise, where_likely
from kerode.predictors.predictor import Predictor, root_gradient

MOST_STD = 0.25  # Of a side, in the width of the limits that hold its values.
_Answer = Callable[[Predictor, Array], Array]


@dataclass(frozen=True, eq=False)
class Regimes(Predictor):
    """A mixture. Its variance is Σ_k p_k (std_k² + (value_k - mean)²).

    The first term is the sides' own doubt, and the second the doubt about the side.
    Squares are taken in the width of the limits, so that none overflows.
    """

    gate: Gate
    sides: tuple[Predictor, ...]
    limits: tuple[float, float]

    @cached_property
    def model(self) -> Piecewise:
        return Piecewise.of(self.gate, [side.model for side in self.sides], self.limits)

    @property
    def noise_std(self) -> float:
        return self.sides[0].noise_std

    def regimes(self, x: Array) -> tuple[Array, Sequence[Predictor]]:
        return self.gate.probabilities(x), self.sides

    def std(self, x: Array) -> Array:
        chances, offsets = self._offsets(x)
        return self._width * _rms(chances, np.hypot(offsets, self._stds(x, chances)))

    def std_between(self, x: Array) -> Array:
        """The part that comes from not knowing the side."""
        return self._width * _rms(*self._offsets(x))

    def std_gradient(self, x: Array) -> Array:
        chances, values = self.model.parts(x)
        offsets, stds = self._offsets(x)[1], self._stds(x, chances)
        widening = self._each(x, chances * (stds < MOST_STD), _std_gradient, x.shape[1])
        slopes = self.model.slopes(x, chances, values)
        moves = (stds[..., None] * widening + offsets[..., None] * slopes) / self._width
        return self._rms_gradient(x, chances, stds**2 + offsets**2, moves)

    def noise_std_at(self, x: Array) -> Array:
        chances = self.gate.probabilities(x)
        return self._width * _rms(chances, self._each(x, chances, _noise) / self._width)

    def noise_std_gradient(self, x: Array) -> Array:
        chances = self.gate.probabilities(x)
        stds = self._each(x, chances, _noise) / self._width
        slopes = self._each(x, chances, _noise_gradient, x.shape[1]) / self._width
        return self._rms_gradient(x, chances, stds**2, stds[..., None] * slopes)

    def covariance(self, a: Array, b: Array, unit: float = 1.0) -> Array:
        (p, left), (q, right) = self._offsets(a), self._offsets(b)
        # Were the doubt about the boundary one number, both would be in regime k with
        # the lesser of their probabilities.
        total = np.zeros((len(a), len(b)))
        for k in range(len(self.sides)):
            total += np.minimum.outer(p[:, k], q[:, k]) * np.outer(
                left[:, k], right[:, k]
            )
        total *= (self._width / unit) ** 2 * self.gate.correlation(a, b)
        columns = dict(where_likely(q))
        for k, rows in where_likely(p):
            if k in columns:
                u, v = a[rows], b[columns[k]]
                shares = (
                    self._share(k, u, p[rows, k]),
                    self._share(k, v, q[columns[k], k]),
                )
                own = self.sides[k].covariance(u, v, unit)
                total[np.ix_(rows, columns[k])] += np.outer(*shares) * own
        return total

    def sample(
        self, x: Array, n: int, rng: np.random.Generator, *, include_noise: bool
    ) -> Array:
        """Each draw has its own boundaries, and jumps there."""
        regimes, draws = self.gate.sample(x, n, rng), np.zeros((len(x), n))
        for k, side in enumerate(self.sides):
            if (rows := (regimes == k).any(axis=1)).any():
                own = side.sample(x[rows], n, rng, include_noise=include_noise)
                draws[rows] += np.where(regimes[rows] == k, own.clip(*self.limits), 0)
        return draws

    def interval(
        self, x: Array, n_stds: float, *, include_noise: bool
    ) -> tuple[Array, Array]:
        """The mixture's quantiles, widened if need be to hold the prediction."""

        def ends(side: Predictor, rows: Array) -> Array:
            own = side.interval(rows, n_stds, include_noise=include_noise)
            return np.column_stack(own).clip(*self.limits)

        chances, values = self.model.parts(x)
        low, high = self._each(x, chances, ends, 2).transpose(2, 0, 1)
        stds = np.array([values - low, high - values]).clip(1e-300) / n_stds
        mean, tail = np.sum(chances * values, axis=1), float(ndtr(-n_stds))
        return (
            np.minimum(_quantile(chances, values, stds, tail), mean),
            np.maximum(-_quantile(chances, -values, stds[::-1], tail), mean),
        )

    @property
    def _width(self) -> float:
        return self.limits[1] - self.limits[0] or 1.0

    def _offsets(self, x: Array) -> tuple[Array, Array]:
        """Each regime's probability, and its value less the mean."""
        chances, values = self.model.parts(x)
        mean = np.sum(chances * values, axis=1, keepdims=True)
        return chances, (values - mean) / self._width

    def _stds(self, x: Array, chances: Array) -> Array:
        return np.minimum(self._each(x, chances, _std) / self._width, MOST_STD)

    def _share(self, k: int, x: Array, chances: Array) -> Array:
        """The factor on side k's std in the mixture's."""
        excess = self.sides[k].std(x) / self._width / MOST_STD
        return np.sqrt(chances) / excess.clip(1)

    def _each(self, x: Array, chances: Array, answer: _Answer, *shape: int) -> Array:
        """(n, regimes, *shape), and 0 where a regime is out of the question."""
        answers = np.zeros((*chances.shape, *shape))
        for k, rows in where_likely(chances):
            answers[rows, k] = answer(self.sides[k], x[rows])
        return answers

    def _rms_gradient(
        self, x: Array, chances: Array, squares: Array, moves: Array
    ) -> Array:
        """Of width √(Σ_k p_k squares_k), from half the squares' gradient, ``moves``."""
        slopes = np.einsum("nk,nkd->nd", squares, self.gate.gradients(x))
        slopes += 2 * np.einsum("nk,nkd->nd", chances, moves)
        return self._width * root_gradient(np.sum(chances * squares, axis=1), slopes)


def _std(side: Predictor, x: Array) -> Array:
    return side.std(x)


def _std_gradient(side: Predictor, x: Array) -> Array:
    return side.std_gradient(x)


def _noise(side: Predictor, x: Array) -> Array:
    return side.noise_std_at(x)


def _noise_gradient(side: Predictor, x: Array) -> Array:
    return side.noise_std_gradient(x)


def _rms(chances: Array, values: Array) -> Array:
    return np.sqrt(np.sum(chances * values**2, axis=1))


def _quantile(chances: Array, centers: Array, stds: Array, share: float) -> Array:
    """Of a mixture of normals with one std below their centers and one above."""
    low = np.where(chances > 0, centers - 9 * stds[0], np.inf).min(axis=1)
    high = np.where(chances > 0, centers + 9 * stds[1], -np.inf).max(axis=1)
    for _ in range(55):
        middle = (low + high) / 2
        offsets = middle[:, None] - centers
        with np.errstate(over="ignore"):
            below = ndtr(offsets / np.where(offsets < 0, *stds))
        is_low = np.sum(chances * below, axis=1) < share
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return low
