"""Kernels of the velocity fields. Combine them with ``+`` and ``*``."""

from kerode.kernels.base import Kernel
from kerode.kernels.feature_maps import ChristoffelDarboux, Linear, PolynomialKernel
from kerode.kernels.radial import Gaussian, Matern52, Nugget

__all__ = [
    "ChristoffelDarboux",
    "Gaussian",
    "Kernel",
    "Linear",
    "Matern52",
    "Nugget",
    "PolynomialKernel",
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
    )
}
