"""The search for the candidate that a goal scores highest."""

from collections.abc import Callable

import numpy as np

from kerode._base.checks import Array
from kerode.campaigns.choosing.situation import Situation

_POOL, _STARTS, _TRIALS = 1024, 6, 40
_RADII = 0.1 * 0.35 ** np.arange(8)


def maximiser(
    situation: Situation,
    merit: Callable[[Array], Array],
    leaders: Array,
    is_rough: bool = False,
) -> Array:
    """The best new point as one row, or no row if all have been run.

    A shrinking random search needs no gradients, so it suits whole numbers and cliffs.
    """
    space, rng = situation.space, situation.rng

    def scores(points: Array) -> Array:
        found = merit(points) + np.log(situation.safety(points))
        return np.where(situation.is_new(points), found, -np.inf)

    def around(centers: Array, radius: Array | float) -> Array:
        steps = rng.standard_normal((len(centers), _TRIALS, centers.shape[1]))
        moved = centers[:, None] + radius * steps
        return space.snapped(moved.reshape(-1, centers.shape[1]))

    radii = np.geomspace(1e-4, 0.2, _TRIALS)[:, None]
    points = np.vstack([space.design(_POOL, rng, 0.02), around(leaders, radii)])
    values = scores(points)
    kept = np.argsort(-values)[:_STARTS]
    points, values, starts = points[kept], values[kept], np.arange(_STARTS)
    for radius in _RADII[: 2 if is_rough else None]:
        trials = around(points, radius)
        found = scores(trials)
        best = _TRIALS * starts + found.reshape(_STARTS, -1).argmax(axis=1)
        better = found[best] > values
        points[better], values[better] = trials[best][better], found[best][better]
    return points[[values.argmax()]] if values.max() > -np.inf else points[:0]
