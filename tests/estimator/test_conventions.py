"""scikit-learn's contract, and the rules for shapes and input types."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from core_cases import KERNELS
from kerode import KerODERegressor


@pytest.mark.slow
@parametrize_with_checks([KerODERegressor()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.slow
def test_pipeline_search_and_parallel_cross_validation(step):
    pipeline = make_pipeline(StandardScaler(), KerODERegressor())
    search = GridSearchCV(pipeline, {"keroderegressor__ridge": [10.0, "auto"]}, cv=2)

    search.fit(step.x, step.y)

    assert search.best_params_ == {"keroderegressor__ridge": "auto"}
    assert cross_val_score(clone(pipeline), step.x, step.y, cv=2, n_jobs=2).min() > 0.99


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))]
)
def test_copies_predict_the_same_bits(fitted, step, duplicate):
    expected = fitted.predict(step.x_test, return_std=True)

    np.testing.assert_array_equal(
        duplicate(fitted).predict(step.x_test, return_std=True), expected
    )


@pytest.mark.parametrize("outputs", [(), (1,), (3,)])
@pytest.mark.parametrize("n", [1, 5])
def test_shapes_follow_y(step, outputs, n):
    y = np.multiply.outer(step.y, np.ones(outputs))
    estimator = KerODERegressor(n_layers=1).fit(step.x, y)

    mean, std = estimator.predict(step.x_test[:n], return_std=True)

    assert mean.shape == std.shape == (n, *outputs)
    assert estimator.predict_gradient(step.x_test[:n]).shape == (n, *outputs, 2)
    assert estimator.transform(step.x_test[:n]).shape == (n, 3 * np.prod(outputs))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "convert",
    [
        np.float32,
        np.int64,
        np.ndarray.tolist,
        pd.DataFrame,
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=0)[::2],
        read_only,
    ],
    ids=["float32", "int", "list", "frame", "fortran", "strided", "read-only"],
)
def test_any_container_gives_the_same_bits_and_is_left_alone(step, convert):
    x, y = np.round(1000 * step.x[:15]), np.round(1000 * step.y[:15, None])
    given_x, given_y = convert(x), convert(y)

    ours = KerODERegressor().fit(given_x, given_y).predict(given_x)

    np.testing.assert_array_equal(ours, KerODERegressor().fit(x, y).predict(x))
    np.testing.assert_array_equal(given_x, np.round(1000 * step.x[:15]))
    np.testing.assert_array_equal(given_y, np.round(1000 * step.y[:15, None]))


def test_dates_are_refused_by_column(step):
    dates = pd.date_range("2026-01-01", periods=40)

    with pytest.raises(ValueError, match=r"dates.*\['day'\]"):
        KerODERegressor().fit(pd.DataFrame({"x": step.y, "day": dates}), step.y)
    with pytest.raises(ValueError, match="dates"):
        KerODERegressor().fit(dates.to_numpy()[:, None], step.y)


@pytest.mark.parametrize("how", ["masked x", "masked y", "NaN of weight 0"])
@pytest.mark.parametrize("junk", [np.nan, -9999.0])
def test_rows_that_do_not_count_are_never_trained_on(step, how, junk):
    x, y, weights, bad = step.x.copy(), step.y.copy(), None, np.arange(40) % 8 == 3
    y[bad] = junk
    if how == "masked x":
        x[bad, 1] = junk
        x = np.ma.array(x, mask=np.outer(bad, [False, True]))
    elif how == "masked y":
        y = np.ma.array(y, mask=bad)
    else:
        weights = ~bad

    ours = KerODERegressor(n_layers=1).fit(x, y, weights)

    clean = KerODERegressor(n_layers=1).fit(step.x[~bad], step.y[~bad])
    np.testing.assert_array_equal(ours.predict(step.x), clean.predict(step.x))
    np.testing.assert_array_equal(ours.data_min_, clean.data_min_)


def test_a_masked_target_is_left_out_of_its_own_output_only(step):
    y = np.ma.column_stack([step.y, step.y])
    y[:9, 0] = np.ma.masked

    both = KerODERegressor(n_layers=1).fit(step.x, y)

    assert [tuning["n_landmarks"] for tuning in both.tuning_] == [31, 40]
    with pytest.raises(ValueError, match="X is masked in row 0"):
        both.predict(y)
    failed = KerODERegressor(n_layers=1).fit(step.x, y.filled(np.nan))
    np.testing.assert_array_equal(failed.predict(step.x), both.predict(step.x))
    with pytest.raises(ValueError, match="'y1' has no value in any row"):
        both.fit(step.x[:9], y[:9])


@pytest.mark.parametrize("kernel", ["linear", "polynomial", "matern52", "sum"])
def test_a_documented_kernel_works(step, kernel):
    y = step.x @ [1.0, 2.0]
    estimator = KerODERegressor(kernel=KERNELS[kernel](2)).fit(step.x, y)

    assert estimator.score(step.x_test, step.x_test @ [1.0, 2.0]) > 0.999


@pytest.mark.parametrize(
    ("kernel", "d", "reason"),
    [
        ("christoffel-darboux", 2, "adds a coordinate"),
        ("christoffel-darboux", 3, "rescales the inputs"),
        ("nugget", 2, "nugget"),
        ("matrix", 2, "matrices"),
    ],
)
def test_any_other_kernel_is_refused_with_the_reason(step, kernel, d, reason):
    with pytest.raises(ValueError, match=reason):
        KerODERegressor(kernel=KERNELS[kernel](d)).fit(step.x, step.y)


def test_too_many_columns_are_refused_with_the_remedy():
    with pytest.raises(ValueError, match=r"501 columns.*PCA"):
        KerODERegressor().fit(np.eye(501), np.arange(501))


def test_column_names_are_kept_and_checked(step):
    table = pd.DataFrame(step.x, columns=["mach", "alpha"])
    estimator = KerODERegressor(n_layers=1).fit(table, pd.Series(step.y, name="drag"))

    assert (list(estimator.feature_names_in_), estimator.target_names_) == (
        ["mach", "alpha"],
        ["drag"],
    )
    with pytest.raises(ValueError, match="same order"):
        estimator.predict(table[["alpha", "mach"]])


def test_nan_is_refused_with_its_place_and_the_last_fit_survives(fitted, step):
    estimator, bad = copy.deepcopy(fitted), np.ones((40, 3))
    bad[7, 1] = np.nan

    with pytest.raises(ValueError, match="row 7, column 1"):
        estimator.fit(bad, step.y)

    np.testing.assert_array_equal(estimator.predict(step.x), fitted.predict(step.x))


@pytest.mark.parametrize(
    "option",
    [
        {"noise": -1},
        {"noise": "none"},
        {"target_transform": "sqrt"},
        {"kernel": "rbf"},
        {"length_scale": [1, 2, 3]},
        {"length_scale": 0},
        {"input_map": 1},
        {"ridge": -1},
        {"readout_scale": "big"},
        {"n_layers": 0},
        {"n_landmarks": 1.5},
        {"solver": "adam"},
        {"max_iter": 0},
        {"max_time": -1},
        {"random_state": -1},
        {"warm_start": "no"},
        {"progress": "no"},
    ],
    ids=str,
)
def test_an_impossible_option_is_named(step, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        KerODERegressor(**option).fit(step.x, step.y)
