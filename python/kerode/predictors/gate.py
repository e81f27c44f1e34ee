"""Which class a point is in: a tree of boundaries, each with a doubtful place."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr

from kerode._base.checks import Array
from kerode.model.encoding import Encoding
from kerode.predictors.laplace import Laplace
from kerode.predictors.posterior.joint import square_root


@dataclass(frozen=True, eq=False, kw_only=True)
class Boundary(ABC):
    """A point is on its positive side with probability Φ(margin).

    With wrong labels, the label's probability goes from ``floor`` to ``ceiling`` only.
    """

    floor: float = 0.0
    ceiling: float = 1.0

    @property
    def is_exact(self) -> bool:
        """Whether the labels were taken to be free of noise."""
        return (self.floor, self.ceiling) == (0, 1)

    @abstractmethod
    def margin(self, x: Array) -> Array: ...

    @abstractmethod
    def margin_gradient(self, x: Array) -> Array: ...

    @abstractmethod
    def correlation(self, a: Array, b: Array) -> Array:
        """Of the doubt about the side, (len(a), len(b))."""

    def probability(self, x: Array) -> Array:
        return self.floor + (self.ceiling - self.floor) * ndtr(self.margin(x))

    def gradient(self, x: Array) -> Array:
        density = np.exp(-(self.margin(x) ** 2) / 2) / np.sqrt(2 * np.pi)
        return (self.ceiling - self.floor) * density[:, None] * self.margin_gradient(x)


@dataclass(frozen=True, eq=False)
class Surface(Boundary):
    """Where a smooth function, with its noise, changes sign.

    With t its mean over its std, the margin is t + sharpening t³.
    """

    latent: Laplace
    sharpening: float

    def __repr__(self) -> str:
        model, noise = self.latent.model, self.latent.noise_std
        wrong = f"wrong labels {self.floor:.1%} and {1 - self.ceiling:.1%}"
        labels = "exact" if self.is_exact else f"noise {noise:.2g}, {wrong}"
        return f"Surface({model.flow.kernel!r}, {model.input_map!r}, {labels})"

    def margin(self, x: Array) -> Array:
        t = self.latent.mean(x) / self.latent.spread(x, include_noise=True)
        return t + self.sharpening * t**3

    def margin_gradient(self, x: Array) -> Array:
        latent, spread = self.latent, self.latent.spread(x, include_noise=True)[:, None]
        t = latent.mean(x)[:, None] / spread
        slopes = latent.gradient(x) - t * latent.spread_gradient(x, include_noise=True)
        return (1 + 3 * self.sharpening * t**2) * slopes / spread

    def correlation(self, a: Array, b: Array) -> Array:
        return self.latent.posterior.correlation(a, b)


@dataclass(frozen=True, eq=False)
class Cut(Boundary):
    """Where one column passes a value, which is known up to ``std``."""

    column: int
    value: float
    std: float

    def margin(self, x: Array) -> Array:
        return (x[:, self.column] - self.value) / self.std

    def margin_gradient(self, x: Array) -> Array:
        return np.tile(np.eye(x.shape[1])[self.column] / self.std, (len(x), 1))

    def correlation(self, a: Array, b: Array) -> Array:
        return np.ones((len(a), len(b)))


@dataclass(frozen=True, eq=False)
class Gate:
    """A leaf holds the points on given sides of some boundaries, and has a class.

    The leaves are those of a tree, so every point is in exactly one.
    """

    boundaries: tuple[Boundary, ...]  # In the encoded columns.
    paths: np.ndarray  # (leaves, boundaries): the side, 1 or -1, or 0 for either.
    classes: np.ndarray  # Of each leaf, counted from 0.
    encoding: Encoding | None = None

    @property
    def n_classes(self) -> int:
        return int(self.classes.max()) + 1

    def reading(self, encoding: Encoding) -> Self:
        """The same gate on the user's columns."""
        return self if encoding.is_plain else replace(self, encoding=encoding)

    def probabilities(self, x: Array) -> Array:
        """(n, n_classes)"""
        chances = self._chances(self._encoded(x))
        return self._by_class([self._reach(chances, path) for path in self.paths]).T

    def gradients(self, x: Array) -> Array:
        """Of ``probabilities``, (n, n_classes, d)."""
        x = self._encoded(x)
        chances, slopes = self._chances(x), [b.gradient(x) for b in self.boundaries]
        leaves = np.zeros((len(self.paths), *x.shape))
        for leaf, index in np.argwhere(self.paths):
            others = self.paths[leaf] * (np.arange(len(slopes)) != index)
            reach = self.paths[leaf, index] * self._reach(chances, others)
            leaves[leaf] += reach[:, None] * slopes[index]
        gradients = self._by_class(leaves).transpose(1, 0, 2)
        return self.encoding.chain(gradients) if self.encoding else gradients

    def correlation(self, a: Array, b: Array) -> Array:
        """Of the doubt about the class: each boundary's, by its share of that doubt."""
        a, b = self._encoded(a), self._encoded(b)
        left, right = self._doubts(a), self._doubts(b)
        total = np.zeros((len(a), len(b)))
        for boundary, u, v in zip(self.boundaries, left, right, strict=True):
            total += np.outer(u, v) * boundary.correlation(a, b)
        return total

    def sample(self, x: Array, n: int, rng: np.random.Generator) -> np.ndarray:
        """The class of each of x under n draws of the boundaries, (len(x), n)."""
        x = self._encoded(x)
        is_in = np.ones((len(self.paths), len(x), n), bool)
        for boundary, sides in zip(self.boundaries, self.paths.T, strict=True):
            root = square_root(boundary.correlation(x, x), np.ones(len(x)))
            uniform = ndtr(root @ rng.standard_normal((len(x), n)))
            is_above = uniform < boundary.probability(x)[:, None]
            is_in[sides > 0] &= is_above
            is_in[sides < 0] &= ~is_above
        return self.classes[is_in.argmax(axis=0)]

    def _encoded(self, x: Array) -> Array:
        return self.encoding(x) if self.encoding else x

    def _chances(self, x: Array) -> Array:
        return np.reshape([b.probability(x) for b in self.boundaries], (-1, len(x)))

    def _doubts(self, x: Array) -> Array:
        """(boundaries, n), with columns of length 1."""
        chances = self._chances(x)
        leaves = np.array([self._reach(chances, path) for path in self.paths])
        doubts = (np.abs(self.paths.T) @ leaves) * chances * (1 - chances) + 1e-300
        return np.sqrt(doubts / doubts.sum(axis=0))

    @staticmethod
    def _reach(chances: Array, path: np.ndarray) -> Array:
        return chances[path > 0].prod(axis=0) * (1 - chances[path < 0]).prod(axis=0)

    def _by_class(self, leaves: Array | list[Array]) -> Array:
        is_own = np.arange(self.n_classes)[:, None] == self.classes
        return np.tensordot(is_own, leaves, 1)
