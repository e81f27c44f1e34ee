"""A Gaussian mixture shaped like the posterior. It proposes moves, and tells modes."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from kerode._base.checks import Array

_SIZES = 1, 2, 4, 8, 16, 32
_EVEN = 0.5  # This much of the weight is shared evenly, which keeps small modes.
_PATCHES, _WIDE, _PRIOR = 0.4, 0.15, 0.03  # Shares of the proposals.
_JUMPS = 0.75  # The share of proposals that forget where the walker is.
_REACH = 2.5  # Of a component towards another of its mode, in stds.


@dataclass(frozen=True, eq=False)
class Mixture:
    shares: Array  # (k,)
    means: Array  # (k, d)
    roots: Array  # (k, d, d): of the covariances.

    @classmethod
    def around(cls, u: Array, weights: Array) -> Self:
        """For proposals like these weighted points.

        Along a curved ridge the fitted components leave holes where they meet, so
        patches of neighbouring points lie across them.
        """
        fitted = cls.fitted(u)
        white, k = fitted._whitened(u), len(fitted.shares)
        gaps = cdist(white, white[np.argsort(u[:, 0])[:: len(u) // (2 * k)]])
        patches = (gaps <= np.quantile(gaps, 1 / k, axis=0)).astype(float)
        own, patched = (
            cls._weighted(u, parts + 1e-300, weights)
            for parts in (fitted.memberships(u), patches)
        )
        return cls._joined((1 - _PATCHES, own.widened), (_PATCHES, patched))

    @classmethod
    def fitted(cls, u: Array) -> Self:
        """With as many components as the BIC asks."""
        distinct, d = np.unique(u, axis=0), u.shape[1]
        if len(distinct) < 2 * (d + 2):  # Too few to show a shape.
            return cls(np.ones(1), u[:1], 1e-3 * np.eye(d)[None])
        scaled, found = (distinct - u.mean(axis=0)) / u.std(axis=0), {}
        for k in (k for k in _SIZES if 2 * k * (d + 2) <= len(distinct)):
            parts = _memberships(scaled, k)
            mixture = cls._of(distinct, parts[:, parts.sum(axis=0) >= d + 2])
            penalty = len(mixture.shares) * (d + 1) * (d + 2) / 2 * np.log(len(scaled))
            misfit = -2 * mixture.widened.log_density(distinct).sum()
            found[k] = misfit + penalty, mixture
            if 4 * (best := min(found, key=lambda k: found[k][0])) <= k:
                break
        return found[best][1]

    @classmethod
    def _of(cls, u: Array, parts: Array) -> Self:
        """From each point's weight in each component, (n, k)."""
        totals = parts.sum(axis=0)
        means = parts.T @ u / totals[:, None]
        offsets = (u - means[:, None]) * np.sqrt(parts / totals).T[..., None]
        floor = np.tile(1e-12 * np.eye(u.shape[1]), (len(means), 1, 1))
        roots = root_of(np.hstack([offsets, floor]))
        return cls(totals / totals.sum(), means, roots)

    @classmethod
    def _weighted(cls, u: Array, parts: Array, weights: Array) -> Self:
        """A component with few points of weight stays much as it was without them."""
        anchor = (u.shape[1] + 1) * parts / parts.sum(axis=0)
        moved = cls._of(u, parts * weights[:, None] / weights.max() + anchor)
        mass = weights @ parts
        shares = (1 - _EVEN) * mass / mass.sum() + _EVEN / len(mass)
        return replace(moved, shares=shares)

    @classmethod
    def _joined(cls, *parts: tuple[float, Self]) -> Self:
        arrays = [
            (share * part.shares, part.means, part.roots) for share, part in parts
        ]
        return cls(*map(np.concatenate, zip(*arrays, strict=True)))

    @property
    def widened(self) -> Self:
        """With a wide copy of each component, and the prior."""
        wide, d = replace(self, roots=2 * self.roots), self.means.shape[1]
        prior = type(self)(np.ones(1), np.zeros((1, d)), np.eye(d)[None])
        return self._joined((1 - _WIDE - _PRIOR, self), (_WIDE, wide), (_PRIOR, prior))

    def log_density(self, u: Array) -> Array:
        return np.logaddexp.reduce(self._log_parts(u), axis=1)

    def memberships(self, u: Array) -> Array:
        parts = self._log_parts(u)
        return np.exp(parts - np.logaddexp.reduce(parts, axis=1, keepdims=True))

    def proposal(self, u: Array, random: np.random.RandomState) -> tuple[Array, Array]:
        """For emcee: a fresh draw, or a Crank-Nicolson step within the own component.

        Both are reversible under the mixture, so its density gives the Hastings factor.
        """
        parts, jumps = self._log_parts(u), random.rand(len(u)) < _JUMPS
        odds = np.where(jumps[:, None], np.log(self.shares), parts)
        chosen = np.argmax(odds + random.gumbel(size=odds.shape), axis=1)
        steps = np.where(jumps, 1, 0.2 ** random.rand(len(u)))[:, None]
        draws = np.einsum("nij,nj->ni", self.roots[chosen], random.randn(*u.shape))
        kept = np.sqrt(1 - steps**2) * (u - self.means[chosen])
        moved = self.means[chosen] + kept + steps * draws
        return moved, np.logaddexp.reduce(parts, axis=1) - self.log_density(moved)

    def modes(self, u: Array) -> np.ndarray:
        """Each point's mode: its component, with all that touch that."""
        means, roots = self._whitened(self.means), self._whitened(self.roots.mT)
        gaps = means[:, None] - means
        reaches = np.linalg.norm(np.einsum("aij,abj->abi", roots, gaps), axis=2)
        touch = np.sum(gaps**2, axis=2) <= _REACH * (reaches + reaches.T)
        return connected_components(touch)[1][self.memberships(u).argmax(axis=1)]

    @cached_property
    def _inverses(self) -> Array:
        return np.asarray(np.linalg.inv(self.roots), float)

    def _whitened(self, u: Array) -> Array:
        """In the units of a typical component."""
        typical = np.concatenate(np.sqrt(self.shares)[:, None, None] * self.roots.mT)
        return u @ np.linalg.inv(root_of(typical)).T

    def _log_parts(self, u: Array) -> Array:
        white = (u - self.means[:, None]) @ self._inverses.mT
        sizes = np.log(np.abs(np.einsum("kii->ki", self.roots))).sum(axis=1)
        return np.log(self.shares) - sizes - np.einsum("kni,kni->nk", white, white) / 2


def root_of(rows: Array) -> Array:
    """Triangular L with L Lᵀ = rowsᵀ rows, whose rounding would swamp a thin ridge."""
    return np.asarray(np.linalg.qr(rows, "r")).mT


def _memberships(points: Array, k: int) -> Array:
    if k == 1:
        return np.ones((len(points), 1))
    peer = GaussianMixture(k, reg_covar=1e-12, tol=0.01, max_iter=15, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return peer.fit(points).predict_proba(points)
