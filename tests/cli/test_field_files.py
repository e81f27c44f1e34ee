"""A file for each run: meshes from a real solver, and tables of curves."""

import runpy
import shutil
import sys
from functools import partial
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest

import kerode
from kerode.estimators.field import regressor
from kerode.estimators.field.policy import Policy
from kerode.tables import TableOptions
from kerode.tables.snapshots import read_snapshot

SOLVER = Path(__file__).with_name("heat_solver.py")
write = runpy.run_path(SOLVER)["write"]


@pytest.fixture(autouse=True)
def few_modes(monkeypatch):
    """And no flow, which tests/fields covers."""
    policy = partial(Policy, max_modes=4, settled_error=np.inf)
    monkeypatch.setattr(regressor, "Policy", policy)


@pytest.fixture(scope="module")
def solved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plates")
    runs = pd.DataFrame(kerode.datasets.halton(12, 2) * [0.3, 0.15] + [1.3, 0.5])
    runs = runs.set_axis(["k", "place"], axis=1).assign(
        file=[f"{i}.vtu" for i in runs.index]
    )
    for k, place, file in runs.itertuples(index=False):
        write(folder / file, k, place)
    write(folder / "case.vtu", 1.25, 0.55)
    runs.to_csv(folder / "runs.csv", index=False)
    (folder / "new.csv").write_text("k,place\n1.25,0.55\n")
    return folder


@pytest.fixture
def plates(run, solved):
    shutil.copytree(solved, "plates")
    return pd.read_csv("plates/runs.csv")


FIT = "fit", "plates/runs.csv", "--files", "file", "-o", "f.npz", "--field"
PREDICT = "predict", "f.npz", "plates/new.csv", "--mesh", "plates/case.vtu", "-o"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("field", "kind"), [("T", "point_data"), ("T_cell", "cell_data")]
)
def test_a_field_goes_from_meshes_onto_a_mesh(run, plates, field, kind):
    assert run(*FIT, field).code == 0
    assert run(*PREDICT, "out.vtu").code == 0
    data = getattr(meshio.read("out.vtu"), kind)
    truth, mean, std = (np.ravel(data[field + end]) for end in ("", "_pred", "_std"))
    assert np.abs(mean - truth).max() < 0.05 * truth.max()
    assert 0 < np.median(std) < 0.2 * truth.max()
    assert run(*PREDICT, "out.vtu").code == 0  # Its own output may be replaced,
    assert "--force" in run(*PREDICT, "plates/3.vtu").err  # but not a solver's.


def test_several_rows_need_a_file_each(run, plates):
    points = kerode.datasets.halton(30, 2)
    x = plates[["k", "place"]][:2]
    kerode.save(
        kerode.FieldRegressor(points).fit(x, np.outer(x.k, np.ones(30))), "f.npz"
    )
    x.to_csv("plates/new.csv", index=False)
    assert "out_{row}.vtu" in run(*PREDICT, "out.vtu").err
    assert run(*PREDICT, "out_{row}.vtu", "--interval", "0.9").code == 0
    first, second = (meshio.read(f"out_{row}.vtu").point_data for row in (1, 2))
    assert (first["field_pred"] > second["field_pred"]).all()
    reach = first["field_pred"] - first["field_low"]
    assert reach == pytest.approx(1.645 * first["field_std"], 1e-3)
    assert run(*PREDICT[:4], "plates/{row}.vtu", "-o", "own_{row}.vtu").code == 0
    own, given = meshio.read("own_2.vtu"), meshio.read("plates/2.vtu")
    np.testing.assert_array_equal(own.points, given.points)


def test_a_vectors_parts_are_read_at_the_inner_cells(tmp_path):
    points = [[0.0, 0, 0], [3, 0, 0], [0, 6, 0], [3, 6, 0]]
    cells = [("line", [[0, 1]]), ("triangle", [[0, 1, 2]]), ("quad", [[0, 1, 3, 2]])]
    data = {"U": [[[0.0, 0, 0]], [[3.0, 4, 0]], [[5.0, 12, 0]]]}
    meshio.write_points_cells(path := tmp_path / "a.vtu", points, cells, cell_data=data)
    for name, values in {"U:y": [4, 12], "U:magnitude": [5, 13]}.items():
        found = read_snapshot(path, name, (), TableOptions(), print)
        assert found.values.tolist() == values
        assert found.points.tolist() == [[1, 2], [1.5, 3]]


def test_a_failed_run_is_skipped(run, plates):
    plates.assign(status="ok").assign(
        file=plates.file.where(plates.index != 2),
        status=np.where(plates.index == 5, "diverged", "ok"),
    ).to_csv("plates/runs.csv", index=False)
    Path("plates/5.vtu").unlink()
    notes = []
    runs = kerode.read_field_runs(
        "plates/runs.csv", "q:x", files="file", notify=notes.append
    )
    assert np.flatnonzero(runs.inputs.has_failed).tolist() == [2, 5]
    assert (runs.labels.axes, runs.labels.on_cells) == (["x", "y"], True)
    assert "rows 4, 7" in " ".join(notes).replace(" and", ",")


@pytest.mark.parametrize(
    ("field", "damage", "message"),
    [
        ("T", Path.unlink, "row 5: plates/3.vtu does not exist"),
        ("T", lambda p: p.write_bytes(p.read_bytes()[:900]), "3.vtu is damaged"),
        ("T", lambda p: p.write_text("<VTKFile type='PolyData'/>"), "3.vtu is damaged"),
        ("p", Path.touch, "0.vtu has no field 'p'. It has T, T_cell, q"),
        ("q", Path.touch, "q:0 to q:1, or q:magnitude"),
    ],
)
def test_a_bad_file_is_named(run, plates, field, damage, message):
    damage(Path("plates/3.vtu"))
    outcome = run(*FIT, field)
    assert outcome.code != 0
    assert message in " ".join(outcome.err.split())


@pytest.mark.parametrize(
    ("header", "axes"),
    [
        ("time,I,V", ["time"]),
        ("Time [s],x,V", ["Time [s]"]),
        ("node,s,V", ["s"]),
        ("T,x,V", ["x"]),
        ("y,x,V", ["x", "y"]),
        ("strain,load,V", ["strain"]),
        ("Index,v-sweep,V", ["v-sweep"]),
        ("x,t,V", None),
        ("a,b,V", None),
        ("x,theta,V", None),
    ],
)
def test_a_tables_positions_are_found_or_asked_for(tmp_path, header, axes):
    first = [1, 2, 3, 4] if axes else [2, 1, 2, 1]
    second = [0.5, 0.2, 0.9, 0.7] if axes else [0, 0, 1, 1]
    rows = [f"{a},{b},7" for a, b in zip(first, second, strict=True)]
    (path := tmp_path / "run.csv").write_text("\n".join([header, *rows]))
    if axes:
        assert read_snapshot(path, "V", (), TableOptions(), print).labels.axes == axes
    else:
        with pytest.raises(ValueError, match="--coordinates"):
            read_snapshot(path, "V", (), TableOptions(), print)


@pytest.mark.parametrize(
    "text",
    [
        " 2.0e+00  7.0e+00\n 1.5e+00  8.0e+00\n",
        "time V time I\n2 7 2 0\n1.5 8 1.5 1\n",
        "Index sweep V I\n0 2 7 0\n1 1.5 8 1\n",
        "t,V\n2,7\n1.5,8\nnan,nan\n",
        "t,mode,V\n" + "2,CC,7\n1.5,CV,8\n" + "nan,CV,nan\n" * 2,
    ],
)
def test_curves_as_ngspice_and_testers_write_them(tmp_path, text):
    (path := tmp_path / "run.txt").write_text(text)
    found = read_snapshot(path, "V", (), TableOptions(), print)
    assert np.c_[found.points, found.values].tolist() == [[2, 7], [1.5, 8]]


@pytest.mark.parametrize(
    "text", ["r,z,V\n1,2,3\n4,5,6\n", "time,I,V\n0:00:01,2,3\n0:00:02,5,6\n"]
)
def test_a_position_is_not_replaced_by_the_columns_that_are_left(tmp_path, text):
    (path := tmp_path / "run.csv").write_text(text)
    with pytest.raises(ValueError, match="--coordinates"):
        read_snapshot(path, "V", (), TableOptions(), print)


@pytest.mark.slow
def test_curves_in_tables_are_fitted_checked_drawn_and_analysed(run):
    rates = np.linspace(1, 2, 8)
    for i, rate in enumerate(rates):
        t = np.linspace(0, 1 / rate, 30 + i)
        pd.DataFrame({"time": t, "V": 4 - (rate * t) ** 2}).to_csv(
            f"{i}.csv", index=False
        )
    table = pd.DataFrame({"rate": rates, "curve": [f"{i}.csv" for i in range(8)]})
    table.to_csv("runs.csv", index=False)
    field = "--files", "curve", "--field", "V"
    assert run("fit", "runs.csv", *field, "-o", "f.npz").code == 0
    Path("new.csv").write_text("rate\n1.6\n")
    Path("t.csv").write_text("V,Time\n3,0.5\n2,0.7\n")
    out = run("predict", "f.npz", "new.csv", "--coordinates", "t.csv").out.split()
    assert out[0] == "rate,V_0.5_pred,V_0.7_pred"
    assert np.float64(out[1].split(",")[1:]) == pytest.approx(
        [3.36, np.nan], 1e-3, nan_ok=True
    )
    assert "(time)" in run("info", "f.npz").out
    assert run("plot", "f.npz", "runs.csv", "--files", "curve").code == 0
    assert "V at 0.25" in run("analyze", "f.npz", "--target", "0.25").out
    assert (
        "POD"
        in run("cv", "runs.csv", *field, "--folds", "2", "--compare", "-j", "1").out
    )


@pytest.mark.slow
def test_a_campaign_keeps_the_meshes_that_a_program_writes(run):
    bounds = "--input", "k=1:2", "--input", "place=0.4:0.6"
    field = "--files", "out.vtu", "--field"
    command = "--", sys.executable, SOLVER, "{k}", "{place}"
    for budget, name in enumerate("Tt", 1):  # It goes on, however the name is spelled.
        more = name, "--budget", budget, "-o", "r.csv"
        assert run("explore", *bounds, *field, *more, *command).code == 0
    table = pd.read_csv("r.csv")
    runs = kerode.read_field_runs("r.csv", "T", files="file")
    assert runs.X.columns.tolist() == ["k", "place"]
    assert table.T_mean.tolist() == pytest.approx([own.mean() for own in runs.y])
