"""Importance sampling for a rare event, in the space of standard normal variables.

The proposal is found by the cross-entropy method: draw, keep the points with the
highest scores, fit a Gaussian mixture to them, and repeat until they reach the event.
"""

import warnings
from collections.abc import Callable
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from kerode._base.checks import Array
from kerode.analysis.inputs import normal_points

_MOST_STEPS = 12
_ELITE_SHARE = 0.1
_MOST_CLUSTERS = 16
_LEAST_SHARE = 0.001
_NEGLIGIBLE = 1e-12


class Component(NamedTuple):
    """A normal distribution, as mean + root @ (a standard normal vector)."""

    share: float
    mean: Array
    root: Array

    def log_density(self, u: Array) -> Array:
        white = (u - self.mean) @ np.linalg.inv(self.root).T
        return (
            -np.einsum("ij,ij->i", white, white) / 2 - np.linalg.slogdet(self.root)[1]
        )


Mixture = list[Component]


class Search(NamedTuple):
    mixture: Mixture
    bound: float  # The probability of the last set seen, which contains the event.


def blend(*parts: tuple[float, Mixture]) -> Mixture:
    return [c._replace(share=share * c.share) for share, part in parts for c in part]


def broad(d: int) -> Mixture:
    """The inputs' own distribution, which bounds every weight, and its far tails."""
    widening = min(1, 4 / d) ** 0.5  # In many dimensions, more would waste its points.
    return [
        Component(share, np.zeros(d), (1 + excess * widening) * np.eye(d))
        for share, excess in ((0.5, 0), (0.25, 0.5), (0.25, 1.5))
    ]


def draw(mixture: Mixture, n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """n points, and weights whose sum over a set estimates its probability."""
    d = len(mixture[0].mean)
    # Each component takes a stretch of one Sobol sequence, and so is evenly covered.
    shares = np.cumsum([c.share for c in mixture])
    ends = np.round(n * shares / shares[-1]).astype(int)
    stretches = np.split(normal_points(n, d, rng), ends[:-1])
    used = [(c, part) for c, part in zip(mixture, stretches, strict=True) if len(part)]
    u = np.vstack([c.mean + part @ c.root.T for c, part in used])
    densities = [np.log(len(part)) + c.log_density(u) for c, part in used]
    return u, np.exp(-np.sum(u**2, axis=1) / 2 - logsumexp(densities, axis=0))


def search(
    score: Callable[[Array], Array],
    goal: float,
    d: int,
    n: int,
    rng: np.random.Generator,
) -> Search:
    """A mixture that covers score > goal, or else the highest scores found."""
    mixture, bound, n_arrivals = broad(d), 3 / n, 0
    for step in range(_MOST_STEPS):
        u, weights = draw(blend((0.25, broad(d)), (0.75, mixture)), n, rng)
        scores = score(u)
        threshold = min(goal, np.quantile(scores, 1 - _ELITE_SHARE))
        is_elite = (scores > threshold) & (weights > 0)
        if not is_elite.any():
            break
        probability = weights[is_elite].sum()
        bound = probability if step == 0 else min(bound, probability)
        # Half of the next draw goes to the event itself, as soon as any of it is seen.
        sets = [is_elite] + [is_elite & (scores > goal)] * bool(threshold < goal)
        fits = [_fitted(u[each], weights[each], rng) for each in sets if each.any()]
        # What was looked at before keeps a share, in case this step lost a region.
        mixture = blend((0.2, mixture), *((0.8 / len(fits), fit) for fit in fits))
        mixture = [c for c in mixture if c.share > _LEAST_SHARE]
        n_arrivals += threshold == goal
        if n_arrivals == 2 or bound < _NEGLIGIBLE:
            break
    return Search(mixture, float(bound))


def _fitted(u: Array, weights: Array, rng: np.random.Generator) -> Mixture:
    n, d = u.shape
    enough = 20 + 2 * d  # To tell a shape from.
    if n < enough:
        return [Component(1 / n, point, np.eye(d)) for point in u]
    # Capped, or clusters would collapse on the heaviest points. The roots keep a
    # lesser way to fail from being lost on the way.
    capped = np.minimum(weights, np.sort(weights)[-enough])
    chances = capped / capped.sum() + np.sqrt(capped) / np.sqrt(capped).sum()
    chances /= chances.sum()
    n_effective, seed = 1 / np.sum(chances**2), int(rng.integers(2**31))

    def n_clusters(size: int) -> int:
        return int(np.clip(n_effective / size, 1, _MOST_CLUSTERS))

    # Clusters of their own shape suit islands. In a tail they would be too narrow, and
    # weights would be unbounded, so others have the inputs' own width.
    shaped = GaussianMixture(
        n_clusters(2 * enough), reg_covar=1e-12, max_iter=8, random_state=seed
    )
    plain = KMeans(n_clusters(15), random_state=seed)
    with warnings.catch_warnings(action="ignore"):  # Any rough fit is valid.
        shaped.fit(u[rng.choice(n, 1500, p=chances)])
        shares = np.bincount(plain.fit_predict(u, sample_weight=chances), chances)
    roots = 1.2 * np.linalg.cholesky(shaped.covariances_)
    return [
        *map(Component, shaped.weights_ / 2, shaped.means_, roots),
        *map(Component, shares / 2, plain.cluster_centers_, repeat(np.eye(d))),
    ]
