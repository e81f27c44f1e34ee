"""Kinds of data that once gave wrong answers under the default options."""

import numpy as np
import pytest
from scipy.interpolate import CubicHermiteSpline
from scipy.optimize import minimize

import kerode
from kerode import FieldRegressor, KerODERegressor, datasets

NEW = np.random.default_rng(0).uniform(-1, 1, (500, 2))


def smooth(x):
    return np.sin(2 * x[:, 0]) * np.exp(x[:, 1]) + 3


def coverage(estimator, x, truth):
    low, high = estimator.predict_interval(x, 0.9)
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize("step", [1.5e-8, 1e-6])
def test_an_optimisers_finite_differences_do_no_harm(step, rmse):
    x, function = datasets.halton(60, 2), datasets.FRONTS["franke"].function
    history = np.vstack([x, x + np.array([step, 0]), x + np.array([0, step])])

    alone, both = (
        KerODERegressor().fit(
            *(np.char.mod("%.8g", a).astype(float) for a in (runs, function(runs)))
        )
        for runs in (x, history)
    )

    assert both.tuning_[0]["n_landmarks"] == 60
    truth = function(NEW)
    assert rmse(both.predict(NEW), truth) < 1.1 * rmse(alone.predict(NEW), truth)


def test_rows_that_are_close_only_on_a_linear_axis_stay_apart():
    x = np.geomspace(1e-9, 1, 20)[:, None]

    estimator = KerODERegressor(n_layers=1).fit(x, x[:, 0] ** 2)

    assert estimator.tuning_[0]["n_landmarks"] == 20


@pytest.mark.parametrize("options", [{}, {"noise": 0.01, "target_transform": "log"}])
def test_a_negative_target_is_its_negative_mirrored(options, tmp_path):
    x = datasets.halton(25, 2)
    y = np.exp(3 * np.sin(2 * x[:, 0]) + x[:, 1])
    up, down = (KerODERegressor(**options).fit(x, sign * y) for sign in (1, -1))
    kerode.save(down, tmp_path / "m.npz")

    down = kerode.load(tmp_path / "m.npz")

    assert down.tuning_[0]["target_transform"] == "log"
    (mean, std), (low, high) = up.predict(NEW, True), up.predict_interval(NEW)
    for found, expected in [
        (down.predict(NEW, True), (-mean, std)),
        (down.predict_interval(NEW), (-high, -low)),
        (down.predict_gradient(NEW), -up.predict_gradient(NEW)),
        (down.predict_std_gradient(NEW), up.predict_std_gradient(NEW)),
        (down.sample_y(NEW[:9]), -up.sample_y(NEW[:9])),
    ]:
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("method", ["BFGS", "L-BFGS-B", "SLSQP"])
def test_finite_differences_find_the_bottom_of_a_bowl(method):
    x = datasets.halton(40, 3)
    estimator = KerODERegressor(n_layers=1).fit(x, (x - 0.2) ** 2 @ [1, 3, 0.5])

    for start in x[:5]:
        found = minimize(lambda p: estimator.predict(p[None])[0], start, method=method)

        np.testing.assert_allclose(found.x, 0.2, atol=0.01)


@pytest.mark.parametrize("n", [8, 9, 10, 11])
@pytest.mark.parametrize("is_even", [True, False])
def test_derivatives_reveal_a_wave_that_the_values_alias(n, is_even, rmse):
    unit = np.linspace(-1, 1, n) if is_even else np.sort(datasets.halton(n, 1)[:, 0])
    x = 9 + 9 * unit
    y, slopes, new = np.cos(1.1 * x), -1.1 * np.sin(1.1 * x), np.linspace(*x[[0, -1]])

    estimator = KerODERegressor().fit(x[:, None], y, gradients=slopes)

    ours, spline = estimator.predict(new[:, None]), CubicHermiteSpline(x, y, slopes)
    assert rmse(ours, np.cos(1.1 * new)) < rmse(spline(new), np.cos(1.1 * new))


@pytest.mark.parametrize(("n", "d"), [(30, 2), (40, 4)])
def test_a_fast_wave_along_one_input_is_not_taken_for_noise(n, d, rmse):
    x = (1 + datasets.halton(n + 300, d)) / 2
    y = np.sin(25 * x[:, 1]) + x[:, 0]

    estimator = KerODERegressor().fit(x[:n], y[:n])

    assert rmse(estimator.predict(x[n:]), y[n:]) < 0.1  # As noise, it leaves 0.7.


@pytest.mark.slow
@pytest.mark.parametrize("n", [2, 3, 6, 12])
@pytest.mark.parametrize("name", ["wave", "franke", "step2"])
def test_few_rows_give_wide_intervals(name, n):
    function, found = datasets.FRONTS[name].function, []
    for seed in range(1, 6):
        x = np.random.default_rng(seed).uniform(-1, 1, (n, 2))
        estimator = KerODERegressor().fit(x, function(x))
        found.append(coverage(estimator, NEW, function(NEW)))

    assert np.median(found) > (
        0.8 if n > 2 else 0.6
    )  # Two or three rows may all miss a front.
    assert min(found) > 0.4 or n <= 3


def test_the_doubt_of_few_rows_has_a_gradient_and_is_saved(tmp_path):
    x, new = datasets.halton(6, 2), 1.5 * NEW[:20]
    estimator = KerODERegressor(ridge=1e-4).fit(x, smooth(x))
    kerode.save(estimator, tmp_path / "m.npz")

    loaded = kerode.load(tmp_path / "m.npz")

    slopes = [
        (estimator.predict(new + h, True)[1] - estimator.predict(new - h, True)[1])
        / 2e-5
        for h in 1e-5 * np.eye(2)
    ]
    np.testing.assert_allclose(loaded.predict_std_gradient(new).T, slopes, atol=1e-5)


@pytest.mark.parametrize("n_fine", [1, 2, 3, 5])
def test_few_fine_rows_give_wide_intervals(n_fine):
    x = datasets.halton(n_fine + 30, 2)
    is_fine = np.arange(len(x)) < n_fine
    y = smooth(x) + ~is_fine * 0.3 * np.cos(4 * x[:, 0])

    estimator = KerODERegressor().fit(x, y, fidelity=1 * is_fine)

    assert coverage(estimator, NEW, smooth(NEW)) > 0.8


@pytest.mark.parametrize("n_runs", [1, 3, pytest.param(6, marks=pytest.mark.slow)])
def test_a_field_from_few_runs_has_wide_intervals(n_runs):
    t = np.linspace(0, 1, 60)
    x = np.random.default_rng(0).uniform(-1, 1, (n_runs + 50, 2))
    y = np.exp(-(2 + x[:, :1]) * t) * np.cos((6 + 2 * x[:, 1:]) * t)

    field = FieldRegressor(t).fit(x[:n_runs], y[:n_runs])

    assert field.predict(x, return_std=True)[1].min() > 0
    assert coverage(field, x[n_runs:], y[n_runs:]) > 0.8
