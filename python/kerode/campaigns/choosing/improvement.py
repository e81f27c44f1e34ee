"""The expected gain in hypervolume, exactly, and in logarithms.

A mixture is each regime's chance, mean and std, all (regimes, n).
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import erfcx, log_ndtr, logsumexp, ndtr

from kerode._base.checks import Array

Mixture = tuple[Array, Array, Array]
_MOST_BOXES = 1500


def log_improvement(mean: Array, std: Array, best: float | Array) -> Array:
    """log E max(best - f, 0), which stays informative far into the tail."""
    z = np.clip((best - mean) / std, -1e6, 1e12)
    high, low = np.maximum(z, -1), np.minimum(z, -1)
    near = np.log(high * ndtr(high) + np.exp(-(high**2) / 2) / np.sqrt(2 * np.pi))
    # φ(z) + z Φ(z) = φ(z) (1 + z Φ(z) / φ(z)), and erfcx gives the quotient.
    rest = 1 + low * np.sqrt(np.pi / 2) * erfcx(-low / np.sqrt(2))
    far = np.log(rest / np.sqrt(2 * np.pi)) - low**2 / 2
    return np.log(std) + np.where(z > -1, near, far)


def log_within(mixture: Mixture, low: float, high: float) -> Array:
    chances, mean, std = mixture
    inner = log_ndtr(np.minimum(mean - low, high - mean) / std)
    outer = log_ndtr(-np.maximum(mean - low, high - mean) / std)
    return _log_mean(_log_difference(inner, outer), chances)


def open_boxes(front: Array, corner: Array) -> tuple[Array, Array]:
    """The low and high ends of disjoint boxes that fill what the front leaves unbeaten.

    A large front is thinned, at the price of overrating the runs between its points.
    """
    low, high = np.full((1, len(corner)), -np.inf), corner[None].astype(float)
    for point in front[np.argsort(front[:, -1])]:
        is_cut = (high > point).all(axis=1)
        parts, rest = [(low[~is_cut], high[~is_cut])], low[is_cut]
        for k, level in enumerate(point):
            below = high[is_cut].copy()
            below[:, k] = level
            parts.append((rest[rest[:, k] < level], below[rest[:, k] < level]))
            rest = rest.copy()
            rest[:, k] = np.maximum(rest[:, k], level)
        low, high = (np.vstack(ends) for ends in zip(*parts, strict=True))
        if len(low) > _MOST_BOXES:
            return open_boxes(np.delete(front, np.s_[::3], axis=0), corner)
    return low, high


def log_gain(mixtures: Sequence[Mixture], boxes: tuple[Array, Array]) -> Array:
    """log Σ_boxes Π_k (E max(high_k - f_k, 0) - E max(low_k - f_k, 0))."""
    total = np.zeros(1)
    for (chances, mean, std), low, high in zip(
        mixtures, *(b.T for b in boxes), strict=True
    ):
        levels, places = np.unique([low, high], return_inverse=True)
        gains = _log_mean(log_improvement(mean, std, levels[:, None, None]), chances)
        gains[levels == -np.inf] = -np.inf
        lows, highs = gains[places.reshape(2, -1)]
        total = total + _log_difference(highs, lows)
    return logsumexp(total, axis=0)


def _log_mean(logarithms: Array, chances: Array) -> Array:
    return np.logaddexp.reduce(logarithms + np.log(chances + 1e-300), axis=-2)


def _log_difference(larger: Array, smaller: Array) -> Array:
    return larger + np.log(-np.expm1(np.minimum(smaller - larger, -1e-15)))
