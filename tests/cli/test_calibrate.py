from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest

import kerode

QUICK = "--samples", 1000
FORMULA = "=$a_1$"


def drag(mach, alpha):
    return np.tanh(10 * (mach - 0.8)) + 0.02 * alpha**2


def row(outcome, name):
    header, *rows = (line.split() for line in outcome.out.splitlines())
    cells = next(cells for cells in rows if cells[0] == name)
    return dict(zip(header, map(float, cells[1:]), strict=True))


@pytest.fixture(scope="module")
def curves(tmp_path_factory):
    """Cells called T_0 to T_1, from the inputs k and FORMULA."""
    x = pd.DataFrame(1 + kerode.datasets.halton(14, 2) / 2, columns=["k", FORMULA])
    t = np.linspace(0, 1, 11)
    y = x[[FORMULA]].to_numpy() * np.exp(-x[["k"]].to_numpy() * t)
    path = tmp_path_factory.mktemp("field") / "f.npz"
    y = pd.DataFrame(y, columns=[f"T_{time:g}" for time in t])
    kerode.save(kerode.FieldRegressor(t).fit(x, y), path)
    return path


@pytest.mark.slow
def test_experiments_give_a_summary_a_picture_and_samples(run, model):
    lines = [f"{a};{drag(0.83, a):.5f};0,01;ok".replace(".", ",") for a in (1, 2.5, 4)]
    Path("m.csv").write_text("\n".join(["Alpha;DRAG;sd;note", *lines, "3;;;lost"]))
    command = "calibrate", model, "m.csv", "-i", "mach=0.6:1", "--noise-column", "sd"
    done = run(*command, "-o", "c.png", "-o", "s.csv", *QUICK)
    slope = 10 / np.cosh(0.3) ** 2
    assert row(done, "mach")["best"] == pytest.approx(0.83, abs=1e-3)
    assert row(done, "mach")["std"] == pytest.approx(0.01 / 3**0.5 / slope, rel=0.4)
    assert "Converged" in done.out
    assert "skipped row 5" in done.err
    assert "left out note" in done.err
    samples = pd.read_csv("s.csv")
    assert samples["mach"].mean() == pytest.approx(row(done, "mach")["mean"], abs=1e-4)
    assert Path("c.png").stat().st_size > 10_000
    assert run(*command, "-o", "s.csv", *QUICK).code == 0  # It replaces its own.


def test_a_prior_overrides_a_column_and_verdicts_are_printed(run, model):
    Path("m.csv").write_text("mach,alpha,drag\n0.7,2,9\n")
    done = run(
        "calibrate", model, "m.csv", "-i", "mach=0.6:1", "--noise", "drag=1%", *QUICK
    )
    assert "No inputs can explain the data" in done.out
    assert "presses on the range" in done.out
    assert "Warning" not in done.err


@pytest.mark.slow
def test_a_field_by_points_or_by_cells(run, curves):
    t, sizes = np.tile([0.15, 0.4, 0.9], 2), np.repeat([0.8, 1.2], 3)
    long = {"x": sizes * np.exp(-1.1 * t), FORMULA: sizes, "time": t, "by": "Jo"}
    pd.DataFrame(long).to_csv("long.csv", index=False)
    Path("wide.csv").write_text(f"T_1,T_0\n{0.9 * np.exp(-1.1)},0.9\n,0.9\n")
    line = np.outer([0, 0.5, 1], [1, 0, 0])
    mesh = meshio.Mesh(
        line, {"line": [[0, 1], [1, 2]]}, {"T": np.exp(-1.1 * line[:, 0])}
    )
    mesh.write("m.vtu")
    for name in "long.csv", "m.vtu", "wide.csv":
        done = run("calibrate", curves, name, "--noise", 0.005, *QUICK, "-o", "c.svg")
        assert row(done, "k")["best"] == pytest.approx(1.1, abs=0.03)
    assert row(done, FORMULA)["best"] == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("lift\n1\n", [], "no column 'drag'"),
        ("drag,alpha\n,1\n", [], "no measured value"),
        ("drag,alpha\n1,\n", [], "row 2, column 'alpha'"),
        ("drag,sd\n1,-1\n", ["--noise-column", "sd"], "row 2: the noise must be a std"),
        ("drag\n1\n", ["--noise", "lift=1"], "--noise must name one of drag"),
        ("drag\n1\n", ["--noise", "1", "--noise", "2"], "one --noise"),
        ("drag\n1\n", ["--noise", "1", "--noise-column", "a"], "not both"),
        ("drag\n1\n", ["-o", "m.csv"], "would replace"),
        ("drag\n1\n", ["-o", "s.vtu"], "Cannot write .vtu"),
    ],
)
def test_bad_input_is_named(run, model, text, options, words):
    Path("m.csv").write_text(text)
    done = run("calibrate", model, "m.csv", *options)
    assert done.code == 1
    assert words in done.err


def test_a_fields_columns_are_not_guessed_among_too_many(run, curves):
    Path("m.csv").write_text("u,v,w\n0.5,1,2\n")
    assert "--coordinates and --field" in run("calibrate", curves, "m.csv").err
