"""The shortcuts for many rows and many levels, and the optimiser of every evidence."""

import sys

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize, rosen, rosen_der

import kerode
from kerode.errors import TooLarge
from kerode.tuning import Policy
from kerode.tuning.quasi_newton import descent


@pytest.mark.parametrize("high", [0.6, 5.0], ids=["on a bound", "inside"])
def test_the_descent_ends_where_scipys_does(high):
    def objective(x):
        return rosen(x) / 100, rosen_der(x) / 100

    start, bounds = np.zeros(4), np.array([[-1.0] * 4, [high, 5, 5, 5]])
    points = list(descent(objective, start, bounds, 100))
    theirs = minimize(objective, start, jac=True, bounds=bounds.T, tol=1e-14)
    assert (np.diff([point.value for point in points]) < 0).all()
    np.testing.assert_allclose(points[-1].x, theirs.x, atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize(("d", "is_pooled"), [(2, True), (8, False)])
def test_rows_are_pooled_only_where_that_costs_nothing(monkeypatch, d, is_pooled):
    small = Policy(search_rows=80, sample_rows=80, max_exact_rows=200, round_rows=1500)
    monkeypatch.setattr(kerode.estimators.regressor, "Policy", lambda: small)
    rng = np.random.default_rng(0)
    x, new = rng.uniform(-1, 1, (2, 15_000, d))
    y, truth = (np.sin(3 * each).sum(axis=1) for each in (x, new))
    y += 0.1 * rng.normal(size=len(y))

    def fit():
        model = kerode.KerODERegressor(n_layers=1, n_regimes=1).fit(x, y)
        mean, std = model.predict(new[:1000], return_std=True)
        return np.std(mean - truth[:1000]), std.mean()

    pooled = fit()
    monkeypatch.setattr(
        sys.modules["kerode.tuning.stages.more_rows"], "pooled", lambda job, _: job
    )
    whole = fit()
    assert (pooled != whole) == is_pooled
    assert pooled == pytest.approx(whole, rel=0.1)


@pytest.mark.slow
def test_many_levels_get_places_and_an_export_no_larger_for_each_row(tmp_path):
    sizes = []
    for n_levels in 8, 40:
        x, levels = kerode.datasets.halton(10 * n_levels, 1), np.arange(n_levels)
        levels = np.random.default_rng(0).permuted([levels] * 10, axis=1).ravel()
        table = pd.DataFrame({"a": x[:, 0], "level": pd.Categorical(levels)})
        y, half = np.sin(2 * x[:, 0] + np.sin(levels)), 5 * n_levels
        model = kerode.KerODERegressor(n_layers=4).fit(table[:half], y[:half])
        kerode.export(model, path := tmp_path / f"m{n_levels}.c")
        sizes.append(path.stat().st_size / half)
    assert np.std(model.predict(table[half:]) - y[half:]) < 0.03
    assert sizes[1] < sizes[0]


def test_too_many_regimes_are_refused():
    with pytest.raises(TooLarge, match="n_regimes is at most 20"):
        kerode.KerODERegressor(n_regimes=21).fit(np.eye(3), [1.0, 2.0, 4.0])
