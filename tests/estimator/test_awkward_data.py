"""Data that trips similar libraries."""

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel

from kerode import KerODERegressor, datasets
from kerode.kernels import Linear


def test_every_row_twice_changes_nothing(fitted, step):
    twice = KerODERegressor().fit(np.tile(step.x, (2, 1)), np.tile(step.y, 2))

    np.testing.assert_array_equal(
        twice.predict(step.x_test), fitted.predict(step.x_test)
    )


def test_shifted_replicates_give_their_mean_and_their_noise(step, rmse):
    estimator = KerODERegressor().fit(
        np.tile(step.x, (2, 1)), np.r_[step.y, step.y + 0.1]
    )

    assert rmse(estimator.predict(step.x), step.y + 0.05) < 0.02
    assert 0.04 < estimator.noise_std_ < 0.08


def test_pasted_noisy_rows_do_not_hide_the_noise(rmse):
    x, y, x_test, _ = datasets.load_front("wave_noisy", n_train=120)
    rows = np.r_[np.arange(120), np.arange(12)]

    clean, pasted = KerODERegressor().fit(x, y), KerODERegressor().fit(x[rows], y[rows])

    assert pasted.noise_std_ == pytest.approx(clean.noise_std_, rel=0.25)
    assert rmse(pasted.predict(x_test), clean.predict(x_test)) < 0.05  # The noise.


def test_far_from_the_data_it_doubts_as_much_as_a_process(fitted, step):
    kernel = ConstantKernel() * RBF([1.0, 1.0], (1e-2, 1e2)) + WhiteKernel(1e-4)
    with pytest.warns(UserWarning, match="bound"):
        process = GaussianProcessRegressor(kernel, normalize_y=True).fit(step.x, step.y)
    far = np.array([[0.0, 30.0], [1e3, -1e3], [1e300, 1e300]])

    mean, std = fitted.predict(far, return_std=True)

    assert np.isfinite(mean).all()
    assert (std >= process.predict(far[:2], return_std=True)[1].max()).all()


def test_a_huge_length_scale_without_ridge_recovers(step):
    estimator = KerODERegressor(length_scale=1e6, ridge=1e-300).fit(step.x, step.y)

    assert np.isfinite(estimator.predict(step.x_test, return_std=True)).all()


def test_a_vanishing_ridge_leaves_error_bars_of_the_outputs_size(step):
    estimator = KerODERegressor(ridge=1e-300, n_layers=1)

    _, std = estimator.fit(step.x, step.y).predict(step.x_test, return_std=True)

    assert np.median(std) < step.y.std()


def test_a_linear_kernel_has_error_bars_at_its_origin(step):
    estimator = KerODERegressor(kernel=Linear(), length_scale=1.0, n_layers=2)
    origin = np.median(step.x, axis=0, keepdims=True)

    _, std = estimator.fit(step.x, step.y).predict(origin, return_std=True)

    assert np.isfinite(std).all()


@pytest.mark.parametrize("n", [1, 2, 40])
@pytest.mark.parametrize("value", [0.0, 0.1, -3e12])
def test_a_constant_is_predicted(step, n, value):
    estimator = KerODERegressor().fit(step.x[:n], np.full(n, value))

    mean, std = estimator.predict(step.x_test, return_std=True)

    assert (mean == value).all()
    assert ((std == 0) == (n == 40)).all()  # One or two runs do not show a constant.
    assert (estimator.predict_gradient(step.x_test) == 0).all()


def test_one_constant_output_leaves_the_other_alone(fitted, step):
    both = KerODERegressor().fit(step.x, np.column_stack([step.y, np.full(40, 7.0)]))

    np.testing.assert_array_equal(
        both.predict(step.x_test).T, [fitted.predict(step.x_test), np.full(200, 7.0)]
    )


def test_replicates_of_one_input_give_their_mean():
    estimator = KerODERegressor().fit(np.ones((4, 2)), [1.0, 2.0, 3.0, 4.0])

    assert estimator.predict([[1.0, 1.0]]) == pytest.approx(2.5)
    assert estimator.noise_std_ == pytest.approx(np.std([1, 2, 3, 4], ddof=1))


def test_a_column_constant_up_to_rounding_is_ignored(step, rmse):
    nearly = 0.3 + 5.6e-17 * (np.arange(40) % 3)
    estimator = KerODERegressor().fit(np.column_stack([step.x, nearly]), step.y)

    same, off = (
        estimator.predict(np.column_stack([step.x_test, np.full(200, v)]))
        for v in (0.3, 0.31)
    )

    np.testing.assert_array_equal(same, off)
    assert rmse(same, step.y_test) < 1e-3
    x = np.column_stack([step.x_test, np.full(200, 0.31)])
    np.testing.assert_allclose(
        estimator.inverse_transform(estimator.transform(x)), x, atol=1e-6
    )


@pytest.mark.parametrize(
    ("x_shift", "x_scale", "y_shift", "y_scale"),
    [(0, 1, 1e6, 1), (1e6, 1, 0, 1), (0, [1e5, 1e-4], 0, 1), (0, 1e150, 0, 1e-150)],
)
def test_units_do_not_change_the_error(
    fitted, step, rmse, x_shift, x_scale, y_shift, y_scale
):
    estimator = KerODERegressor().fit(
        step.x * x_scale + x_shift, step.y * y_scale + y_shift
    )

    mean = (estimator.predict(step.x_test * x_scale + x_shift) - y_shift) / y_scale

    # Rounding can tip the search towards a neighbouring candidate.
    assert rmse(mean, step.y_test) < 3 * rmse(fitted.predict(step.x_test), step.y_test)


@pytest.mark.parametrize(("ridge", "tilt"), [("auto", 0.0), (1e-6, 0.3)])
def test_gradients_match_central_differences_in_the_users_units(step, ridge, tilt):
    scale, y = np.array([1e4, 1e-3]) / 2, step.y + tilt * step.x[:, 0]
    estimator = KerODERegressor(ridge=ridge).fit((step.x + 1) * scale, y)
    x = (step.x_test + 1) * scale

    differences = [
        (
            8 * (estimator.predict(x + h) - estimator.predict(x - h))
            - (estimator.predict(x + 2 * h) - estimator.predict(x - 2 * h))
        )
        / 12e-3
        for h in 1e-3 * np.diag(scale)
    ]

    gradient = estimator.predict_gradient(x) * scale
    np.testing.assert_allclose(
        gradient, np.transpose(differences), atol=1e-6 * abs(gradient).max()
    )


def test_a_long_tailed_input_is_bent(rmse):
    x = np.random.default_rng(0).lognormal(sigma=1.5, size=(260, 2))
    y = np.sin(2 * np.log1p(x[:, 0])) + np.log1p(x[:, 1])

    tuned, plain = (
        KerODERegressor(length_scale=s).fit(x[:60], y[:60])
        for s in ("auto", x.std(axis=0))
    )

    assert tuned.tuning_[0]["input_map"].bend.any()
    assert rmse(tuned.predict(x[60:]), y[60:]) < rmse(plain.predict(x[60:]), y[60:]) / 2
    np.testing.assert_allclose(
        tuned.inverse_transform(tuned.transform(x)), x, atol=1e-6
    )


def test_weights_shift_the_fit_towards_heavy_rows(step):
    x, y = np.tile(step.x, (2, 1)), np.r_[step.y, step.y + 0.2]

    estimator = KerODERegressor().fit(x, y, sample_weight=np.repeat([3.0, 1.0], 40))

    assert np.mean(estimator.predict(step.x) - step.y) == pytest.approx(0.05, abs=0.01)


def test_one_enormous_weight_does_not_crush_the_other_rows(step):
    weights = np.r_[1e12, np.ones(39)]

    estimator = KerODERegressor().fit(step.x, step.y, sample_weight=weights)

    assert estimator.score(step.x_test, step.y_test) > 0.999
