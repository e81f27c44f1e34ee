"""BFGS within bounds, for the few parameters of an evidence.

On a hundred rows an evaluation takes less time than SciPy's L-BFGS-B spends around it.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from kerode._base.checks import Array

Objective = Callable[[Array], tuple[float, Array]]  # The value, and its gradient.

_MOST_TRIALS = 6
_SUFFICIENCY, _CURVATURE = 1e-3, 0.9  # Of Wolfe's conditions.


class Point(NamedTuple):
    x: Array
    value: float
    gradient: Array


def descent(
    objective: Objective, start: Array, bounds: Array, max_evaluations: int
) -> Iterator[Point]:
    """Ever lower points, from the start on. ``bounds`` are the low and the high ends.

    The first trial is a step of minus the gradient, so scale the objective to suit.
    """
    (low, high), eye, n_evaluations = bounds, np.eye(len(start)), 0

    def at(x: Array) -> Point:
        nonlocal n_evaluations
        n_evaluations += 1
        x = np.minimum(np.maximum(x, low), high)
        return Point(x, *objective(x))

    yield (here := at(start))
    # The inverse Hessian is scale × parts[0] + parts[1]. As in L-BFGS, the directions
    # that no step has tried take the scale of the latest.
    parts, scale = np.array([eye, 0 * eye]), 1.0
    while n_evaluations < max_evaluations:
        is_free = here.x != np.where(here.gradient > 0, low, high)
        inverse = scale * parts[0] + parts[1]
        direction = -(inverse @ (here.gradient * is_free)) * is_free
        if (there := _searched(at, here, direction)) is here:
            return
        step, change = there.x - here.x, (there.gradient - here.gradient) * is_free
        if (curvature := step @ change) > 0:
            dual = step[:, None] / curvature
            parts -= dual * (change @ parts)[:, None]
            parts -= (parts @ change)[..., None] * dual.T
            parts[1] += dual * step
            scale = curvature / (change @ change)
        yield (here := there)


def settled(points: Iterator[Point], tolerance: float) -> Point:
    """The first to gain less than this share of its value, or of 1; or the last."""
    last = next(points)
    for point in points:
        gain, last = last.value - point.value, point
        if gain <= tolerance * max(abs(point.value), 1):
            break
    return last


def _searched(at: Callable[[Array], Point], here: Point, direction: Array) -> Point:
    """The step grows while the descent stays steep, and shrinks if it overshoots."""
    best, length, may_grow = here, 1.0, True
    for _ in range(_MOST_TRIALS if here.gradient @ direction < 0 else 0):
        trial = at(here.x + length * direction)
        step, rise = trial.x - here.x, trial.value - here.value
        slope = float(here.gradient @ step)
        if trial.value < best.value and rise <= _SUFFICIENCY * slope:
            if not (may_grow and trial.gradient @ step < _CURVATURE * slope):
                return trial
            best, length = trial, 4 * length
        elif best is here:  # To the minimum of a parabola, within reason.
            shrink = -slope / (2 * (rise - slope)) if rise > slope else 0.0
            length, may_grow = length * min(max(shrink, 0.1), 0.5), False
        else:
            break
    return best
