"""The ways from a field's values to one number."""

from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode.estimators.field.posterior import View

Reduction = Callable[[View, Array, Array], Array]  # Of x and fields, (n, ..., P).
_EXTREMES: dict[str, Any] = {"max": np.nanmax, "min": np.nanmin}


def reduction_of(what: Any, view: View) -> tuple[View, Reduction]:
    """With the view that it needs: a position needs only its own point."""
    if callable(what):
        return view, lambda view, x, values: _applied(what, _masked(view, x, values))
    if isinstance(what, str) and what == "mean":
        return view, mean_of
    if isinstance(what, str) and what in _EXTREMES:
        # Unmasked, since the points beyond an end hold its value, often the extreme.
        return view, lambda view, x, values: _EXTREMES[what](values, -1)
    place: Any = [what] if isinstance(what, Real) else what
    dimension = view.points.shape[1]
    if isinstance(what, str) or np.shape(place) != (dimension,) or not dimension:
        raise ValueError(
            "Say which number to take from the field, as in field.scalar('max'): "
            "'max', 'min', 'mean', a curve's 'end', a function of its values, or a "
            f"position of {dimension} coordinates; got {what!r}."
        )
    point = np.array([place], float)
    return replace(view, points=point), lambda view, x, values: values[..., 0]


def mean_of(view: View, x: Array, values: Array) -> Array:
    """Along a line it is over the length, wherever a solver crowds its steps."""
    if view.points.shape[1] != 1:
        return np.nanmean(values, -1)
    order = np.argsort(view.points[:, 0])
    t = view.points[order].T
    if span := view.field.span:
        t = t.clip(*span.limits(x)[:, :, None])
    steps = np.diff(t, prepend=t[:, :1], append=t[:, -1:])
    weights = steps[:, :-1] + steps[:, 1:] + 1e-150  # One point has no length.
    weights /= weights.sum(axis=1, keepdims=True)
    return np.einsum("n...p,np->n...", values[..., order], weights)


def _masked(view: View, x: Array, values: Array) -> Array:
    beyond = view.overrun(x) > 0
    return np.where(beyond if values.ndim == 2 else beyond[:, None], np.nan, values)


def _applied(function: Callable[[Array], Any], values: Array) -> Array:
    found = np.asarray(np.apply_along_axis(function, -1, values), float)
    if found.shape != values.shape[:-1] or not np.isfinite(found).all():
        raise ValueError(
            "The function must give one finite number for a field's values. They are "
            "NaN beyond a curve's end, so use numpy.nanmax and the like."
        )
    return found
