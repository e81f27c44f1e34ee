"""Kernels of the velocity fields. Combine them with ``+`` and ``*``."""

from kerode.kernels.base import Kernel
from kerode.kernels.feature_maps import ChristoffelDarboux, Linear, PolynomialKernel
from kerode.kernels.radial import Gaussian, Matern52, Nugget
from kerode.kernels.tabulated import Radial

__all__ = [
    "ChristoffelDarboux",
    "Gaussian",
    "Kernel",
    "Linear",
    "Matern52",
    "Nugget",
    "PolynomialKernel",
    "Radial",
]

# The names that saved files and sweeps use.
SCALAR_KERNELS = {
    kernel.name: kernel
    for kernel in (
        Gaussian,
        Matern52,
        Nugget,
        Linear,
        PolynomialKernel,
        ChristoffelDarboux,
        Radial,
    )
}
