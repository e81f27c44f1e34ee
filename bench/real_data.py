"""Real tables and their standard splits, read from a folder outside the project."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from regressors import Array


def read_table(folder: Path, name: str) -> tuple[Array, Array]:
    table = np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def splits(
    folder: Path, name: str, count: int | None = None
) -> Iterator[tuple[Array, Array, Array, Array]]:
    """Yield (x, y, x_test, y_test); each line of a split file lists its test rows."""
    x, y = read_table(folder, name)
    lines = (folder / "splits" / f"{name}.txt").read_text().splitlines()
    for line in lines[:count]:
        test = np.zeros(len(x), dtype=bool)
        test[[int(row) for row in line.split()]] = True
        yield x[~test], y[~test], x[test], y[test]
