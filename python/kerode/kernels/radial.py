"""Kernels of the distance alone. Their profiles are in the core's profiles.cpp."""

from dataclasses import dataclass
from typing import Any

from kerode._base.checks import require_number
from kerode._base.native import core
from kerode.kernels.base import ScalarKernel


@dataclass(frozen=True)
class RateKernel(ScalarKernel):
    """A profile with one parameter; its length scale is 1 / sqrt(2 rate)."""

    rate: float

    def __post_init__(self) -> None:
        require_number("rate", self.rate)

    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel":
        return getattr(module, self.name)(self.rate)


class Gaussian(RateKernel):
    """exp(-rate |x - x'|²)."""

    name = "gaussian"


class Matern52(RateKernel):
    """(1 + t + t²/3) exp(-t), with t² = 10 rate |x - x'|²."""

    name = "matern52"


@dataclass(frozen=True)
class Nugget(ScalarKernel):
    """``kernel + delta * Nugget()`` has the Gram matrix K + δI of (2.24).

    It is 1 within ``radius`` of a center and 0 elsewhere, so it moves the training
    particles and no other point.
    """

    name = "nugget"
    continuous = False

    radius: float = 1e-9

    def __post_init__(self) -> None:
        require_number("radius", self.radius, zero_ok=True)

    def build_scalar(self, module: Any, dimension: int) -> "core.ScalarKernel":
        return module.nugget(self.radius)
