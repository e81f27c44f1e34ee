from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode.cli import main


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder. Any traceback fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def read(tmp_path):
    """Reads text, bytes or a path as fit does. Gives the rows of x and y, and notes."""

    def read(content, targets=("drag",), inputs=(), ignore=(), **options):
        path, notes = content, []
        if not isinstance(content, Path):
            path = tmp_path / "runs.csv"
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        runs = kerode.read_runs(
            path, targets, inputs=inputs, ignore=ignore, notify=notes.append, **options
        )
        rows = np.hstack([runs.x, runs.values])[~runs.has_failed]
        return rows.tolist(), " ".join(notes)

    return read


@pytest.fixture(scope="session")
def runs():
    mach, alpha = (kerode.datasets.halton(40, 2) * [0.3, 5] + [0.8, 1]).T
    drag = np.tanh(10 * (mach - 0.8)) + 0.02 * alpha**2
    names = [f"R{i}" for i in range(40)]
    return pd.DataFrame({"case": names, "mach": mach, "alpha": alpha, "drag": drag})


@pytest.fixture(scope="session")
def table(runs, tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "runs.csv"
    runs.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def estimator(runs):
    return kerode.KerODERegressor().fit(runs[["mach", "alpha"]], runs["drag"])


@pytest.fixture(scope="session")
def model(estimator, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "wing.npz"
    kerode.save(estimator, path)
    return path
