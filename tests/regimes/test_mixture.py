"""What a split model answers, against finite differences and against its own draws."""

import pickle

import numpy as np
import pytest

import kerode
from kerode import analysis, plots


@pytest.fixture(scope="module")
def across(shock):
    """Points on a line through the boundary."""
    return np.column_stack([np.full(25, 0.45), np.linspace(0.25, 0.5, 25)])


def differences(function, x, h=1e-5):
    steps = h * np.eye(x.shape[1])
    return np.stack([(function(x + s) - function(x - s)) / (2 * h) for s in steps], -1)


def assert_near(found, expected, share):
    np.testing.assert_allclose(found, expected, atol=share * np.abs(expected).max())


def test_the_gradients_of_the_mean_and_the_std(split, across):
    def std(x):
        return split.predict(x, return_std=True)[1]

    assert_near(
        split.predict_gradient(across), differences(split.predict, across), 1e-3
    )
    assert_near(split.predict_std_gradient(across), differences(std, across), 1e-3)


def test_draws_jump_and_have_the_stated_moments(split, across):
    mean, std = split.predict(across, return_std=True)
    covariance = split.predict(across, return_cov=True)[1]

    draws = split.sample_y(across, 20_000)

    assert std.max() > 1
    assert not ((draws > 1) & (draws < 2.5)).any()  # Between the sheets.
    assert_near(draws.mean(axis=1), mean, 0.02)
    assert_near(draws.std(axis=1), std, 0.05)
    np.testing.assert_allclose(covariance.diagonal(), std**2, rtol=1e-6)
    assert np.linalg.eigvalsh(covariance)[0] > -1e-9
    # Between points, the covariance is a closed form near the mixture's.
    assert_near(covariance, np.cov(draws), 0.2)


def test_intervals_are_the_quantiles_of_the_draws(split, across):
    low, high = split.predict_interval(across, 0.8)

    draws, mean = split.sample_y(across, 20_000), split.predict(across)

    assert (high - low).max() > 2
    assert ((low <= mean) & (mean <= high)).all()
    for beyond, is_free in (low > draws.T, low < mean), (high < draws.T, high > mean):
        np.testing.assert_allclose(beyond.mean(axis=0)[is_free], 0.1, atol=0.015)


def test_intervals_hold_beside_the_boundary(split, shock):
    x = shock.new[np.abs(shock.distance(shock.new)) < 0.03]

    low, high = split.predict_interval(x, 0.9)

    assert np.mean((low <= shock.y(x)) & (shock.y(x) <= high)) > 0.8


def test_the_model_predicts_and_its_warp_inverts(split, shock):
    (model,), x = split.models_, shock.new[:200]

    z = split.transform(x)

    np.testing.assert_array_equal(model.predict(x), split.predict(x))
    np.testing.assert_allclose(split.inverse_transform(z), x, atol=1e-5)
    assert split.min_determinant_ > 0
    with pytest.raises(ValueError, match="a flow for each regime"):
        model.cut(0)


def test_it_is_saved_whole(split, across, tmp_path):
    kerode.save(split, tmp_path / "shock.npz")

    for loaded in (
        kerode.load(tmp_path / "shock.npz"),
        pickle.loads(pickle.dumps(split)),
    ):
        np.testing.assert_array_equal(
            loaded.predict(across, return_std=True),
            split.predict(across, return_std=True),
        )
        assert loaded.tuning_ == split.tuning_
    with pytest.raises(TypeError, match="Save its estimator"):
        kerode.save(split.models_[0], tmp_path / "bare.npz")


@pytest.mark.slow
def test_the_chance_of_being_past_the_jump(split):
    inputs = {"x1": (0.02, 0.98), "x2": (0.02, 0.98)}
    truth = (0.68 - 0.4 * (0.98**3 - 0.02**3) / 3 / 0.96) / 0.96

    found = analysis.exceedance(split, 1.5, inputs)

    # The interval is that of the boundary's place, which 64 runs give to a few percent.
    assert 0.01 < found.high - found.low < 0.1
    assert abs(found.probability - truth) < found.high - found.low


def test_the_picture_shows_the_regimes(split, shock):
    figure = plots.overview(split, shock.x, shock.y(shock.x))

    assert any("2 regimes" in axes.get_title() for axes in figure.get_axes())
