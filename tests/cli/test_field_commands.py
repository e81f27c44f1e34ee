"""The commands on a field, and the files that give its snapshots and positions."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode.estimators.field import search
from kerode.tables import TableOptions
from kerode.tables.positions import positions_in, read_coordinates

S = np.array([0, 0.25, 0.5, 1])
X = np.linspace(1, 2, 8)
Y = X[:, None] ** 2 * (1 + S)
CELLS = [f"rho_{s:g}" for s in S]


@pytest.fixture
def tube(run):
    """The same runs as one table, and as a table of inputs beside an array."""
    frame = pd.DataFrame(np.c_[X, Y], columns=["t", *CELLS])
    frame.to_csv("runs.csv", index=False)
    frame[["t"]].to_csv("inputs.csv", index=False)
    np.save("rho.npy", Y)
    Path("new.csv").write_text("t\n1.5\n")
    assert run("fit", "runs.csv", "--field", "rho_*", "-o", "tube.npz").code == 0
    return frame


def test_predict_adds_a_column_for_each_cell(run, tube):
    outcome = run("predict", "tube.npz", "new.csv", "--std", "--gradient")
    found = pd.read_csv(io.StringIO(outcome.out)).iloc[0]
    assert found["rho_0.25_pred"] == pytest.approx(2.25 * 1.25, rel=1e-3)
    assert found["d_rho_1_d_t"] == pytest.approx(6, rel=1e-2)
    assert 0 < found["rho_1_std"] < 0.2  # Eight runs vouch for little.


def test_predict_on_another_mesh_into_a_table_or_arrays(run, tube):
    Path("fine.txt").write_text("0.1\n0.75\n")
    asked = "predict", "tube.npz", "new.csv", "--coordinates", "fine.txt"
    assert run(*asked).out.startswith("t,rho_0.1_pred,rho_0.75_pred\n")
    run(*asked, "-o", "mean.npy")
    np.testing.assert_allclose(np.load("mean.npy"), [[2.475, 3.9375]], rtol=1e-3)
    run(*asked, "--interval", 0.9, "-o", "all.npz")
    with np.load("all.npz") as arrays:
        assert (arrays["low"] < arrays["mean"]).all()


def test_arrays_give_the_same_model_as_columns(run, tube):
    np.save("mesh.npy", S)
    files = "--field", "rho.npy", "--coordinates", "mesh.npy"
    run("fit", "inputs.csv", *files, "-o", "same.npz")
    first, second = (
        kerode.load(name).predict(tube[["t"]], coordinates=[0.1])
        for name in ("tube.npz", "same.npz")
    )
    np.testing.assert_allclose(first, second, rtol=1e-4)


def test_info_cv_and_plot(run, tube):
    assert "8 runs of 4 cells" in run("info", "tube.npz").out
    outcome = run(
        "cv", "runs.csv", "--field", "rho_*", "--compare", "--folds", 4, "-j", 1
    )
    _, ours, peer = outcome.out.splitlines()
    assert 0 < float(ours.split()[1]) < 0.1
    assert peer.startswith("POD")
    assert run("plot", "tube.npz", "inputs.csv", "--field", "rho.npy").code == 0
    assert run("plot", "tube.npz", "runs.csv").code == 0
    assert Path("tube.png").stat().st_size > 10_000


def test_gaps_failed_runs_and_an_input_that_matches_the_pattern(run, tube):
    tube.iloc[2, 1:] = tube.iloc[4, 2] = np.nan
    tube.rename(columns={"t": "rho_left"}).to_csv("gaps.csv", index=False)
    asked = "fit", "gaps.csv", "--field", "rho_*", "-o", "gaps.npz"
    outcome = run(*asked, "--inputs", "rho_left")
    assert "skipped row 4" in outcome.err
    assert "1 of 28" in outcome.err
    assert kerode.load("gaps.npz").target_names_ == CELLS


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit runs.csv -o a.npz", "--target or --field"),
        ("fit runs.csv --field rho_* -t t -o a.npz", "--target does not go with"),
        ("cv runs.csv --field rho_* --layers 3", "--layers does not go with"),
        ("cv runs.csv -t t --coordinates new.csv", "goes with --field"),
        ("fit inputs.csv --field rho.npy -o rho.npy", "would replace rho.npy"),
        (
            "cv new.csv --field rho.npy",
            "(8, 4), but new.csv has 1 rows",
        ),
        (
            "cv runs.csv --field rho_* --coordinates inputs.csv",
            "(8, 4), but inputs.csv has shape (8, 1)",
        ),
        ("cv inputs.csv --field text.npy", "text.npy is not an array"),
        ("predict tube.npz new.csv --std -o a.npy", "only the mean"),
        ("plot tube.npz --kind warp", "do not go with a field"),
    ],
)
def test_mistakes_are_named(run, tube, command, message):
    Path("text.npy").write_text("1,2,3\n4,5,6\n")
    outcome = run(*command.split())
    assert outcome.code != 0
    assert message in outcome.err


@pytest.mark.parametrize(
    ("names", "mark", "expected"),
    [
        ("co2_0.5 co2_1e-3 co2_-2", ".", [[0.5], [1e-3], [-2]]),
        ("p-0.5 p-1.5", ".", [[0.5], [1.5]]),
        ("-0.5 -1.5", ".", [[-0.5], [-1.5]]),
        ("x-0.5 x0.5", ".", [[-0.5], [0.5]]),
        ("p_0,5 p_1", ",", [[0.5], [1]]),
        ("T(x=0.1,y=2)[m2] T(x=0.3,y=4)[m2]", ".", [[0.1, 2], [0.3, 4]]),
    ],
)
def test_positions_in_names(names, mark, expected):
    assert positions_in(names.split(), mark).tolist() == expected


@pytest.mark.parametrize(
    ("names", "message"),
    [
        ("p_1 p_2 p_max", "'p_max' does not give"),
        ("p_0,5 p_1,5", "one position or two"),
    ],
)
def test_doubtful_names_are_refused(names, message):
    with pytest.raises(ValueError, match=message):
        positions_in(names.split(), ".")


@pytest.fixture
def mesh(tmp_path):
    def mesh(text):
        (path := tmp_path / "mesh.csv").write_text(text)
        return read_coordinates(path, TableOptions(), ["a", "b"], print).tolist()

    return mesh


@pytest.mark.parametrize(
    "text",
    [
        "x,y\n0.5,3\n1.5,7\n",
        "0.5 3\n1.5 7\n",
        "Y,X\n3,0.5\n7,1.5\n",
        "x;y\n0,5;3,0\n1,5;7,0\n",
        "x;y\n0,5;3\n1,5;7\n",
        ",x,y\n0,0.5,3\n1,1.5,7\n",
        "1 0.5 3\n2 1.5 7\n",
        "name,x,y\nb,1.5,7\na,0.5,3\n",
    ],
)
def test_coordinates_as_people_save_them(mesh, text):
    assert mesh(text) == [[0.5, 3], [1.5, 7]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,5\n1,5\n2,5\n", "commas may part columns or mark decimals"),
        ("nan\n0.5\n1.5\n", "row 1.*not a plain number"),
        ("node,x\n2,0.5\n1,1.5\n", "out of order"),
        ("x,y\n0.5,3\n1.5,\n", "row 3, column 'y'"),
        ("0.1 0.2 0.3 0.4\n", r"shape \(1, 4\)"),
    ],
)
def test_doubtful_coordinates_are_refused(mesh, text, message):
    with pytest.raises(ValueError, match=message):
        mesh(text)


def test_a_damaged_first_position_is_not_taken_for_a_header(tmp_path):
    (tmp_path / "mesh.csv").write_text("0.1,abc\n0.2,0.3\n0.4,0.5\n")

    with pytest.raises(ValueError, match="neither a header nor a position"):
        read_coordinates(tmp_path / "mesh.csv", TableOptions(), None, print)


def test_ctrl_c_saves_the_best_model_so_far(run, tube, monkeypatch):
    real = search.fit_modes

    def once(*_):
        monkeypatch.setattr(search, "fit_modes", real)
        raise KeyboardInterrupt

    monkeypatch.setattr(search, "fit_modes", once)
    assert run("fit", "runs.csv", "--field", "rho_*", "-o", "cut.npz").code == 130
    assert kerode.load("cut.npz").score(tube[["t"]], Y) > 0.9
