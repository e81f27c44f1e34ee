"""--noise, --target-transform and --interval."""

import io

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode import plots
from kerode.validation import folds

FIT = ["fit", "-o", "m.npz", "--no-cv"]
COMMANDS = pytest.mark.parametrize("command", [FIT, ["cv", "-j", 1, "--folds", 2]])
RUNS = ["t.csv", "-t", "rate", "--layers", 1]


@pytest.fixture(scope="module")
def rates():
    x = kerode.datasets.halton(120, 2)
    noise = np.random.default_rng(0).normal(size=120)
    return pd.DataFrame(x, columns=["a", "b"]).assign(rate=np.exp(9 * x[:, 0] + noise))


@pytest.fixture(scope="module")
def logarithmic(rates):
    estimator = kerode.KerODERegressor(target_transform="log", n_layers=1)
    return estimator.fit(rates[["a", "b"]], rates.rate)


@pytest.mark.parametrize(("noise", "transform"), [(0, "log"), (0.25, "none")])
def test_the_options_reach_the_saved_model(run, rates, noise, transform):
    rates[:30].to_csv("t.csv", index=False)
    assert run(*FIT, *RUNS, "--noise", noise, "--target-transform", transform).code == 0
    fitted = kerode.load("m.npz")
    assert fitted.noise_std_ == noise
    assert fitted.models_[0].log_output == (transform == "log")
    assert ("logarithm was fitted" in run("info", "m.npz").out) == (transform == "log")


@pytest.mark.parametrize("noise", ["-1", "nan", "inf", "some"])
def test_a_bad_noise_is_refused(run, noise):
    code, _, err = run(*FIT, *RUNS, "--noise", noise)
    assert (code, "auto, 0 or a std" in err) == (2, True)


@COMMANDS
def test_the_files_rows_are_named(run, rates, command):
    spoiled = rates.assign(rate=1 + rates.a)
    spoiled.loc[[3, 10], "rate"] = np.nan, -7
    spoiled.to_csv("t.csv", index=False)
    code, _, err = run(*command, *RUNS, "--target-transform", "log")
    assert (code, "'rate' is 0 or less in row 12," in err) == (1, True)
    spoiled.replace(-7, -9999).to_csv("t.csv", index=False)
    code, _, err = run(*command, *RUNS, "--target-transform", "log")
    assert (code, err.count("marks a failed run")) == (0, 1)
    assert "'rate' is -9999 or the like in row 12," in err


@pytest.mark.parametrize("flags", [[], ["--no-noise"]])
def test_predict_adds_the_interval(run, rates, logarithmic, flags):
    rates.to_csv("t.csv", index=False)
    kerode.save(logarithmic, "m.npz")
    out = run("predict", "m.npz", "t.csv", "--interval", 0.8, *flags).out
    found = pd.read_csv(io.StringIO(out))[["rate_low", "rate_high"]].to_numpy().T
    expected = logarithmic.predict_interval(rates[["a", "b"]], 0.8, not flags)
    np.testing.assert_allclose(found, expected, rtol=1e-6)
    assert "such as 0.9" in run("predict", "m.npz", "t.csv", "--interval", 90).err


def test_coverage_and_pictures_keep_a_log_target_positive(rates, logarithmic):
    assert folds.predicted(logarithmic, rates[["a", "b"]])[1].min() > 0
    first, second = plots.slices(logarithmic).axes
    assert first.get_yscale() == "log"
    assert first.get_ylim() == second.get_ylim()
    assert first.collections[0].get_paths()[0].vertices[:, 1].min() > 0


def test_the_warp_map_shows_the_runs(rates, logarithmic):
    (dots,) = plots.warp_map(logarithmic).axes[0].lines
    expected = np.sort(rates[["a", "b"]], axis=0)
    np.testing.assert_allclose(np.sort(dots.get_xydata(), axis=0), expected, atol=1e-9)
