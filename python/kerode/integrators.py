"""Explicit Runge-Kutta methods, which discretise time in Problem 4."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kerode._base.checks import as_floats
from kerode._base.native import HoldsNative, core

__all__ = ["EULER", "HEUN", "RK4", "Tableau"]


@dataclass(frozen=True)
class Tableau(HoldsNative):
    """A Butcher tableau: ``a`` is strictly lower triangular, and ``b`` sums to 1."""

    a: Sequence[Sequence[float]]
    b: Sequence[float]

    def __post_init__(self) -> None:
        a, b = as_floats("a", self.a), as_floats("b", self.b)
        if b.ndim != 1 or a.shape != (b.size, b.size):
            raise ValueError(
                f"a must have shape (s, s) and b shape (s,), got {a.shape} and "
                f"{b.shape}."
            )
        if not np.isfinite(a).all() or np.triu(a).any():
            raise ValueError(
                "a must be finite and zero on and above its diagonal: only explicit "
                "methods are supported."
            )
        if not ((b > 0).all() and abs(b.sum() - 1) < 1e-12):
            raise ValueError(
                "b must be positive and sum to 1, since it weighs each stage's "
                "penalty; "
                f"got {b.tolist()}."
            )
        object.__setattr__(self, "a", tuple(map(tuple, a.tolist())))
        object.__setattr__(self, "b", tuple(b.tolist()))

    @property
    def n_stages(self) -> int:
        return len(self.b)

    @cached_property
    def native(self) -> "core.Tableau":
        return core.Tableau(np.array(self.a), np.array(self.b))


EULER = Tableau([[0]], [1])
HEUN = Tableau([[0, 0], [1, 0]], [1 / 2, 1 / 2])
RK4 = Tableau(
    [[0, 0, 0, 0], [1 / 2, 0, 0, 0], [0, 1 / 2, 0, 0], [0, 0, 1, 0]],
    [1 / 6, 1 / 3, 1 / 3, 1 / 6],
)

_NAMED = {"euler": EULER, "heun": HEUN, "rk4": RK4}


def as_tableau(integrator: Tableau | str) -> Tableau:
    if isinstance(integrator, Tableau):
        return integrator
    if isinstance(integrator, str) and integrator in _NAMED:
        return _NAMED[integrator]
    raise ValueError(
        f"integrator must be a Tableau or one of {', '.join(_NAMED)}, "
        f"got {integrator!r}."
    )
