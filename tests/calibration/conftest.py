import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import kerode


@pytest.fixture(scope="session")
def design():
    """n runs in the unit box, under these names."""
    return lambda n, *names: pd.DataFrame(
        qmc.Halton(len(names), seed=0).random(n), columns=names
    )


@pytest.fixture(scope="session")
def spring(design):
    """Linear in its unknowns a and b, so that a posterior is known."""
    x = design(30, "a", "b", "load")
    y = pd.DataFrame({"sag": x.a + x.b * x.load, "strain": 100 * (x.a - x.b)})
    return kerode.KerODERegressor(n_layers=1).fit(x, y)


@pytest.fixture(scope="session")
def decay(design):
    """A curve k exp(-(1 + 2 rate) t), at times t."""
    x, t = design(30, "k", "rate"), np.linspace(0, 1, 25)
    y = x[["k"]].to_numpy() * np.exp(-(1 + 2 * x[["rate"]].to_numpy()) * t)
    return kerode.FieldRegressor(t).fit(x, y)
