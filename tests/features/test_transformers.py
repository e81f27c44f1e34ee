"""What every transformer owes to scikit-learn and to its user."""

import pickle
import tracemalloc

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from kerode.features import DiffusionScattering, Scattering1D, Scattering2D

PATH = np.eye(256, k=1) + np.eye(256, k=-1)
SIGNALS, IMAGES = np.zeros((2, 64)), np.zeros((2, 8, 8))


@pytest.fixture(params=["signal", "image", "turned", "graph"])
def case(request):
    model, shape = {
        "signal": (Scattering1D(), (256,)),
        "image": (Scattering2D(n_octaves=2, n_angles=2), (16, 16)),
        "turned": (Scattering2D(n_octaves=2, rotation_invariant=True), (16, 16)),
        "graph": (DiffusionScattering(PATH, n_octaves=2), (256,)),
    }[request.param]
    return model, np.random.default_rng(0).normal(size=(300, *shape))  # Two batches.


# The checks choose their own widths, which a graph or an image shape would fix.
@parametrize_with_checks([Scattering1D()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_threads_batches_clones_and_pickles_agree(case):
    model, x = case
    expected = model.fit_transform(x)
    assert model._batch_rows < len(x)
    threaded = clone(model).set_params(n_jobs=2)
    np.testing.assert_array_equal(threaded.fit_transform(x), expected)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).transform(x), expected
    )
    # A lone row takes scalar rather than vector instructions, so it rounds otherwise.
    np.testing.assert_allclose(model.transform(x[-1:]), expected[-1:], atol=1e-14)


@pytest.mark.slow
@pytest.mark.parametrize(
    "config",
    [{"backend": "loky"}, {"backend": "multiprocessing"}, {"prefer": "processes"}],
    ids=str,
)
def test_every_backend_gives_the_same_features(case, config):
    model, x = case
    expected = model.fit_transform(x)
    with joblib.parallel_config(**config):
        features = model.set_params(n_jobs=2).transform(x)
    np.testing.assert_array_equal(features, expected)


def test_lower_orders_come_first(case):
    model, x = case
    table = model.set_output(transform="pandas").fit_transform(x[:3])
    assert table.columns.is_unique
    for order in (0, 1):
        lower = model.set_params(order=order).fit_transform(x[:3])
        assert list(lower) == [name for name in table if int(name[1]) <= order]
        np.testing.assert_array_equal(lower, table.iloc[:, : lower.shape[1]])


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_narrow_types_are_computed_in_float64(case, dtype):
    model, x = case
    x = x[:3] > 0
    expected = model.fit_transform(x.astype(float))
    np.testing.assert_array_equal(model.transform(x.astype(dtype)), expected)


def test_a_pipeline_recovers_the_level_of_noise(case):
    model, x = case
    level = np.random.default_rng(1).uniform(1, 5, 60)
    pipeline = make_pipeline(model, StandardScaler(), RidgeCV())
    # 256 samples fix a level to about 5%, which leaves R^2 near 0.98.
    assert cross_val_score(pipeline, (x[:60].T * level).T, level, cv=2).min() > 0.9


def test_scratch_memory_does_not_grow_with_the_rows():
    x = np.zeros((2000, 1024), dtype=np.float32)
    model = Scattering1D(n_octaves=2).fit(x)
    tracemalloc.start()
    model.transform(x)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nbytes  # One float64 copy of x would be twice this.


def test_defaults_give_a_short_vector():
    assert Scattering1D().fit_transform(np.zeros((1, 1024))).shape == (1, 1 + 8 + 28)
    assert Scattering2D().fit_transform(np.zeros((1, 32, 32))).shape == (1, 1 + 12 + 48)


def test_flattened_images_equal_stacked_ones():
    x = np.random.default_rng(2).normal(size=(3, 9, 14))
    flat = Scattering2D(shape=(9, 14)).fit_transform(x.reshape(3, -1))
    np.testing.assert_array_equal(flat, Scattering2D().fit_transform(x.tolist()))


def test_inputs_must_match_the_fit(case):
    model, x = case
    with pytest.raises(NotFittedError):
        model.transform(x)
    model.fit(x)
    with pytest.raises(ValueError, match="X has"):
        model.transform(x[..., :-1])
    with pytest.raises(ValueError, match="input_features"):
        model.get_feature_names_out(["a"])
    x[4, 2], x[7, 0] = np.nan, -np.inf
    with pytest.raises(ValueError, match="2 of 300 rows, first in row 4"):
        model.transform(x)


def test_a_failed_refit_leaves_no_stale_filters():
    model = Scattering1D(n_octaves=6).fit(SIGNALS)
    with pytest.raises(ValueError, match="n_octaves"):
        model.fit(SIGNALS[:, :10])
    with pytest.raises(NotFittedError):
        model.transform(SIGNALS[:, :10])


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (Scattering1D(order=3), SIGNALS, "order must be an integer from 0 to 2, got 3"),
        (Scattering1D(n_octaves=7), SIGNALS, "n_octaves .* from 1 to 6.*Pass None"),
        (Scattering1D(per_octave=1.5), SIGNALS, "per_octave must be an integer"),
        (Scattering1D(window=True), SIGNALS, "window must be an integer"),
        (Scattering1D(boundary="zero"), SIGNALS, "'reflect' or 'periodic'"),
        (Scattering1D(n_jobs=0), SIGNALS, "n_jobs .* Pass -1"),
        (Scattering1D(), SIGNALS[0], r"pass X\[None, :\]"),
        (Scattering1D(), IMAGES, "use Scattering2D"),
        (Scattering1D(), [[1, 2], [3]], "different sizes"),
        (Scattering2D(n_angles=1), IMAGES, "n_angles must be an integer of at least 2"),
        (Scattering2D(rotation_invariant=1), IMAGES, "must be True or False"),
        (Scattering2D(rotation_invariant=True, n_angles=3), IMAGES, "even n_angles"),
        (Scattering2D(rotation_invariant=True, window=4), IMAGES, "Pass window=None"),
        (Scattering2D(), SIGNALS, r"set shape=\(height, width\)"),
        (Scattering2D(), IMAGES[..., None], "colour channel"),
        (Scattering2D(shape=8), SIGNALS, r"shape must be \(height, width\)"),
        (Scattering2D(shape=(4, 16)), IMAGES, r"images of shape \(4, 16\)"),
        (DiffusionScattering(PATH, n_octaves=40), PATH, "n_octaves .* doubles"),
    ],
)
def test_errors_name_the_argument_and_the_remedy(model, x, message):
    with pytest.raises(ValueError, match=message):
        model.fit_transform(x)
