"""FieldRegressor's interface: scikit-learn's rules, bad input and the saved form."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import kerode
from kerode import FieldRegressor
from kerode.errors import TooLarge


@pytest.mark.slow
@parametrize_with_checks([FieldRegressor()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("coordinates", "snapshots", "message"),
    [
        (np.zeros(7), np.ones((4, 9)), r"\(4, 9\).*\(7,\)"),
        (np.zeros((2, 9)), np.ones((4, 9)), r"\(4, 9\).*\(2, 9\).*coordinates\.T"),
        (np.zeros((9, 4)), np.ones((4, 9)), r"\(n_cells, 3\).*\(9, 4\)"),
        ([0, np.nan], np.ones((4, 2)), "coordinates has NaN.*row 1"),
        (["a", "b"], np.ones((4, 2)), "coordinates must be .* real numbers"),
        (None, np.ones((9, 4)), r"4 runs; got \(9, 4\).*snapshots\.T"),
        (None, np.ones((4, 3, 3)), "Flatten each grid"),
        (None, np.full((4, 2), np.nan), "only NaN"),
        (None, [[0, 0], [0, np.inf]] * 2, "infinity, first in run 1, cell 1"),
    ],
)
def test_bad_fields_are_named(coordinates, snapshots, message):
    with pytest.raises(ValueError, match=message):
        FieldRegressor(coordinates).fit(np.eye(4), snapshots)


@pytest.mark.slow
def test_bad_meshes_for_prediction_are_named(tube, fitted, modes_only):
    with pytest.raises(ValueError, match=r"\(5, 2\).*\(90, 1\)"):
        fitted.predict(tube.new, coordinates=np.zeros((5, 2)))
    with pytest.raises(ValueError, match="without coordinates"):
        modes_only.predict(tube.new, coordinates=tube.s)


def test_too_large_a_job_is_refused(tube, fitted, monkeypatch):
    monkeypatch.setenv("KERODE_MEMORY_GB", "0.00005")
    with pytest.raises(TooLarge, match="fewer runs"):
        fitted.predict(tube.new)
    with pytest.raises(TooLarge, match="fewer cells"):
        FieldRegressor().fit(tube.x, tube.y)


def test_two_values_in_one_place_draw_a_warning():
    with pytest.warns(UserWarning, match="cells 0 and 2"):
        FieldRegressor([0, 1, 0]).fit([[0], [1]], [[1, 2, 3], [2, 3, 4]])


@pytest.mark.parametrize("n_runs", [1, 2, 3, 8])
@pytest.mark.parametrize("n_cells", [1, 5])
def test_a_field_that_never_changes_is_returned(n_runs, n_cells):
    s = np.arange(float(n_cells))
    field = FieldRegressor(s).fit(np.arange(n_runs)[:, None], np.tile(s, (n_runs, 1)))
    mean, std = field.predict([[0.5]], True)
    np.testing.assert_allclose(mean, [s], atol=1e-12)
    assert ((std == 0) == (n_runs == 8)).all()  # A few runs do not show that it stays.


def test_a_failed_fit_leaves_the_last_one(tube):
    field = FieldRegressor().fit(tube.x, tube.y[:, :1])
    with pytest.raises(ValueError, match="snapshots"):
        field.fit(np.eye(3), tube.y)
    assert field.predict(tube.new).shape == (30, 1)


def test_the_score_skips_missing_cells(tube, modes_only):
    predicted, truth = modes_only.predict(tube.new), tube.truth.copy()
    truth[:, 40] = np.nan
    kept = (np.delete(each, 40, axis=1) for each in (truth, predicted))
    expected = r2_score(*kept, multioutput="variance_weighted")
    assert modes_only.score(tube.new, truth) == pytest.approx(expected)


def test_a_saved_field_answers_alike(tube, fitted, modes_only, tmp_path):
    for field in fitted, modes_only:
        kerode.save(field, tmp_path / "tube.npz")
        loaded = kerode.load(tmp_path / "tube.npz")
        assert loaded.held_out_errors_ == field.held_out_errors_
        for ask in "predict_interval", "predict_gradient":
            np.testing.assert_array_equal(
                getattr(loaded, ask)(tube.new), getattr(field, ask)(tube.new)
            )


def test_names_are_saved_and_checked(tube, tmp_path):
    x = pd.DataFrame(tube.x, columns=["mach", "t"])
    y = pd.DataFrame(tube.y[:, :2], columns=["p_0", "p_1"], dtype="Float64")
    y.iloc[0, 0] = pd.NA
    kerode.save(FieldRegressor().fit(x, y), tmp_path / "tube.npz")
    loaded = kerode.load(tmp_path / "tube.npz")
    assert loaded.target_names_ == ["p_0", "p_1"]
    with pytest.raises(ValueError, match="order"):
        loaded.predict(x[["t", "mach"]])


def test_a_file_of_format_2_keeps_its_answers():
    folder = Path(__file__).parents[1] / "files"
    field = kerode.load(folder / "v2-field.npz")
    expected = json.loads((folder / "v2-field.json").read_text())
    x, points = expected["x"], expected["coordinates"]
    mean, std = field.predict(x, return_std=True, coordinates=points)
    assert field.method_ == "flow + modes"
    # Instruction sets round differently, and a variance is a difference of large terms.
    np.testing.assert_allclose(mean, expected["mean"], rtol=1e-6)
    np.testing.assert_allclose(std, expected["std"], rtol=1e-3)
    gradient = field.predict_gradient(x, coordinates=points)
    np.testing.assert_allclose(gradient, expected["gradient"], rtol=1e-5)


@pytest.mark.parametrize("code", [-9999, 9.97e36])
def test_a_code_for_no_value_is_a_missing_cell(tube, code):
    snapshots = tube.y[:4, :5].copy()
    snapshots[0, 0], snapshots[2, 3:] = np.nan, code
    with pytest.warns(UserWarning, match="2 values are .* run 2, cell 3"):
        field = FieldRegressor().fit(tube.x[:4], snapshots)
    assert np.abs(field.predict(tube.x[:4])).max() < 10 * np.abs(tube.y).max()
