import numpy as np
import pytest

import kerode
from kerode import datasets


@pytest.fixture(scope="session")
def step():
    """A small front: 40 Halton points, and 200 to test on."""
    return datasets.load_front("step2", n_train=40, n_test=200)


@pytest.fixture(scope="session")
def fitted(step):
    return kerode.KerODERegressor().fit(step.x, step.y)


@pytest.fixture(scope="session")
def rmse():
    return lambda a, b: np.sqrt(np.mean((a - b) ** 2))
