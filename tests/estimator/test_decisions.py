"""Each decision of the tuner, seen through the estimator."""

import numpy as np
import pytest

from kerode import KerODERegressor, datasets

FIXED = {"kernel": "gaussian", "length_scale": 0.4, "ridge": 0.01, "n_layers": 1}


def textbook_process(x, y, queries):
    """The mean, the variance for amplitude 1, and the likeliest amplitude of FIXED."""

    def k(a, b):
        return np.exp(-np.sum((a[:, None] - b) ** 2, axis=-1) / (2 * 0.4**2))

    inverse, cross = np.linalg.inv(k(x, x) + 0.01 * np.eye(len(x))), k(queries, x)
    level = (inverse @ y).sum() / inverse.sum()
    return (
        level + cross @ inverse @ (y - level),
        1 - np.sum(cross @ inverse * cross, axis=1),
        (y - level) @ inverse @ (y - level) / len(x),
    )


def test_one_layer_has_the_textbook_posterior(step):
    y = step.y + 0.1 * np.random.default_rng(0).normal(size=40)
    estimator = KerODERegressor(**FIXED).fit(step.x, y)
    expected, variance, amplitude = textbook_process(step.x, y, step.x_test)

    mean, std = estimator.predict(step.x_test, return_std=True, include_noise=False)
    noisy = estimator.predict(step.x_test, return_std=True)[1]

    np.testing.assert_allclose(mean, expected, atol=1e-9)
    widening = std**2 / (amplitude * variance)
    np.testing.assert_allclose(widening, widening[0], rtol=1e-8)
    assert 1 < widening[0] < 3  # Calibration only widens, and mildly on such data.
    np.testing.assert_allclose(
        noisy**2 - std**2, 0.01 * amplitude * widening[0], rtol=1e-8
    )


def test_error_bars_widen_until_they_hold_the_rows_left_out():
    """A rough patch, which the likeliest amplitude averages away."""
    x = datasets.halton(60, 2)
    y = np.sin(x[:, 0]) + (np.arange(60) % 7 == 0) * np.resize([1.0, -1.0], 60)
    misses = []
    for row in range(60):
        mean, variance, _ = textbook_process(
            np.delete(x, row, 0), np.delete(y, row), x[[row]]
        )
        misses.append(abs(mean[0] - y[row]) / np.sqrt(variance[0] + 0.01))

    amplitude = KerODERegressor(**FIXED).fit(x, y).noise_std_ ** 2 / 0.01

    def coverage(amplitude):
        return np.mean(misses < 1.645 * np.sqrt(amplitude))

    assert coverage(textbook_process(x, y, x)[2]) < 0.89 < coverage(amplitude)


def test_a_ridge_across_the_axes_is_met_by_a_rotation(rmse):
    x = datasets.halton(560, 3)
    y = np.sin(4 * x.sum(axis=1))

    process = KerODERegressor(n_layers=1).fit(x[:60], y[:60])

    assert rmse(process.predict(x[60:]), y[60:]) < 0.1  # 0.7 along the axes.


@pytest.mark.parametrize("seed", range(3))
def test_no_warp_is_made_of_noise(seed, rmse):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-1, 1, (540, 3))
    truth = np.sin(2 * x[:, 0]) + x[:, 1] * x[:, 2]
    y = truth + 0.2 * rng.normal(size=540)

    free, process = (
        rmse(KerODERegressor(n_layers=n).fit(x[:40], y[:40]).predict(x), truth)
        for n in ("auto", 1)
    )

    assert free < 1.1 * process


@pytest.mark.slow
def test_many_noiseless_rows_are_fitted_to_the_last_digits(rmse):
    x, y, x_test, y_test = datasets.load_front("wave", n_train=1100)

    estimator = KerODERegressor().fit(x, y)

    assert estimator.tuning_[0]["n_landmarks"] == 1100
    assert rmse(estimator.predict(x_test), y_test) < 1e-5


def test_a_front_across_many_axes_is_found_by_the_scouts_gradients(rmse):
    x, y, x_test, y_test = datasets.load_front("oblique5", n_train=100)

    assert rmse(KerODERegressor().fit(x, y).predict(x_test), y_test) < 3e-3


@pytest.mark.slow
def test_rows_beyond_the_searchs_sample_are_all_learnt(rmse):
    x, y, x_test, y_test = datasets.load_front("kink", n_train=600)

    estimator = KerODERegressor().fit(x, y)

    tuning, error = estimator.tuning_[0], rmse(estimator.predict(x_test), y_test)
    assert tuning["n_landmarks"] == 600
    assert tuning["n_layers"] > 1
    assert rmse(estimator.predict(x), y) < error / 3  # No row is a stranger.
    assert error < 1e-3
