"""``validation.assess`` on runs that are spread, and on an optimiser's."""

import pandas as pd
import pytest
from scipy.stats import qmc

import kerode
from kerode.validation import assess

X = 0.01 + qmc.Halton(2, scramble=False).random(40)


def assessed(x, path):
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x[:, 0] ** 2 + x[:, 1] / 2}).to_csv(
        path, index=False
    )
    runs = kerode.read_runs(path, "y", inputs=["a", "b"])
    return assess(kerode.KerODERegressor(n_layers=1).fit(runs), runs)


def test_crowded_runs_give_the_shares_of_the_box_and_no_error(tmp_path):
    crowded = X.copy()
    crowded[12:] = [0.05, 0.95] + 0.04 * (X[12:] - 0.5)

    even, found = (assessed(x, tmp_path / "runs.csv") for x in (X, crowded))

    assert even.errors[0] is not None
    assert found.errors == [None]
    assert found.effects[0] == pytest.approx(even.effects[0], abs=0.1)
