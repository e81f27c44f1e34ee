"""Every route reads a table alike, and takes the right columns for inputs."""

import io
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import kerode
from kerode import Campaign, KerODERegressor, read_runs

QUICK = "--layers", 1, "--no-cv", "-o", "m.npz"
RNG = np.random.default_rng(0)
A, B, C = RNG.random((3, 30))


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def inputs_of(frame, target="y", **options):
    frame.to_csv("t.csv", index=False)
    return read_runs("t.csv", target, **options).schema.names


@pytest.mark.slow
def test_all_routes_agree(run):
    frame = pd.DataFrame({"mach": A, "alloy": np.resize(["tin", "lead"], 30)})
    frame["drag"] = np.sin(3 * A) + (frame.alloy == "tin")
    slopes = np.c_[3 * np.cos(3 * A), np.full(30, np.nan)]
    text = frame.assign(d_Drag_d_Mach=slopes[:, 0]).to_csv(index=False)
    Path("t.csv").write_text(text + "0.95,tin,,\nmean,,0.7,0.1\n")
    runs = read_runs("t.csv", "drag")
    bounds = {"mach": (0, 1), "alloy": ["tin", "lead"]}

    assert run("fit", "t.csv", "-t", "drag", "--no-cv", "-o", "m.npz").code == 0
    assert "30 rows" in run("cv", "t.csv", "-t", "drag", "--layers", 1, "-j", 1).err
    suggested = run("suggest", "t.csv", "-t", "drag", "--input", "mach=0:1", "-n", 2)
    campaign = Campaign(bounds, path="t.csv")

    pd.testing.assert_frame_equal(campaign.runs, runs.table)
    pd.testing.assert_frame_equal(campaign.data.X, runs.X)
    assert (len(runs.y), runs.n_failed) == (31, 1)
    x = frame[["mach", "alloy"]].assign(mach=B)
    expected = KerODERegressor().fit(x.assign(mach=A), frame.drag, gradients=slopes)
    for model in kerode.load("m.npz"), KerODERegressor().fit(runs), campaign.surrogate:
        np.testing.assert_allclose(model.predict(x), expected.predict(x), atol=1e-6)
    own = Campaign(bounds | {"alloy": ["lead", "tin"]})
    own.tell(runs)
    assert suggested.out == own.ask(2).to_csv(index=False)


def test_dakotas_other_response_is_no_input():
    rows = zip(range(1, 31), A, B, A**2 + B, 2 * (A**2 + B), strict=True)
    body = "".join(f"{i} NO_ID {a} {b} {f} {g}\n" for i, a, b, f, g in rows)
    for name in "obj_fn", "mass":
        Path("t.dat").write_text(f"%eval_id interface x1 x2 {name} y\n{body}")
        with pytest.raises(ValueError, match=f"'{name}' may be a result.*'x1,x2'"):
            read_runs("t.dat", "y")
    assert read_runs("t.dat", "y", ignore="mass").schema.names == ["x1", "x2"]


@pytest.mark.parametrize("order", ["raby", "arby", "abry", "abyr"])
def test_a_result_is_found_wherever_it_stands_and_an_input_is_left(order):
    columns = {"a": A, "b": B, "y": A + B}
    with pytest.raises(ValueError, match="may be a result"):
        inputs_of(pd.DataFrame(columns | {"r": np.sin(2 * A) * (1 + B)})[[*order]])
    assert "r" in inputs_of(pd.DataFrame(columns | {"r": C})[[*order]])


def test_repeated_text_is_levels_but_notes_and_flags_are_not(run):
    words = np.resize(["steel", "brass", "tin"], 30)
    frame = pd.DataFrame({"a": A, "material": words, "host": words, "y": A})
    frame = frame.assign(converged=A < 0.8, label=[f"r{i}x" for i in range(30)])

    assert inputs_of(frame) == ["a", "material"]
    assert read_runs("t.csv", "y").has_failed.tolist() == (A >= 0.8).tolist()
    out = run("suggest", "t.csv", "-t", "y", "-n", 3).out
    assert {*pd.read_csv(io.StringIO(out)).material} <= {*words}
    frame.loc[0, "material"] = "Steel."
    with pytest.raises(ValueError, match=r"both 'Steel\.' and 'steel'"):
        inputs_of(frame)


@pytest.mark.parametrize(
    ("name", "effect", "is_kept"),
    [("alpha", 1, True), ("alpha", 0.03, True), ("alpha", 0, False), ("run", 1, False)],
)
def test_a_counter_goes_by_its_name_or_the_data(name, effect, is_kept):
    count = np.arange(1, 31)
    frame = pd.DataFrame(
        {name: count, "a": A, "y": np.sin(3 * A) + effect * count / 30}
    )
    assert (name in inputs_of(frame)) == is_kept


def test_a_cell_size_is_not_taken_for_a_rank():
    sizes = np.where(np.arange(30) < 8, 0.05, 0.1)
    frame = pd.DataFrame({"a": A, "h": sizes, "y": A + sizes})
    with pytest.raises(ValueError, match=r"--fidelity 'h=0\.1,0\.05'"):
        inputs_of(frame, fidelity="h")
    with pytest.raises(ValueError, match="cell size"):
        KerODERegressor().fit(A[:, None], A + sizes, fidelity=sizes)
    runs = read_runs("t.csv", "y", fidelity="h=0.1,0.05")
    np.testing.assert_array_equal(runs.y, frame.y[:8])


def test_a_declared_logarithm_reaches_the_tuner_and_the_file(run):
    re = np.append(np.linspace(6e6, 1e7, 9), [1e5, 1e6])  # Even only in itself.
    campaign = Campaign({"re": (1e5, 1e7, "log")}, path="t.csv")
    campaign.tell(re, np.sin(np.log(re)))
    assert run("fit", "t.csv", "-t", "y", *QUICK).code == 0
    x = pd.DataFrame({"re": np.geomspace(1e5, 1e7, 50)})

    def error(model):
        return np.std(model.predict(x) - np.sin(np.log(x.re)))

    assert max(error(kerode.load("m.npz")), error(campaign.surrogate)) < 0.02
    assert kerode.load("m.npz").schema_.logarithmic == {0: True}


def test_names_that_begin_with_a_sign(run):
    pd.DataFrame({"%C": A, "+b": B, "-Cp": A * B}).to_csv("t.csv", index=False)
    assert run("suggest", "t.csv", "--target=-Cp").out.startswith("%C,'+b\n")
    Campaign({"%C": (0, 1), "+b": (0, 1)}, path="t.csv").tell([0.5, 0.5], 0.25)
    assert read_runs("t.csv").schema.outputs == ["-Cp"]
    assert len(read_runs("t.csv")) == 31


@pytest.mark.parametrize(
    "dtype", [object, pa.string(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
@pytest.mark.parametrize("levels", [["0012", "2412"], ["2412", "4415"], ["a", "b"]])
def test_text_is_levels_in_any_container(dtype, levels):
    dtype = dtype if dtype is object else pd.ArrowDtype(dtype)
    x = pd.DataFrame({"a": A, "foil": pd.Series(levels * 15, dtype=dtype)})
    model = KerODERegressor(n_layers=1).fit(x, A + np.resize([0, 1], 30))
    assert model.categories_ == {1: levels}
    np.testing.assert_allclose(model.predict(x[:2]) - A[:2], [0, 1], atol=0.01)
    pq.write_table(pa.table({"a": A, "foil": x.foil, "y": A}), "t.parquet")
    assert read_runs("t.parquet", "y").schema.categories == {1: levels}


def test_parquets_columns_are_carried_as_they_are(run, model):
    carried = {"version": ["1.10", "2.0"], "n": [1, None], "ok": [True, False]}
    table = pa.table({"mach": [0.7, 0.8], "alpha": [1, 2], **carried})
    table = table.append_column("at", pa.array([datetime(2024, 1, 2, 3)] * 2))
    pq.write_table(table, "in.parquet")

    assert run("predict", model, "in.parquet", "-o", "out.parquet").code == 0
    assert pq.read_table("out.parquet").drop_columns("drag_pred").equals(table)
    assert "Cannot write .vtu" in run("predict", model, "in.parquet", "-o", "p.vtu").err


@pytest.mark.parametrize("bad", [[-9999.0], [-9999.0] * 15, [1e6] * 4, [3.7e12, -8e19]])
def test_values_that_are_no_results_are_not_trained_on(bad):
    x, y = np.c_[A, B], np.sin(2 * A) + B
    spoiled = np.append(bad, y[len(bad) :])
    with pytest.warns(UserWarning, match="marks a failed run"):
        found = KerODERegressor(n_layers=1).fit(x, spoiled)
    clean = KerODERegressor(n_layers=1).fit(x[len(bad) :], y[len(bad) :])
    np.testing.assert_array_equal(found.predict(x), clean.predict(x))
    kept = KerODERegressor(n_layers=1, failure_codes=()).fit(x, spoiled)
    assert kept.n_samples_ == 30


@pytest.mark.parametrize(
    "y",
    [
        np.minimum(2000 * A, 1000),
        np.exp(40 * A),
        np.where(A < 0.9, 1e-12 * (1 + B), 1e-3),
        np.round(9 * A) * 1000,
        np.append(999, 990 + 20 * A[1:]),
    ],
    ids=["plateau", "decades", "off and on", "round", "nines among their like"],
)
def test_true_results_are_not_taken_for_codes(y):
    pd.DataFrame({"a": A, "y": y}).to_csv("t.csv", index=False)
    assert read_runs("t.csv", "y").n_failed == 0


@pytest.mark.slow
def test_a_command_replaces_only_what_it_wrote(run, model, table):
    Campaign({"mach": (0, 1)}, path="runs.csv").tell([0.5], 1)
    for command, name in [
        (["predict", model, table, "-o"], "runs.csv"),
        (["predict", model, table, "-o"], "p.csv"),
        (["suggest", table, "-t", "drag", "-o"], "next.csv"),
        (["fit", table, "-t", "drag", *QUICK[:-1]], "m.npz"),
        (["plot", model, "--kind", "slices", "-o"], "p.svg"),
        (["export", model, "-o"], "wing.c"),
    ]:
        mine = Path(name.replace("wing.c", "wing.h"))
        before = mine.read_text() if mine.exists() else "my,own\n1,2\n"
        mine.write_text(before)
        assert "--force" in run(*command, name).err
        assert mine.read_text() == before
        if name != "runs.csv":
            assert run(*command, name, "--force").code == run(*command, name).code == 0
