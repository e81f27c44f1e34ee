import numpy as np
import pytest
from scipy.stats import qmc

import kerode


class Shock:
    """Two smooth sheets that part along a curve."""

    x = qmc.Sobol(2, rng=0).random(64)
    new = np.random.default_rng(1).random((4000, 2))

    @staticmethod
    def distance(x):
        return x[:, 1] - 0.3 - 0.4 * x[:, 0] ** 2

    @classmethod
    def y(cls, x):
        above = 2 + np.cos(2 * x[:, 0]) + x[:, 1]
        return np.where(cls.distance(x) > 0, above, np.sin(3 * x[:, 0]) * x[:, 1])


@pytest.fixture(scope="session")
def shock():
    return Shock


@pytest.fixture(scope="session")
def split():
    return kerode.KerODERegressor().fit(Shock.x, Shock.y(Shock.x))
