"""What the engineer knows: the noise, and that an output is positive."""

import numpy as np
import pytest
from scipy.stats import norm

import kerode
from kerode import KerODERegressor, datasets

X, NEW = datasets.halton(70, 2), np.random.default_rng(0).uniform(-1, 1, (1000, 2))


def rate(x):
    """Six decades, as a reaction's rate spans."""
    return np.exp(6 * x[:, 0] + np.sin(3 * x[:, 1]))


def noisy(y, std, seed=1):
    return y + std * np.random.default_rng(seed).normal(size=len(y))


def test_no_noise_means_passing_through_the_runs():
    y = noisy(np.sin(2 * X[:, 0]), 0.05)

    exact, free = (KerODERegressor(noise=n).fit(X, y) for n in (0, "auto"))

    assert exact.noise_std_ == 0
    assert np.abs(exact.predict(X) - y).max() < 1e-3 < np.std(free.predict(X) - y) / 10
    np.testing.assert_array_equal(*(exact.predict(NEW, True, n)[1] for n in (0, 1)))


@pytest.mark.parametrize("n_landmarks", ["auto", 40])
def test_a_stated_noise_is_kept_and_smoothed_away(n_landmarks, rmse):
    y = noisy(100 * np.sin(2 * X[:, 0]), 10)

    right, low = (
        KerODERegressor(noise=noise, n_landmarks=n_landmarks).fit(X, y)
        for noise in (10, 0.1)
    )

    assert (right.noise_std_, low.noise_std_) == (10, 0.1)
    assert 7 < rmse(right.predict(X), y) < 12
    assert rmse(low.predict(X), y) < 0.8 * rmse(right.predict(X), y)
    new, function = (right.predict(NEW, True, n)[1] for n in (True, False))
    np.testing.assert_allclose(new**2 - function**2, 100)


def test_reruns_that_differ_contradict_no_noise():
    with pytest.raises(ValueError, match=r"noise=0.*\[1.0\] have different"):
        KerODERegressor(noise=0).fit([[0], [1], [1], [2]], [0, 1, 2, 3])


@pytest.mark.parametrize("noise", ["auto", 0, 1e-3])
def test_a_logarithm_keeps_predictions_and_intervals_positive(noise):
    estimator = KerODERegressor(target_transform="log", noise=noise).fit(X, rate(X))
    queries = np.vstack([NEW, 30 * NEW])

    mean, (low, high) = estimator.predict(queries), estimator.predict_interval(queries)

    assert ((low > 0) & (low <= mean) & (mean <= high) & np.isfinite(high)).all()
    assert (high - mean > mean - low)[1000:].all()
    assert np.median(np.abs(mean[:1000] / rate(NEW) - 1)) < 0.01
    np.testing.assert_array_equal(estimator.models_[0].predict(queries), mean)


def test_a_logarithm_has_the_right_gradient_and_relative_noise():
    y = np.exp(noisy(np.log(rate(X)), 0.1))
    estimator = KerODERegressor(target_transform="log").fit(X, y)

    slopes = [
        (estimator.predict(NEW + h) - estimator.predict(NEW - h)) / 2e-4
        for h in 1e-4 * np.eye(2)
    ]
    low, high = estimator.predict_interval(NEW, 0.8)

    relative = (estimator.predict_gradient(NEW).T - slopes) / rate(NEW)
    assert np.abs(relative).max() < 1e-4
    runs = np.exp(noisy(np.log(rate(NEW)), 0.1, seed=2))
    assert 0.72 < np.mean((low < runs) & (runs < high)) < 0.92


def test_a_logarithm_refuses_targets_that_are_not_positive_by_row():
    y = rate(X)
    y[[4, 9]] = 0, -1

    with pytest.raises(ValueError, match=r"positive.*rows 4, 9"):
        KerODERegressor(target_transform="log").fit(X, y)
    KerODERegressor(target_transform="log", n_layers=1).fit(X, y, y > 0)


def test_the_automatic_transform_goes_by_the_error_in_the_users_units():
    near_zero = 1.001 + np.sin(4 * X[:, 0]) * np.cos(X[:, 1])  # Its logarithm has pits.

    estimator = KerODERegressor().fit(X, np.column_stack([rate(X), near_zero]))

    assert [t["target_transform"] for t in estimator.tuning_] == ["log", None]


@pytest.mark.parametrize("level", [0.5, 0.99])
def test_without_a_transform_an_interval_is_the_normal_one(fitted, level):
    mean, std = fitted.predict(NEW, return_std=True)

    np.testing.assert_allclose(
        fitted.predict_interval(NEW, level), norm.interval(level, mean, std), atol=1e-12
    )


@pytest.mark.parametrize("level", [0, 1, 90, "0.9"])
def test_a_level_is_a_probability(fitted, level):
    with pytest.raises(ValueError, match=r"level, a probability such as 0\.9"):
        fitted.predict_interval(NEW, level)


@pytest.mark.parametrize(
    "options", [{"noise": 0}, {"noise": 0.5, "target_transform": "log"}, {}], ids=str
)
def test_all_of_it_is_saved(options, tmp_path):
    y = np.column_stack([rate(X), 2 + np.floor(X[:, 0])])
    estimator = KerODERegressor(**options).fit(X, y)

    kerode.save(estimator, tmp_path / "m.npz")
    loaded = kerode.load(tmp_path / "m.npz")

    assert loaded.get_params() == estimator.get_params()
    np.testing.assert_array_equal(loaded.noise_std_, estimator.noise_std_)
    np.testing.assert_array_equal(
        *(e.predict_interval(NEW) for e in (loaded, estimator))
    )
