import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from sklearn.neighbors import KNeighborsRegressor

import kerode
from kerode._base import native
from kerode.data.arrays import runs_of
from kerode.plots import surrogate
from kerode.validation.folds import HeldOut, split_into_folds


def test_fit_saves_what_the_estimator_would(run, table, runs, estimator):
    code, out, err = run("fit", table, "--target", "DRAG", "-o", "wing.npz")
    assert (code, out) == (0, "")
    assert "left out column 'case'" in err
    x = runs[["mach", "alpha"]] + 0.01
    np.testing.assert_allclose(kerode.load("wing.npz").predict(x), estimator.predict(x))


@pytest.mark.parametrize("has_model", [True, False])
def test_ctrl_c_keeps_the_best_model_so_far(run, table, monkeypatch, has_model):
    fit = kerode.KerODERegressor.fit

    def interrupted(self, runs):
        if has_model:
            fit(self, runs)
        raise KeyboardInterrupt

    monkeypatch.setattr(kerode.KerODERegressor, "fit", interrupted)
    code, _, err = run("fit", table, "-t", "drag", "-o", "m.npz", "--layers", 1)
    assert code == 130
    assert Path("m.npz").exists() == ("best model so far is saved" in err) == has_model


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -t drag -o m.npz", "absent.csv: No such file"),
        ("fit runs.csv -t darg -o m.npz", "Is it 'drag'?"),
        ("fit runs.csv -t drag -o runs.csv", "would replace runs.csv"),
        ("fit runs.csv -t drag -o absent/m.npz", "does not exist"),
        ("fit runs.csv -t drag -o m.npz --kernel rbf", "matern52"),
        ("fit runs.csv -t drag -o m.npz --max-time -1", "positive"),
        ("fit runs.csv -t drag -o m.npz --encoding x", "unknown encoding: x"),
        ("fit runs.csv -t drag -o m.npz --sep ab", "--sep"),
        ("fit wing.npz -t drag -o m.npz", "not text"),
        ("predict runs.csv wing.npz", "runs.csv"),
        ("predict wing.npz runs.csv --inputs mach", "takes 2: mach, alpha"),
        ("predict wing.npz runs.csv -o .", "is a folder"),
        ("predict wing.npz runs.csv -o a.xls", "Use .csv"),
        ("predict wing.npz runs.csv -o /dev/full", "/dev/full: No space"),
        ("cv runs.csv -t drag --folds 41", "fewer folds"),
        ("info runs.csv", "runs.csv"),
        ("plot wing.npz --kind parity", "needs a table"),
        ("plot wing.npz -o a.txt", ".png"),
        ("sweep runs.csv", "runs.csv: "),
        ("reproduce nonesuch", "nonesuch"),
    ],
)
def test_a_mistake_is_one_message(run, table, model, command, message):
    for path in table, model:
        shutil.copy(path, ".")
    code, out, err = run(*command.split())
    assert (code, out) == (1, "")
    assert err.splitlines()[-1].startswith("Error: ")
    assert message in err
    assert sorted(path.name for path in Path().iterdir()) == ["runs.csv", "wing.npz"]


@pytest.mark.slow
def test_cv_lists_each_model(run, table):
    options = "-t drag --folds 2 --jobs 1 --layers 1 --compare"
    code, out, _ = run("cv", table, *options.split())
    header, *rows = (re.split(r"\s{2,}", line.strip()) for line in out.splitlines())
    found = {row[1]: dict(zip(header, row, strict=True)) for row in rows}
    assert (code, list(found)) == (0, ["kerode", "Gaussian process", "boosting"])
    assert 0.8 < float(found["kerode"]["R²"]) < 1
    assert found["boosting"]["95% coverage"] == "-"


class Nearest(KNeighborsRegressor):
    def predict(self, x, return_std):
        return super().predict(x), np.ones(len(x))


def test_no_row_is_predicted_from_itself_or_its_replicate():
    x = np.repeat(np.arange(10.0), 2)[:, None]
    folds = split_into_folds(runs_of(x, x), 10, 0)
    assert sorted(np.concatenate([test for _, test in folds])) == [*range(20)]
    assert not any(np.isin(x[test], x[train]).any() for train, test in folds)


def test_scores():
    held_out = HeldOut(*np.array([[1.0, 9, 5], [-1, 7, 4], [3, 11, 6], [2, 4, 9]]))
    scores = held_out.scores(np.array([0.0, 2, np.nan]))
    assert list(scores.values()) == [5, 4, 7, -24, 0.5, 3]


def test_info(run, model):
    assert re.search(f"instruction set +{native.INSTRUCTION_SET}", run("info").out)
    assert re.search(r"40 rows.*mach.*alpha.*drag", run("info", model).out, re.DOTALL)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["all", "parity", "slices", "warp"])
def test_plot_draws_something(run, model, table, kind):
    assert run("plot", model, table, "--kind", kind).code == 0
    assert imread("wing.png").std() > 0.05


def test_a_slice_is_the_prediction_along_one_input(estimator, runs):
    along, values = surrogate.slices(estimator).axes[1].lines[0].get_data()
    x = runs[["mach", "alpha"]].iloc[[0] * len(along)]
    x = x.assign(mach=runs.mach.median(), alpha=along)
    np.testing.assert_allclose(values, estimator.predict(x))


@pytest.mark.slow
def test_names_stay_text_in_the_terminal_and_in_plots(run):
    names = r"[/red]$\bad{$", "\x1b[2Jy"
    Path("t.csv").write_text(",".join(names) + "\n1,1\n2,4\n3,9\n4,16\n")
    fitted = run("fit", "t.csv", "-t", names[1], "-o", "m.npz")
    described, drawn = run("info", "m.npz"), run("plot", "m.npz", "t.csv")
    assert fitted.code == described.code == drawn.code == 0
    assert names[0] in described.out
    assert "\x1b[2J" not in fitted.err + described.out + drawn.err
    assert run("plot", "m.npz", "t.csv", "-o", "m.svg").code == 0
    assert ElementTree.parse("m.svg").getroot().tag.endswith("svg")


def test_plot_skips_the_rows_that_fit_skips(run, model, table):
    Path("t.csv").write_text(table.read_text() + "R99,0.8,1,NaN\nmean,0.8,1,1\n")
    code, _, err = run("plot", model, "t.csv", "--kind", "parity")
    assert code == 0
    assert "skipped row 42 for 'drag'" in err
    assert "skipped row 43 (a summary" in err


def test_sweep_then_plot(run):
    Path("s.toml").write_text(
        'problems = ["step1"]\nsolvers = ["rgd"]\nseeds = 2\nsettings.max_iter = 5'
    )
    assert run("sweep", "s.toml", "--dry-run").out == "2 runs\n"
    assert re.search(r"step1 +rgd +2 +0", run("sweep", "s.toml", "-j", 1).out)
    assert run("plot", "s.jsonl").code == 0
    assert imread("s.png").std() > 0.05


def test_reproduce_lists_its_studies(run):
    from kerode.studies import STUDIES

    lines = run("reproduce", "--list").out.splitlines()
    assert [line.split()[0] for line in lines] == list(STUDIES)


@pytest.mark.slow
def test_the_demo_beats_the_gaussian_process(run):
    code, out, _ = run("demo")
    errors = dict(re.findall(r"^(kerode|Gaussian process) +(\S+)", out, re.MULTILINE))
    assert code == 0
    assert 2 * float(errors["kerode"]) < float(errors["Gaussian process"])
    assert imread("kerode-demo.png").std() > 0.05
