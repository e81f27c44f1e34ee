"""Targets of text and booleans, named regimes and failed regions, from a table."""

import io

import numpy as np
import pandas as pd
import pytest

import kerode

X = kerode.datasets.halton(60, 2)
TABLE = pd.DataFrame(X, columns=["angle", "camber"])
STALLS = X[:, 0] > 0.2 + 0.4 * X[:, 1]


@pytest.mark.slow
@pytest.mark.parametrize("labels", [np.where(STALLS, "failed", "v1.5"), STALLS])
def test_classes_go_through_every_command(run, labels, tmp_path):
    TABLE.assign(flow=labels).to_csv("runs.csv", index=False)
    TABLE.to_csv("new.csv", index=False, sep=";", decimal=",")

    fit = run("fit", "runs.csv", "-t", "flow", "-o", "flow.npz")
    predict = run("predict", "flow.npz", "new.csv", "--keep-format", "--gradient")

    assert (fit.code, predict.code) == (0, 0)
    assert "share of mistakes" in fit.err
    found = pd.read_csv(io.StringIO(predict.out), sep=";", decimal=",")
    assert found.flow_pred.tolist() == labels.tolist()
    assert ((found[f"flow_p_{labels[STALLS][0]}"] > 0.5) == STALLS).all()
    assert (found[f"d_flow_p_{labels[STALLS][0]}_d_angle"].max()) > 1
    assert "flow has the classes" in run("info", "flow.npz").out
    assert (
        "boosting" in run("cv", "runs.csv", "-t", "flow", "--compare", "--folds", 2).out
    )
    assert run("plot", "flow.npz", "runs.csv").code == 0
    assert run("export", "flow.npz", "-o", "flow.c").code == 0
    assert {"flow.png", "flow.c"} <= {path.name for path in tmp_path.iterdir()}


def test_what_suits_only_numbers_is_refused_for_classes(run):
    TABLE.assign(flow=STALLS).to_csv("runs.csv", index=False)
    fit = "fit", "runs.csv", "-t", "flow", "-o", "flow.npz", "--no-cv"

    assert "--layers goes with a target of numbers" in run(*fit, "--layers", 3).err
    assert run(*fit).code == 0
    assert "no --std" in run("predict", "flow.npz", "runs.csv", "--std").err
    assert "holds a classifier" in run("analyze", "flow.npz").err


def test_a_column_names_the_regimes_and_one_regime_is_obeyed(run):
    lift = np.abs(X[:, 0] - 0.2 - 0.4 * X[:, 1])
    TABLE.assign(state=STALLS, lift=lift).to_csv("runs.csv", index=False)
    fit = "fit", "runs.csv", "-t", "lift", "--regime", "state", "--no-cv", "-o"

    assert run(*fit, "split.npz").code == run(*fit, "one.npz", "--regimes", 1).code == 0

    split, whole = kerode.load("split.npz"), kerode.load("one.npz")
    assert split.n_features_in_ == 2
    assert split.predict_regime(TABLE).tolist() == STALLS.astype(str).tolist()
    assert whole.tuning_[0]["n_regimes"] == 1
    assert "n_regimes" in run("info", "split.npz").out


def test_predict_marks_the_rows_where_runs_fail(run):
    TABLE.assign(lift=np.where(STALLS, np.nan, X[:, 0])).to_csv("runs.csv", index=False)
    run("fit", "runs.csv", "-t", "lift", "-o", "lift.npz", "--no-cv", "--layers", 1)

    predict = run("predict", "lift.npz", "runs.csv")

    found = pd.read_csv(io.StringIO(predict.out))
    assert ((found.failure_probability > 0.5) == STALLS).all()
    assert f"{STALLS.sum()} of 60 rows lie where runs have failed" in predict.err
    assert "Runs fail in a region" in run("info", "lift.npz").out
