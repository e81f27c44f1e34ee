"""Functions and designs on [-1, 1]^d: the thesis's targets and the fronts suite."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from kerode._base.checks import Array, as_points, require_count

__all__ = [
    "FRONTS",
    "Dataset",
    "Front",
    "arctan",
    "bell",
    "halton",
    "load_front",
    "midpoint_grid",
]


def halton(n_points: int, dimension: int) -> Array:
    """The unscrambled Halton design, without its first point, which is a corner."""
    from scipy.stats import qmc  # Slow to import.

    require_count("n_points", n_points)
    require_count("dimension", dimension)
    return 2 * qmc.Halton(dimension, scramble=False).random(n_points + 1)[1:] - 1


def midpoint_grid(n_per_axis: int, dimension: int) -> Array:
    require_count("n_per_axis", n_per_axis)
    require_count("dimension", dimension)
    axis = (2 * np.arange(n_per_axis) + 1) / n_per_axis - 1
    mesh = np.meshgrid(*[axis] * dimension, indexing="ij")
    return np.stack(mesh, axis=-1).reshape(-1, dimension)


def arctan(x: ArrayLike, steepness: float = 10.0) -> Array:
    """The thesis's discontinuity (3.45), across the last axis."""
    return np.arctan(steepness * as_points("x", x)[:, -1])


def bell(x: ArrayLike, precision: float = 20.0) -> Array:
    """The thesis's local feature (3.52)."""
    return np.exp(-precision * np.sum(as_points("x", x) ** 2, axis=1))


def _oblique(x: Array) -> Array:
    return np.arctan(10 * x.sum(axis=1) / np.sqrt(x.shape[1]))


def _ring(x: Array) -> Array:
    return np.tanh(20 * (np.linalg.norm(x, axis=1) - 0.6))


def _wave(x: Array) -> Array:
    return np.tanh(15 * (x[:, 1] - 0.4 * np.sin(3 * x[:, 0]))) + 0.3 * x[:, 0]


def _kink(x: Array) -> Array:
    return np.abs(x[:, 1] - 0.6 * x[:, 0] ** 2 + 0.2)


def _layer(x: Array) -> Array:
    return np.prod(1 - np.exp(12 * (x - 1)), axis=1) * np.cos(x.sum(axis=1))


def _chirp(x: Array) -> Array:
    return np.sin(3 / (0.55 * x[:, 0] + 0.7))


def _franke(x: Array) -> Array:
    a, b = 9 * (x.T + 1) / 2
    return (
        0.75 * np.exp(-((a - 2) ** 2 + (b - 2) ** 2) / 4)
        + 0.75 * np.exp(-((a + 1) ** 2) / 49 - (b + 1) / 10)
        + 0.5 * np.exp(-((a - 7) ** 2 + (b - 3) ** 2) / 4)
        - 0.2 * np.exp(-((a - 4) ** 2) - (b - 7) ** 2)
    )


def _friedman(x: Array) -> Array:
    a, b, c, d, e = (x.T + 1) / 2
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


@dataclass(frozen=True)
class Front:
    function: Callable[[Array], Array]
    dimension: int
    n_train: int
    noise: float = 0.0


FRONTS = {
    "step1": Front(arctan, 1, 30),
    "step2": Front(arctan, 2, 100),
    "oblique5": Front(_oblique, 5, 300),
    "ring": Front(_ring, 2, 200),
    "wave": Front(_wave, 2, 200),
    "wave_noisy": Front(_wave, 2, 300, noise=0.05),
    "kink": Front(_kink, 2, 150),
    "layer": Front(_layer, 2, 150),
    "chirp": Front(_chirp, 1, 60),
    "bell": Front(bell, 2, 100),
    "franke": Front(_franke, 2, 100),
    "friedman": Front(_friedman, 5, 200, noise=0.5),
}


class Dataset(NamedTuple):
    x: Array
    y: Array
    x_test: Array
    y_test: Array


def load_front(
    name: str, *, n_train: int | None = None, n_test: int = 2000, seed: int = 0
) -> Dataset:
    """One problem: Halton points to train on, noiseless uniform ones to test."""
    if name not in FRONTS:
        raise ValueError(f"name must be one of {', '.join(FRONTS)}; got {name!r}.")
    require_count("n_test", n_test)
    front, rng = FRONTS[name], np.random.default_rng(seed)
    x = halton(front.n_train if n_train is None else n_train, front.dimension)
    x_test = rng.uniform(-1, 1, (n_test, front.dimension))
    y = front.function(x) + front.noise * rng.normal(size=len(x))
    return Dataset(x, y, x_test, front.function(x_test))
