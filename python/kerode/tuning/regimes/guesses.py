"""First guesses at which of a side's rows lie beyond a jump.

A step s, of zeros and ones, explains the share (sᵀPy)² / (sᵀPs yᵀPy) of what the side's
process finds rough in y. P is its precision, to which a small jump shows beside a large
trend.
"""

import numpy as np
from scipy.spatial.distance import cdist

from kerode._base.checks import Array
from kerode.tuning.axes import Axes
from kerode.tuning.regimes.sides import Side
from kerode.tuning.regimes.signs import SignFit

_NEIGHBOURS = 6


def guesses(side: Side, least_share: float) -> list[np.ndarray]:
    """Masks of the side's rows, with enough rows in and out for a regime."""
    (u, y, _), least = side.sample.take(side.own), side.sample.least_rows
    if len(y) < 2 * least or not np.ptp(y):
        return []
    precision, basis = side.precision, np.column_stack([np.ones(len(u)), u])
    # A jump by a factor shows in the logarithm.
    both = np.column_stack([y, np.log(y - y.min() + np.ptp(y) / 20)])
    residuals = both - basis @ np.linalg.lstsq(basis, both)[0]
    found = [_best_step(precision, y, values, least) for values in (y, *residuals.T)]
    along = [_best_step(precision, y, column, least) for column in u.T]
    found.append(max(along, key=lambda step: _share(precision, y, step)))
    found.append(_beside_cliffs(u, y))
    found.append(_polished(precision, y, _beside_cliffs(u, side.forecast[0][side.own])))
    distinct = {(mask ^ mask[0]).tobytes(): mask for mask in found}
    return [
        mask
        for mask in distinct.values()
        if least <= mask.sum() <= len(y) - least
        and _share(precision, y, mask) > least_share
    ]


def _share(precision: Array, y: Array, step: np.ndarray) -> float:
    pushes = precision @ step
    return float((pushes @ y) ** 2 / max((pushes @ step) * (y @ precision @ y), 1e-300))


def _best_step(precision: Array, y: Array, values: Array, least: int) -> np.ndarray:
    """Of the steps (values ≥ a threshold), that which explains most."""
    order = np.argsort(-values)
    precision = precision[np.ix_(order, order)]
    sizes = np.cumsum(2 * np.tril(precision).sum(axis=1) - precision.diagonal())
    gains = np.cumsum(precision @ y[order]) ** 2 / sizes.clip(1e-12)
    gains[:-1][np.diff(values[order]) == 0] = 0
    return values >= values[order[least - 1 + gains[least - 1 : -least].argmax()]]


def _beside_cliffs(u: Array, y: Array) -> np.ndarray:
    """The upper side of a smooth fence through the steepest steps between rows."""
    distances = cdist(u, u)
    distances[distances == 0] = np.inf
    near = np.argsort(distances, axis=1)[:, :_NEIGHBOURS]
    rises = (y[:, None] - y[near]) / np.take_along_axis(distances, near, 1)
    steepest = np.argsort(-rises, axis=None)[: len(u) // 2 + 1]
    votes = np.bincount(steepest // near.shape[1], minlength=len(u))
    votes -= np.bincount(near.flat[steepest], minlength=len(u))
    if not (seeds := votes != 0).any():
        return seeds
    fence = SignFit.lenient(u[seeds], np.sign(votes[seeds], dtype=float), Axes.of(u))
    return np.where(seeds, votes, fence.surface().latent.mean(u)) > 0


def _polished(precision: Array, y: Array, mask: np.ndarray) -> np.ndarray:
    """Rows change sides, one at a time, while the step then explains more."""
    step = mask.astype(float)
    pulls, pushes = precision @ y, precision @ step
    for _ in range(len(y)):
        signs, fit, size = 1 - 2 * step, step @ pulls, step @ pushes
        sizes = size + 2 * signs * pushes + precision.diagonal()
        gains = (fit + signs * pulls) ** 2 / sizes.clip(1e-12)
        if gains[row := gains.argmax()] * size <= fit**2:
            break
        step[row] += signs[row]
        pushes += signs[row] * precision[row]
    return step > 0
