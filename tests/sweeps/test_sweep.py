import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import kerode
from kerode.cli import main
from kerode.plots.sweeps import time_to_accuracy
from kerode.sweeps import load_results, record_format
from kerode.sweeps.records import open_results

# Written by kerode 0.1.0. Never regenerate it: users have such files.
KEPT = Path(__file__).with_name("results_v1.jsonl")
KEPT_STUDY = {
    "problems": ["step1"],
    "solvers": ["gauss-newton", {"name": "tp", "damping": 0.9}, "rgd"],
    "settings": {"n_train": 10, "max_iter": 3, "integrator": ["euler", "heun"]},
}
STUDY = {
    "problems": ["step1"],
    "solvers": ["gauss-newton"],
    "settings": {"n_train": 10, "max_iter": 20},
    "seeds": 3,
}


def test_a_record_holds_what_solve_gives():
    data = kerode.datasets.load_front("step1", n_train=12, n_test=50)
    study = STUDY | {"problems": [{"data": data}], "seeds": 1}
    (row,) = kerode.sweep(study, n_jobs=1).itertuples()
    problem = kerode.ControlProblem(
        *data[:2],
        kernel=kerode.Gaussian(5.0),
        head=kerode.Polynomial(1),
        gamma=1e-4,
        n_layers=10,
    )
    for max_iter in (3, 20):
        result = kerode.solve(problem, "gauss-newton", max_iter=max_iter)
        misfit = result.model.predict(data.x_test) - data.y_test
        error = np.linalg.norm(misfit) / np.linalg.norm(data.y_test)
        assert row.history["test_error"][result.n_iter] == pytest.approx(error)
    assert row.test_error == pytest.approx(error)
    assert row.history["objective"] == [entry.objective for entry in result.history]
    assert np.all(np.diff(row.history["seconds"]) >= 0)
    assert (row.kerode, row.status) == (kerode.__version__, result.status.name.lower())


def test_every_solver_runs_and_the_seed_reaches_the_stochastic_ones():
    solvers = [*kerode.solvers.SOLVERS, {"name": "srgd", "batch_size": 3}]
    study = STUDY | {"solvers": solvers, "settings": {"n_train": 10, "max_iter": 3}}
    results = kerode.sweep(study | {"seeds": 2}, n_jobs=1)
    assert np.isfinite(results.test_error).all()
    n_objectives = results.groupby("label").objective.nunique()
    assert (n_objectives["srgd (batch_size=3)"], n_objectives["rgd"]) == (2, 1)


def test_a_failure_is_recorded_and_retried_only_on_request(tmp_path, monkeypatch):
    path, study = tmp_path / "r.jsonl", STUDY | {"solvers": ["gauss-newton", "rgd"]}
    with monkeypatch.context() as patch:
        patch.setenv("KERODE_MEMORY_GB", "5e-6")
        with pytest.warns(RuntimeWarning, match="3 of 6 runs failed.*TooLarge"):
            kerode.sweep(study, path, n_jobs=1)
    with pytest.warns(RuntimeWarning, match="3 of 6 runs failed"):
        kerode.sweep(study, path, n_jobs=1)
    kerode.sweep(study, path, n_jobs=1, retry_failed=True)
    assert len(path.read_text().splitlines()) == 9
    assert load_results(path).test_error.notna().tolist() == [True] * 6


@pytest.mark.parametrize("n_bytes_left", [0, 5, 200, -1])
def test_a_record_cut_short_is_the_only_one_run_again(tmp_path, n_bytes_left):
    path = tmp_path / "r.jsonl"
    whole = kerode.sweep(STUDY, path, n_jobs=1)
    first, second, _ = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second[:n_bytes_left])
    assert len(load_results(path)) == 1 + (n_bytes_left == -1)
    resumed = kerode.sweep(STUDY, path, n_jobs=1)
    assert path.read_bytes().startswith(first)  # Its times would differ on a rerun.
    assert len(path.read_bytes().splitlines()) == len(load_results(path)) == 3
    assert resumed.test_error.equals(whole.test_error)


@pytest.mark.parametrize("content", ["x,y", "x,y\n1,2\n", '{"a": 1}\n'])
def test_another_file_is_not_touched(tmp_path, content):
    (path := tmp_path / "precious").write_text(content)
    with pytest.raises(ValueError, match="line 1 is not a record"):
        kerode.sweep(STUDY, path)
    assert path.read_text() == content


def test_two_sweeps_do_not_share_a_file(tmp_path):
    path = tmp_path / "r.jsonl"
    with open_results(path), pytest.raises(ValueError, match="Another sweep"):
        kerode.sweep(STUDY, path)


def test_a_version_1_file_loads_and_resumes(tmp_path):
    path = shutil.copy(KEPT, tmp_path / "r.jsonl")
    with pytest.warns(RuntimeWarning, match="3 of 5 runs failed"):
        results = kerode.sweep(KEPT_STUDY, path, n_jobs=1)
    assert path.read_bytes() == KEPT.read_bytes()
    assert results.equals(load_results(KEPT))
    assert set(results.label) == {"gauss-newton", "tp (damping=0.9)", "rgd"}


def test_a_version_1_file_keeps_its_values():
    lines = [json.loads(line) for line in KEPT.read_text().splitlines()]
    for row, line in zip(load_results(KEPT).to_dict("records"), lines, strict=True):
        expected = line.pop("settings") | line.pop("environment") | line
        del expected["format"], expected["version"], expected["options"]
        assert {name: row[name] for name in expected} == expected


def test_a_later_release_resumes_a_version_1_file(tmp_path, monkeypatch):
    path = shutil.copy(KEPT, tmp_path / "r.jsonl")
    with monkeypatch.context() as later:
        later.setitem(record_format.READERS, 2, lambda stored: stored | {"new": 1})
        with pytest.warns(RuntimeWarning, match="runs failed"):
            kerode.sweep(KEPT_STUDY | {"seeds": 2}, path, n_jobs=1)
        assert path.read_bytes().startswith(KEPT.read_bytes())
        assert load_results(path).new.notna().tolist() == [False] * 5 + [True] * 5
    written = path.read_bytes()
    with pytest.raises(ValueError, match=r"line 6 has format version 2.*Upgrade"):
        kerode.sweep(KEPT_STUDY, path, n_jobs=1)
    assert path.read_bytes() == written


@pytest.mark.parametrize(
    "damage",
    [('"version": 1', '"version": 0'), (": 1,", ': "1",'), ('"seed"', '"sead"')],
)
def test_a_damaged_record_is_not_blamed_on_its_version(tmp_path, damage):
    (path := tmp_path / "r.jsonl").write_text(KEPT.read_text().replace(*damage, 1))
    with pytest.raises(ValueError, match="line 1 is not a record"):
        load_results(path)


@pytest.mark.parametrize("solvers", [["tp"], ["tp", "gd"]])
def test_the_command_fails_only_if_every_run_does(tmp_path, capsys, solvers):
    (study := tmp_path / "study.toml").write_text(
        f"problems = ['step1']\nsolvers = {solvers}\n"
        "settings = { n_train = 10, max_iter = 3, integrator = 'heun' }"
    )
    with pytest.raises(SystemExit) as ended:
        main(["sweep", str(study), "-o", str(tmp_path / "r.jsonl"), "--jobs", "1"])
    assert ended.value.code == (0 if "gd" in solvers else 1)
    assert "tied to Euler's method" in capsys.readouterr().err


def test_the_plot_ends_at_each_solvers_best_error():
    figure, results = (
        time_to_accuracy(KEPT),
        load_results(KEPT).dropna(subset="history"),
    )
    labels = [text.get_text() for text in figure.legends[0].get_texts()]
    ends = [line.get_ydata()[-1] for line in figure.axes[0].lines]
    best = {row.label: min(row.history["test_error"]) for row in results.itertuples()}
    assert dict(zip(labels, ends, strict=True)) == best
