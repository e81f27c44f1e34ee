"""Real tables and their standard splits, read from a folder outside the project."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from kerode.datasets import Dataset
from regressors import Array

SIMULATOR_OUTPUTS = {
    "co2": ["density"],
    "sco2": ["density", "cp"],
    "ignition": ["delay"],
    "foil": ["CL", "CD", "CM"],
    "rotor": ["shock_x"],
}
OUTSIDE_OUTPUTS = {  # docs/benchmarks/accuracy.md credits their authors.
    "rodeject": ["max_power", "burst_width", "max_Tf"],
    "mitr": ["A-2", "B-1", "C-1"],
    "flyer": ["s104_V4", "s105_V8", "s106_V6"],
    "crashbox": ["Peak_Impact_Force_KN", "Deformation_CB_mm", "Mean_impact_force_KN"],
    "wildfire": ["burned_area"],
    "buckling": ["sigma_crit"],
}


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


def simulator_tables(folder: Path) -> dict[str, Dataset]:
    """A case for each scalar output of the tables in ``folder``/simulators."""
    return _cases(folder / "simulators", SIMULATOR_OUTPUTS)


def outside_tables(folder: Path) -> dict[str, Dataset]:
    """The same for ``folder``/outside: published runs of other people's simulators."""
    return _cases(folder / "outside", OUTSIDE_OUTPUTS)


def _cases(folder: Path, tables: dict[str, list[str]]) -> dict[str, Dataset]:
    cases = {}
    for name, outputs in tables.items():
        parts = [pd.read_csv(folder / f"{name}_{p}.csv") for p in ("train", "test")]
        x, x_test = (p.drop(columns=outputs).to_numpy(float) for p in parts)
        for output in outputs:
            y, y_test = (np.array(part[output]) for part in parts)
            cases[f"{name}.{output}"] = Dataset(x, y, x_test, y_test)
    return cases
