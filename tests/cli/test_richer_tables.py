"""Gradients, fidelities, categories and stated noise on the command line."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import KFold, cross_val_score

import kerode
from kerode.data.arrays import runs_of
from kerode.validation.folds import split_into_folds

QUICK = "-t", "drag", "--layers", 1, "--kernel", "gaussian"
FIT = "fit", "t.csv", *QUICK, "-o", "m.npz"
OFFSETS = {"none": 0.0, "=Ti": 1.0, "Al": -0.5}


@pytest.fixture
def rich():
    mach, alpha = kerode.datasets.halton(30, 2).T
    coat = np.random.default_rng(0).choice([*OFFSETS], 30)
    drag = np.sin(2 * mach) + alpha**2 + [OFFSETS[level] for level in coat]
    slopes = {"d_drag_d_alpha": 2 * alpha, "d_drag_d_mach": 2 * np.cos(2 * mach)}
    inputs = {"coat": coat, "mach": mach, "alpha": alpha}
    return pd.DataFrame(inputs | {"drag": drag} | slopes)


def read(frame, path, **given):
    frame.to_csv(path / "t.csv", index=False)
    notes = []
    runs = kerode.read_runs(path / "t.csv", "drag", notify=notes.append, **given)
    return runs, " ".join(notes)


def test_the_command_fits_what_python_fits_and_the_others_take_it(run, rich):
    rich.loc[3, "d_drag_d_mach"] = np.nan
    rich.to_csv("t.csv", index=False)
    rich, names = pd.read_csv("t.csv"), [*rich][:3]
    slopes = np.c_[np.full(30, np.nan), rich.d_drag_d_mach, rich.d_drag_d_alpha]
    expected = kerode.KerODERegressor(n_layers=1, kernel="gaussian")
    expected.fit(rich[names], rich.drag, gradients=slopes)

    code, _, err = run(*FIT, "--categorical", "coat", "--no-cv")
    out = run("predict", "m.npz", "t.csv", "--gradient", "-o", "p.csv")

    assert (code, out.code, "RESULTS" in err) == (0, 0, False)
    out = run("cv", "t.csv", *QUICK, "--categorical", "coat", "--folds", 2, "-j", 1).out
    assert float(out.split("kerode")[1].split()[0]) < 0.05  # Of a spread of 1.
    written = pd.read_csv("p.csv")
    np.testing.assert_allclose(written.drag_pred_2, expected.predict(rich[names]))
    assert not any("d_coat" in name for name in written)
    again = pd.read_csv(io.StringIO(run("predict", "m.npz", "p.csv").out))
    np.testing.assert_allclose(again.drag_pred, written.drag_pred_2)  # From '=Ti.
    assert "coat has the levels '=Ti', 'Al', 'none'" in run("info", "m.npz").out
    assert run("plot", "m.npz", "t.csv").code == 0
    rich.loc[4, "coat"] = "Cu"
    rich.to_csv("t.csv", index=False)
    assert (
        "row 6, column 'coat': the level 'Cu'" in run("predict", "m.npz", "t.csv").err
    )


@pytest.mark.parametrize(
    ("more", "given", "is_used"),
    [
        ({}, {}, True),
        ({}, {"ignore": ["d_*"]}, False),
        ({}, {"inputs": ["mach,alpha"]}, False),
        ({}, {"inputs": ["mach,alpha"], "gradients": True}, True),
        ({"drag_pred": 1.0}, {"ignore": ["drag_pred"]}, False),
        ({"d_lift_d_mach": 1.0}, {}, True),
    ],
)
def test_gradients_never_become_inputs(rich, tmp_path, more, given, is_used):
    runs, notes = read(rich.assign(**more), tmp_path, **given)

    assert runs.schema.names == ["coat"] * ("inputs" not in given) + ["mach", "alpha"]
    assert (runs.gradients is not None) == is_used == ("took gradients" in notes)


def test_numbers_as_levels_agree_however_they_are_spelled(run, rich):
    rich["coat"] = rich.coat.map({"none": "2", "=Ti": "10", "Al": "2,5"})
    rich.to_csv("t.csv", index=False, sep=";", decimal=",")
    run(*FIT, "--categorical", "coat", "--ignore", "d_*", "--no-cv")
    rich.assign(coat=["2.0", "2.50", "1e1"] * 10, mach=0, alpha=0).to_csv("q.csv")

    found = pd.read_csv(io.StringIO(run("predict", "m.npz", "q.csv").out)).drag_pred

    assert kerode.load("m.npz").categories_ == {0: [2, 2.5, 10]}
    np.testing.assert_allclose(found[:3], [0, -0.5, 1], atol=0.05)


@pytest.mark.slow
def test_only_the_highest_fidelity_is_tested_and_drawn(run, rich):
    mesh = np.where(rich.index < 10, "fine", "coarse")
    drag = np.sin(2 * rich.mach) + 1000 * (mesh == "coarse")
    pd.DataFrame({"mach": rich.mach, "mesh": mesh, "drag": drag}).to_csv("t.csv")
    option = "--fidelity", "mesh=coarse,fine"

    assert "give their order" in run(*FIT, "--fidelity", "mesh").err
    assert "mesh = fine, which has 10 of the 30" in run(*FIT, *option).err
    (errors,) = kerode.load("m.npz").assessment_.errors
    assert (errors.n_rows, errors.rmse < 0.02) == (10, True)
    out = run("cv", "t.csv", *QUICK, *option, "-j", 1).out
    assert float(out.split("kerode")[1].split()[0]) == pytest.approx(errors.rmse, 0.01)
    err = run("plot", "m.npz", "t.csv", "--kind", "parity").err
    assert "took the 10 rows with mesh = fine" in err


def test_folds_hide_a_coarse_twin_and_spare_a_lone_level():
    x = np.c_[np.tile(np.arange(8.0), 2), np.tile(np.arange(8) == 7, 2)]
    fidelity = pd.Series(pd.Categorical(np.repeat([0, 1], 8), ordered=True))

    x_named = pd.DataFrame(x).astype({1: "category"})
    folds = split_into_folds(runs_of(x_named, x[:, 0], fidelity=fidelity), 4, 0)

    assert sorted(np.concatenate([test for _, test in folds])) == [*range(8, 15)]
    assert not any(np.isin(test - 8, train).any() for train, test in folds)


def test_stated_noise_goes_with_its_rows(run, rich):
    stds = np.where(rich.index % 3, 0.001, 3.0)
    drag = np.sin(2 * rich.mach) + stds * np.random.default_rng(0).normal(size=30)
    lone = np.where(rich.index == 5, "b", "a")
    frame = pd.DataFrame({"mach": rich.mach, "kind": lone, "s": stds, "drag": drag})
    frame.assign(drag=drag.where(rich.index != 2)).to_csv("t.csv", index=False)
    options = "--noise-column", "s", "--categorical", "kind"

    assert run(*FIT, *options, "--no-cv").code == 0

    found = pd.read_csv(io.StringIO(run("predict", "m.npz", "t.csv").out)).drag_pred
    assert np.median(np.abs(found - np.sin(2 * rich.mach))) < 0.01
    assert "noise varies" in run("info", "m.npz").out
    code, out, err = run("cv", "t.csv", *QUICK, *options, "--folds", 2, "-j", 1)
    assert (code, "has their level: row 7." in err, " - " in out) == (0, True, False)
    assert run(*FIT, "--noise", "varying", "--inputs", "mach", "--no-cv").code == 0
    assert kerode.load("m.npz").noise == "varying"


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            {"noise_column": ["mach"], "ignore": "coat"},
            r"rows 3, .* column 'mach': needs a std",
        ),
        ({"noise_column": ["mach,d_drag_d_mach"], "ignore": "coat"}, "names 2 columns"),
        ({"categorical": ["coat"]}, "row 4, column 'coat': it is empty"),
        ({"categorical": ["drag"]}, "--target and --categorical"),
        ({"fidelity": "coat=Al,none"}, "column 'coat': it is empty"),
        ({"gradients": True, "ignore": ["d_*"]}, "finds no column"),
    ],
)
def test_what_cannot_be_used_is_refused(rich, tmp_path, given, message):
    rich.loc[2, "coat"] = ""
    with pytest.raises(ValueError, match=message):
        read(rich, tmp_path, **given)


def test_scikit_learn_cuts_gradients_and_levels_with_the_rows(rich):
    x, estimator = rich.iloc[:, :3], kerode.KerODERegressor(n_layers=1)
    slopes = {"gradients": rich.reindex(columns=[f"d_drag_d_{name}" for name in x])}
    options = {"cv": KFold(2), "scoring": "neg_root_mean_squared_error"}

    alone = cross_val_score(estimator, x, rich.drag, **options)
    both = cross_val_score(estimator, x, rich.drag, params=slopes, **options)
    with config_context(enable_metadata_routing=True):
        asking = estimator.set_fit_request(gradients=True)
        routed = cross_val_score(asking, x, rich.drag, params=slopes, **options)

    assert -both.mean() < -alone.mean() / 3
    np.testing.assert_array_equal(routed, both)


def test_chance_in_the_loud_rows_does_not_widen_the_quiet_ones():
    x = np.linspace(-1, 1, 100)[:, None]
    stds = np.where(x[:, 0] < 0, 0.01, 1.0)
    y = x[:, 0] + 1.05 * stds * (-1) ** np.arange(100)

    estimator = kerode.KerODERegressor(noise=stds, n_layers=1).fit(x, y)

    assert estimator.predict([[-0.5]], return_std=True)[1] < 0.011
