"""A simulator over a box of inputs, and the seeded runs that are drawn from it."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize.elementwise import find_root
from scipy.stats import qmc

from kerode.datasets import Dataset

Array = NDArray[np.float64]
Outputs = dict[str, Array]
N_TEST = 1000


@dataclass(frozen=True)
class Simulator:
    """``solve`` takes an array for each input, by name, with an entry for each run."""

    solve: Callable[..., Outputs]
    n_train: int
    bounds: Mapping[str, tuple[float, float]]

    def cases(self) -> dict[str, Dataset]:
        """For each output, Sobol runs to train on and uniform ones to test."""
        return {name: each[0] for name, each in self.designs(1).items()}

    def designs(self, count: int, n_test: int = N_TEST) -> dict[str, list[Dataset]]:
        """For each output, several Sobol designs that share their test runs."""
        d, n = len(self.bounds), self.n_train
        with warnings.catch_warnings(action="ignore"):  # n is no power of two.
            designs = [qmc.Sobol(d, rng=seed).random(n) for seed in range(count)]
        unit = np.vstack([*designs, np.random.default_rng(1).random((n_test, d))])
        x = qmc.scale(unit, *np.transpose(list(self.bounds.values())))
        outputs = self.solve(**dict(zip(self.bounds, x.T, strict=True)))
        parts, test = np.split(np.arange(count * n), count), slice(count * n, None)
        return {
            f"{self.solve.__name__}.{name}": [
                Dataset(x[rows], y[rows], x[test], y[test]) for rows in parts
            ]
            for name, y in outputs.items()
        }


def simulator(
    n_train: int, **bounds: tuple[float, float]
) -> Callable[[Callable[..., Outputs]], Simulator]:
    return lambda solve: Simulator(solve, n_train, bounds)


def root(
    residual: Callable[..., Array],
    low: Array | float,
    high: Array | float,
    *arguments: Array,
) -> Array:
    """For each run, the zero of ``residual(x, *arguments)`` between two ends."""
    found = find_root(residual, (low, high), args=arguments)
    if not found.success.all():
        raise ArithmeticError(f"No root for {np.sum(~found.success)} runs.")
    return found.x
