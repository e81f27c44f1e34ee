import re
from pathlib import Path

import pytest
from scipy import stats

import kerode
from kerode.data.grammar import from_texts


@pytest.fixture(scope="module")
def plane(runs, tmp_path_factory):
    path = tmp_path_factory.mktemp("plane") / "plane.npz"
    estimator = kerode.KerODERegressor(n_layers=1)
    kerode.save(estimator.fit(runs[["mach", "alpha"]], runs.mach.rename("drag")), path)
    return path


@pytest.mark.slow
def test_analyze_prints_and_draws_the_answers(run, plane):
    options = "-i", "MACH=normal:0.8:0.05", "--above", 0.95, "-o", "a.png"
    code, out, err = run("analyze", plane, *options)
    assert code == 0
    found = re.search(r"P\(drag > 0.95\) = (\S+),", out)[1]
    assert float(found) == pytest.approx(stats.norm.sf(3), rel=0.02)
    assert re.search(r"\nstd +0\.0(5|49)", out)
    assert re.search(r"\nmach +1 +1", out)
    assert "Taking alpha as uniform" in err
    assert Path("a.png").stat().st_size > 10_000


def test_analyze_extrapolates_only_if_asked(run, plane):
    assert "outside the runs" in run("analyze", plane, "-i", "mach=1:2").err
    assert run("analyze", plane, "-i", "mach=1:2", "--extrapolate").code == 0


def test_analyze_takes_levels(run, runs):
    x = runs[["mach"]].assign(flap=["up", "x=1", "down", "up"] * 10)
    y = x.flap.map({"up": 0, "x=1": 1, "down": 5}) + 0.01 * x.mach
    kerode.save(kerode.KerODERegressor(n_layers=1).fit(x, y), "m.npz")
    assert re.search(r"mean +0\.50", run("analyze", "m.npz", "-i", "flap=UP,x=1").out)
    assert "one of down, up, x=1" in run("analyze", "m.npz", "-i", "flap=off").err


def test_the_spellings_of_a_distribution():
    def how(text):
        return from_texts("--input", [f"a={text}"])["a"]

    assert how("lognormal:3:2").stats() == pytest.approx((3, 4))
    assert how("uniform:1:2") == how("1:2") == (1, 2)
    assert how("expon:1:2").mean() == how("3") == 3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mach", "NAME=HOW"),
        ("speed=1", "one of mach, alpha"),
        ("mach=normal:1", "normal:MEAN:STD"),
        ("mach=bell:0:1", "normal:MEAN:STD"),
        ("mach=0,8", "has no levels"),
        ("mach=2:1", "low below high"),
    ],
)
def test_a_bad_input_is_named(run, plane, text, message):
    code, _, err = run("analyze", plane, "-i", text)
    assert (code, message in err) == (1, True)


def test_export_writes_what_python_writes(run, plane):
    said = run("export", plane, "-o", "wing.c").err
    assert "Saved wing.c and wing.h." in said
    assert "recover the runs" in said
    written = Path("wing.c").read_text()
    kerode.export(kerode.load(plane), "wing.c")
    assert Path("wing.c").read_text() == written
    assert "end in .c, .fmu or .onnx" in run("export", plane, "-o", "wing.f90").err
    kerode.save(kerode.load(plane).models_[0], "bare.npz")
    assert "bare Model" in run("export", "bare.npz", "-o", "wing.c").err
