"""What `fit` says of a model, and `info` repeats."""

import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import BaseEstimator

import kerode
from kerode.data.arrays import runs_of
from kerode.validation import Errors, assess, assessment

QUICK = ["-o", "m.npz", "--layers", 1]


def stored():
    return kerode.load("m.npz").assessment_


def test_fit_gives_the_errors_of_cv_and_info_repeats_them(run, table):
    code, _, err = run("fit", table, "-t", "drag", *QUICK)
    report = err[err.index("target ") : err.index("Saved")]
    assert code == 0
    assert run("info", "m.npz").out.endswith(report)
    (errors,) = stored().errors
    out = run("cv", table, "-t", "drag", "--layers", 1, "-j", 1).out
    rmse, _, largest, _, coverage = map(float, out.splitlines()[1].split()[2:7])
    found = errors.n_rows, errors.rmse, errors.max_error, errors.coverage
    assert found == pytest.approx((40, rmse, largest, coverage), rel=1e-2)


def test_noise_is_not_trusted(run):
    values = np.random.default_rng(0).normal(size=(30, 2))
    np.savetxt("t.csv", values, header="x drag")
    assert "explains under half" in run("fit", "t.csv", "-t", "drag", *QUICK).err


def test_narrow_intervals_are_told_from_chance():
    assert not list(Errors(10, 1, 2, 10, coverage=0.9).doubts())
    assert "too narrow" in next(Errors(100, 1, 2, 10, 0.85).doubts())


def test_the_effects_are_sobols_total_indices():
    x = kerode.datasets.halton(200, 3)
    y = np.column_stack([2 * x[:, 0] + x[:, 1], x[:, 0] * x[:, 2], np.ones(200)])
    fitted = kerode.KerODERegressor(n_layers=1).fit(x, y)
    expected = [[0.8, 0.2, 0], [1, 0, 1], [0, 0, 0]]
    # The sampling error of 2,000 pairs is about 0.04.
    np.testing.assert_allclose(
        assess(fitted, runs_of(x, y), cv=False).effects, expected, atol=0.1
    )


def test_a_crashed_run_is_left_out_for_its_target_only(run, runs):
    holed = runs.assign(lift=runs.mach * runs.alpha)
    holed.loc[:9, "drag"] = np.nan
    holed.to_csv("t.csv", index=False)
    assert run("fit", "t.csv", "-t", "drag,lift", *QUICK).code == 0
    assert [errors.n_rows for errors in stored().errors] == [30, 40]
    fitted, x = kerode.load("m.npz"), holed[["mach", "alpha"]]
    assert fitted.target_names_ == ["drag", "lift"]
    alone = kerode.KerODERegressor(n_layers=1).fit(x[10:], holed.drag[10:])
    np.testing.assert_allclose(fitted.predict(x)[:, 0], alone.predict(x), rtol=1e-4)
    out = run(
        "cv", "t.csv", "-t", "drag,lift", "--layers", 1, "-j", 1, "--folds", 2
    ).out
    assert len(re.findall(r"kerode +\d", out)) == 2


@pytest.mark.parametrize(
    ("options", "n_rows", "told"),
    [(["--no-cv"], 40, ""), (["--max-time", 1e-6], 40, "no time"), ([], 4, "5 rows")],
)
def test_without_folds_the_effects_remain(run, runs, options, n_rows, told):
    runs[:n_rows].to_csv("t.csv", index=False)
    code, _, err = run("fit", "t.csv", "-t", "drag", *QUICK, *options)
    assert (code, stored().errors) == (0, [None])
    assert told in err
    assert "What matters for drag: " in run("info", "m.npz").out


def test_the_model_is_saved_before_the_folds(run, table, monkeypatch):
    def interrupted(*_, **__):
        assert Path("m.npz").exists()
        raise KeyboardInterrupt

    monkeypatch.setattr(assessment, "held_out_errors", interrupted)
    assert run("fit", table, "-t", "drag", *QUICK).code == 130
    assert stored() is None


class Zero(BaseEstimator):
    fits = None

    def __init__(self, max_time=None, progress=False):
        self.max_time, self.progress = max_time, progress

    def fit(self, runs):
        self.fits.append(runs)
        return self

    def predict(self, x, return_std):
        return np.zeros((len(x), 1)), np.ones((len(x), 1))


@pytest.mark.parametrize(
    ("n", "n_fits", "n_rows"), [(100, 5, 100), (1000, 2, 400), (50_000, 1, 5000)]
)
def test_a_large_table_costs_one_more_fit(n, n_fits, n_rows, monkeypatch):
    x, fits = np.arange(float(n))[:, None], []
    monkeypatch.setattr(Zero, "fits", fits)
    (errors,) = assessment.held_out_errors(Zero(), runs_of(x, x), 0, math.inf, 1, False)
    assert (len(fits), errors.n_rows) == (n_fits, n_rows)


ERRORS = {"n_rows": 5, "rmse": 1, "max_error": 2, "spread": 3, "coverage": 1}


@pytest.mark.parametrize(
    "damaged",
    [
        {},
        {"effects": [[1]], "errors": [None]},
        {"effects": [[1, None]], "errors": [None]},
        {"effects": [[1, 0]], "errors": []},
        {"effects": [[1, 0]], "errors": [ERRORS | {"rmse": "low"}]},
        {"effects": [[1, 0]], "errors": [ERRORS | {"n_rows": -1}]},
    ],
)
def test_a_damaged_assessment_is_named(run, model, damaged):
    arrays = dict(np.load(model))
    manifest = json.loads(arrays.pop("manifest").tobytes())
    manifest["estimator"]["assessment"] = damaged
    text = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    np.savez("m.npz", manifest=text, **arrays)
    code, _, err = run("info", "m.npz")
    assert code == 1
    assert "m.npz: its assessment" in err


def test_an_assessment_of_format_2_is_repeated(run):
    code, out, _ = run("info", Path(__file__).parents[1] / "files" / "v2-assessed.npz")

    assert code == 0
    assert "What matters for drag: a 81%, alloy 22%." in out
    assert "'coarse', 'fine'" in out
    assert "1.839e-05" in out
