"""Covariances, samples and the std's gradient, for every kind of predictor."""

from pathlib import Path

import numpy as np
import pytest

import kerode
from kerode import datasets
from kerode.errors import TooLarge

FILES = Path(__file__).parent.parent / "files"
X = datasets.halton(60, 2)
Y = np.tanh(6 * (X[:, 1] - X[:, 0] ** 2)) + np.random.default_rng(0).normal(0, 0.02, 60)
INSIDE = np.random.default_rng(1).random((15, 2))
QUERIES = np.vstack([INSIDE, 3 * INSIDE - 1])  # Outside, the floors on the std act.
WARP = {"n_layers": 5, "ridge": 1e-3, "readout_scale": 0.5, "length_scale": 0.5}
OPTIONS = {
    "warp": {"kernel": "gaussian"},
    "landmarks": {"kernel": "matern52", "n_landmarks": 25},
    "two terms": {"kernel": kerode.Gaussian(0.5) + 0.3 * kerode.Matern52(2.0)},
    "known noise": {"noise": 0.001},
    "log": {"target_transform": "log"},
    "log, known noise": {"target_transform": "log", "noise": 0.05},
}


def fit(y=Y + 1.2, **options):
    options = {"target_transform": None} | WARP | options
    return kerode.KerODERegressor(**options).fit(X, y)


@pytest.fixture(scope="module", params=[*OPTIONS, "format 1"])
def model(request):
    if request.param == "format 1":
        return kerode.load(FILES / "v1-floor-on-landmarks.npz")
    return fit(**OPTIONS[request.param])


@pytest.mark.parametrize("include_noise", [False, True])
def test_covariance_is_one_and_has_the_std(model, include_noise):
    mean, std = model.predict(QUERIES, True, include_noise)
    same, cov = model.predict(QUERIES, include_noise=include_noise, return_cov=True)
    assert np.array_equal(mean, same)
    for s, c in zip(std.reshape(30, -1).T, cov.reshape(30, 30, -1).T, strict=True):
        np.testing.assert_allclose(c.diagonal(), s**2, rtol=1e-12)
        assert np.array_equal(c, c.T)
        assert np.linalg.eigvalsh(c / np.outer(s, s))[0] > -1e-10


def test_a_predictors_blocks_need_no_repair(model):
    predictor = model.outputs_[0].predictor
    whole = predictor.joint_covariance(QUERIES, include_noise=False)
    block = predictor.covariance(QUERIES[10:], QUERIES[:20].copy())
    np.testing.assert_allclose(block, whole[10:, :20], rtol=1e-6, atol=1e-10)


@pytest.mark.parametrize("n_landmarks", [60, 25])
def test_covariance_matches_dense_algebra(n_landmarks):
    predictor = fit(n_landmarks=n_landmarks).outputs_[0].predictor
    while hasattr(predictor, "inner"):
        predictor = predictor.inner
    posterior, theta = predictor.posterior, predictor.model.tangent_kernel
    z, noise = posterior.points, posterior.penalty * predictor.model.output_scale**2
    # The rows see the function only through the kernels on z.
    lift = np.linalg.solve(theta(z), theta(z, X))
    cross, rows = theta(INSIDE, z) @ lift, theta(X, z) @ lift + noise * np.eye(60)
    expected = theta(INSIDE) - cross @ np.linalg.solve(rows, cross.T)
    found = predictor.covariance(INSIDE, INSIDE) / posterior.amplitude
    np.testing.assert_allclose(found, expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize("include_noise", [False, True])
def test_std_gradient_matches_differences(model, include_noise):
    def std(x):
        return model.predict(x, True, include_noise)[1]

    steps = 1e-5 * np.eye(2)
    expected = np.stack([std(QUERIES + h) - std(QUERIES - h) for h in steps], -1) / 2e-5
    found = model.predict_std_gradient(QUERIES, include_noise)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("include_noise", [False, True])
def test_samples_have_the_covariance(model, include_noise):
    mean, std = model.predict(INSIDE, True, include_noise)
    _, cov = model.predict(INSIDE, include_noise=include_noise, return_cov=True)
    draws = model.sample_y(INSIDE, 20_000, include_noise=include_noise)
    assert draws.shape == (*mean.shape, 20_000)
    draws, mean = draws.reshape(15, -1, 20_000)[:, 0], mean.reshape(15, -1)[:, :1]
    s = std.reshape(15, -1)[:, :1]
    is_log = model.models_[0].log_output
    scores = (mean * np.log(draws / mean) if is_log else draws - mean) / s
    # Five standard errors.
    assert np.abs(scores.mean(axis=1)).max() < 0.035
    expected = cov.reshape(15, 15, -1)[..., 0] / np.outer(s, s)
    np.testing.assert_allclose(np.cov(scores), expected, atol=0.05)


def test_samples_of_a_logarithm_are_positive_and_seeded():
    model = fit(target_transform="log", noise=0.5)
    draws = model.sample_y(QUERIES, 500, random_state=3)
    assert draws.min() > 0
    assert np.array_equal(draws, model.sample_y(QUERIES, 500, random_state=3))
    assert not np.array_equal(draws, model.sample_y(QUERIES, 500, random_state=4))


def test_a_posterior_at_the_limit_of_rounding_is_still_semidefinite():
    model = kerode.KerODERegressor(n_layers=1).fit(X, np.sin(X.sum(axis=1)))
    x = datasets.halton(300, 2)
    _, cov = model.predict(x, include_noise=False, return_cov=True)
    assert np.linalg.eigvalsh(cov)[0] > -1e-10 * cov.max()
    np.testing.assert_allclose(cov.diagonal(), model.predict(x, True, False)[1] ** 2)


def test_outputs_take_scikit_learns_axes_and_any_unit():
    model = fit(np.column_stack([Y, 1e-200 * Y, np.ones(60)]))
    assert model.predict(INSIDE, return_cov=True)[1].shape == (15, 15, 3)
    assert np.isfinite(model.predict_std_gradient(INSIDE)).all()
    draws = model.sample_y(INSIDE, 2000, include_noise=False)
    ratios = (1e200 * draws[:, 1]).std(axis=1) / draws[:, 0].std(axis=1)
    np.testing.assert_allclose(ratios, 1, atol=0.1)
    np.testing.assert_allclose(draws[:, 2], 1)


def test_bad_requests_are_refused(fitted):
    with pytest.raises(ValueError, match="not both"):
        fitted.predict(INSIDE, return_std=True, return_cov=True)
    with pytest.raises(ValueError, match="n_samples"):
        fitted.sample_y(INSIDE, 0)
    with pytest.raises(TooLarge, match="at most 10,000 rows"):
        fitted.predict(np.zeros((10_001, 2)), return_cov=True)
    with pytest.raises(TooLarge, match="Draw fewer"):
        fitted.sample_y(INSIDE, 10**12)


@pytest.mark.parametrize("n_landmarks", [40, "auto"])
def test_one_rows_covariance_with_many_is_a_row_of_the_whole(n_landmarks):
    predictor = fit(n_landmarks=n_landmarks).outputs_[0].predictor
    many = np.vstack([QUERIES, X + 0.01])
    whole = predictor.covariance(many, many)
    np.testing.assert_allclose(
        predictor.covariance(many[:1], many)[0], whole[0], atol=1e-6 * whole[0, 0]
    )
