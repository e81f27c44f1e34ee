from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import kerode
from kerode.estimators.field import regressor
from kerode.estimators.field.policy import Policy

SMALL = partial(Policy, first_pairs=150, pairs=700, landmarks=100, max_modes=8)


def front(x, s):
    """A step whose place depends on both inputs, and whose height on the second."""
    place = 0.25 + 0.4 * x[:, :1] + 0.1 * x[:, 1:] ** 2
    return 3 + (1 + 0.5 * x[:, 1:]) * np.tanh((place - s) / 0.015)


@pytest.fixture(autouse=True)
def small_policy(monkeypatch):
    """The same method on fewer pairs, for speed."""
    monkeypatch.setattr(regressor, "Policy", SMALL)


@pytest.fixture(scope="session")
def tube():
    s, x = np.linspace(0, 1, 90), kerode.datasets.halton(16, 2)
    new = np.random.default_rng(0).uniform(0.1, 0.9, (30, 2))
    return SimpleNamespace(
        s=s,
        x=x,
        y=front(x, s),
        new=new,
        truth=front(new, s),
        simulate=front,
        policy=SMALL,
    )


@pytest.fixture(scope="session")
def fitted(tube):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(regressor, "Policy", SMALL)
        return kerode.FieldRegressor(tube.s).fit(tube.x, tube.y)


@pytest.fixture(scope="session")
def modes_only(tube):
    return kerode.FieldRegressor().fit(tube.x, tube.y)
