"""kerode suggest and kerode explore."""

import errno
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import kerode
from kerode.execution.printed import Unreadable, printed_outputs
from kerode.tables.writer import write_table

NOT_CONVERGED = "not converged: it says 'Convergence failed'"
EXPLORE = "explore", "--input", "a=0:1", "--input", "n=1:9:int", "-o", "runs.csv"


def script(body):
    Path("solver").write_text(f"#!/bin/sh\n{body}\n")
    Path("solver").chmod(0o755)
    return "--", "./solver", "{a}", "{n}"


def test_suggest_keeps_to_the_tables_range_and_avoids_pending_runs(run, table, runs):
    assert run("suggest", table, "-t", "drag", "-n", 3, "-o", "next.csv").code == 0
    first = pd.read_csv("next.csv")
    assert list(first) == ["mach", "alpha"]
    assert first.mach.between(runs.mach.min(), runs.mach.max()).all()
    more = run("suggest", table, "-t", "drag", "-n", 3, "--pending", "next.csv")
    assert (
        len(pd.concat([first, pd.read_csv(io.StringIO(more.out))]).drop_duplicates())
        == 6
    )


def test_suggest_follows_the_goal_and_the_bounds(run, table):
    out = run("suggest", table, "-t", "drag", "--minimize", "--input", "MACH=0.7:1").out
    assert pd.read_csv(io.StringIO(out)).mach[0] == 0.7


def test_suggest_starts_from_a_header(run):
    Path("runs.csv").write_text("mach,ribs,drag\n")
    assert "--input" in run("suggest", "runs.csv", "-t", "drag").err
    bounds = "--input", "mach=0.6:0.9", "--input", "ribs=2:5:int"
    out = run("suggest", "runs.csv", "-t", "drag", "-n", 8, *bounds).out
    assert {line.split(",")[1] for line in out.split()} == {"ribs", *"2345"}


@pytest.mark.slow
def test_explore_runs_resumes_and_feeds_fit_and_suggest(run):
    command = script('[ $2 = 9 ] && echo bad mesh >&2 && exit 3; echo "drag = $1"')
    assert run(*EXPLORE, "--budget", 6, "-j", 3, *command).code == 0
    assert run(*EXPLORE, "--budget", 22, "-j", 3, *command).code == 0
    runs, folders = pd.read_csv("runs.csv"), sorted(Path("runs.csv.d").iterdir())
    assert len(runs) == len(folders) == 22
    assert runs.drag[runs.n < 9].equals(runs.a[runs.n < 9])
    (reason,) = {status.split(";")[0] for status in runs.status[runs.n == 9]}
    assert reason == "failed: exit status 3: bad mesh"
    assert json.loads((folders[0] / "inputs.json").read_text())["a"] in [*runs.a]
    fitted = run("fit", "runs.csv", "-t", "drag", "-o", "m.npz", "--no-cv")
    assert "drag from a, n:" in fitted.err
    assert run("suggest", "runs.csv", "-t", "drag").out.strip()[-2] == ","  # Whole.


def test_explore_has_no_shell_and_finds_files_from_its_folder(run):
    Path("case.txt").write_text("lift,drag\n1.5,2.5\n")
    command = *script('cp "$3" out.csv; echo "$4" > seen'), "case.txt", "$(x) {b} *"
    assert run(*EXPLORE, "--budget", 1, "--result", "out.csv", *command).code == 0
    assert pd.read_csv("runs.csv").loc[0, ["lift", "drag"]].tolist() == [1.5, 2.5]
    assert Path("runs.csv.d/0001/seen").read_text() == "$(x) {b} *\n"


def test_a_time_out_ends_the_program_and_its_children(run):
    os.mkfifo("held")
    reader = os.open("held", os.O_RDONLY | os.O_NONBLOCK)
    command = script("sleep 60 > ../../held & wait")
    assert run(*EXPLORE, "--budget", 1, "--timeout", 0.3, *command).code == 1
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # The end comes only once no child holds it.
    os.close(reader)
    assert "timed out after 0.3 s" in Path("runs.csv").read_text()


@pytest.mark.slow
def test_sigterm_records_no_failure(run):
    command = script(
        "[ -e ../0003 ] && kill -TERM $(cut -d' ' -f2 ../../.*.running-*) && sleep 60; "
        "echo 1"
    )
    arguments = [sys.executable, "-m", "kerode", *EXPLORE, "--budget", "9", *command]
    assert subprocess.run(arguments, capture_output=True, timeout=50).returncode == 130
    assert pd.read_csv("runs.csv").status.tolist() == ["ok", "ok"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--", "./absent", "{a}", "{n}"], "Cannot run './absent'"),
        (["--", "echo", "{a}", "{m}"], "has {n}"),
        (["--", "echo", "{a}", "{n}", "{a:.2f}"], "Write {a}"),
        (["--input", "c=x", "--", "echo"], "must look like"),
        (["--input", "a=0:2", "--", "echo"], "twice"),
        (["--constraint", "c=:1", "--", "echo"], "goes with --minimize"),
        (["--result", "../out", "--", "echo"], "within a run's folder"),
    ],
)
def test_explore_refuses_before_any_run(run, arguments, message):
    outcome = run(*EXPLORE, "--budget", 2, *arguments)
    assert (outcome.code, os.listdir()) == (1, [])
    assert message in outcome.err


@pytest.mark.parametrize(
    ("text", "wanted", "expected"),
    [
        ("step 1\nSolver done\n1.5D-3 2\n", [], [1.5e-3, 2]),
        ("x: 1\nconverged\na = 3\nCL = 0.5, CD: 1e-2\n", [], {"CL": 0.5, "CD": 0.01}),
        ("cd = 9\nCD = 2 counts\nbye\n", ["cd"], {"cd": 2}),
        ('{\n"cd": 2, "mesh": "fine"\n}', [], {"cd": 2, "mesh": "fine"}),
        ("# t cd\n0 9\n1 2\n", ["cd"], {"cd": 2}),
        ("1 2\n", ["cl", "cd"], {"cl": 1, "cd": 2}),
        ("cd = 1\ncd = 0,5\n", ["cd"], "not a plain number"),
        ("0,5\n", [], "decimal comma"),
        ("1 2\n", ["cd"], "2 numbers for 1"),
        ("cl = 1\n", ["cl", "cd"], {"cl": 1}),
        ('"CL","CD"\n1,2', ["cd", "cl"], {"cd": 2, "cl": 1}),
        ("cd [-] cl [-]\nm m\n1 2", ["cl", "cd"], {"cl": 2, "cd": 1}),
        ("cd,cm\n1,2", ["cl", "cd"], {"cd": 1}),
        ('log\n{\n "CL": 1\n}', ["cl"], {"cl": 1}),
        ("{'cl': 1.5, 'mesh': None}", [], {"cl": 1.5, "mesh": None}),
        ('cl = 1\n{"seconds": 3}', ["cl"], {"cl": 1}),
        ("\x1b[32mcl\x1b[0m = \u22120.5", ["cl"], {"cl": -0.5}),
        ("cl = 1\nold.cl = 3", ["cl"], {"cl": 1}),
        ("T = 300\nt = 2", ["T"], {"T": 300}),
        ("cl = 1/2", ["cl"], "not a plain number"),
        (
            "{'y': np.float64(-0.6), 'converged': np.True_}",
            [],
            {"y": -0.6, "converged": True},
        ),
        ("CL = 5.23\n VISCAL:  Convergence failed", ["cl"], {"status": NOT_CONVERGED}),
        ("Convergence failed\nretrying\nCL = 0.5", ["cl"], {"cl": 0.5}),
        ("cl = 1\nconverged = F", ["cl"], {"cl": 1, "converged": "F"}),
        pytest.param(
            "cd,cl\n" + "9,9\n" * 300_000 + "1,2",
            ["cl", "cd"],
            {"cl": 2, "cd": 1},
            id="long",
        ),
        pytest.param("cl = 1\n" + "7" * 400_000 + "x", ["cl"], {"cl": 1}, id="digits"),
        ("done\n", [], "ends in no result"),
        ("", [], "no output"),
    ],
)
def test_what_a_program_prints(text, wanted, expected):
    if isinstance(expected, str):
        with pytest.raises(Unreadable, match=expected):
            printed_outputs(text, wanted, ["a"])
    else:
        assert printed_outputs(text, wanted, ["a"]) == expected


@pytest.mark.slow
def test_explore_and_suggest_with_levels_fidelities_and_gradients(run):
    command = *script('echo "y = $1"; echo "d_y_d_a = 1"; echo $3 $4 > seen'), "{alloy}"
    more = "--input", "alloy=steel,brass", "--fidelity", "lo=1", "--fidelity", "hi=4"
    assert run(*EXPLORE, *more, "--budget", 8, *command, "{fidelity}").code == 0
    runs = pd.read_csv("runs.csv")
    assert list(runs) == ["a", "n", "alloy", "fidelity", "y", "d_y_d_a", "status"]
    assert runs.fidelity.tolist() == ["hi"] * 6 + ["lo"] * 5
    assert runs["d_y_d_a"].tolist() == [1] * 11
    assert Path("runs.csv.d/0011/seen").read_text() == f"{runs.alloy[10]} lo\n"
    assert run("suggest", "runs.csv", "-t", "y").out.endswith(
        ("steel,lo\n", "brass,lo\n")
    )
    assert run("fit", "runs.csv", "-t", "y", "-o", "m.npz", "--no-cv").code == 0
    model = kerode.load("m.npz")
    assert model.fidelities_ == ["lo", "hi"]
    assert model.categories_ == {2: ["brass", "steel"]}


@pytest.mark.parametrize(
    "none", ["-1.#IND", "1.#QNAN0", "-nan(ind)", "*****", "failed"]
)
def test_what_runtimes_print_for_no_number(none):
    found = printed_outputs(f"cl = 3\ncl = {none}\ncd = 2", ["cl", "cd"], [])
    assert str(found) == "{'cl': nan, 'cd': 2.0}"


def test_a_null_leaves_the_other_outputs():
    found = printed_outputs('{"cl": 1, "cd": null}', ["cl", "cd"], [])
    assert found == {"cl": 1, "cd": None}


@pytest.mark.slow
def test_a_campaigns_other_outputs_are_no_inputs_and_need_no_goal(run):
    command = script('echo "drag = $1"; echo "mass = $2"')
    assert run(*EXPLORE, "--budget", 6, *command).code == 0
    best = run(*EXPLORE, "--budget", 7, "--minimize", "-t", "mass", *command).out
    assert best.endswith(f"mass = {pd.read_csv('runs.csv').mass.min()}\n")
    assert "mass from a, n:" in run("cv", "runs.csv", "-t", "mass", "-j", 1).err
    fit = "fit", "runs.csv", "-t", "mass", "-o", "m.npz", "--no-cv"
    assert "mass from n:" in run(*fit, "--ignore", "A").err
    assert "mass from drag:" in run(*fit, "--inputs", "drag").err
    assert run("suggest", "runs.csv", "-t", "mass", "--input", "A=2:3").out[4] == "2"
    Path("runs.csv.json").write_text("{}")
    assert "'drag' may be a result" in run(*fit).err


def test_explore_finds_files_after_an_option_or_a_level_and_warns_of_slips(run):
    for name in ("tin.cfg", "zinc.cfg", "base.cfg", "tin", "zinc"):
        Path(name).write_text("y = 1\n")
    Path("mesh").mkdir()
    command = script('cat "${3#*=}" "$4" && test ! -e "$5"')
    more = "--base=base.cfg", "{m}.cfg", "{m}", "mesh", "{mahc}"
    outcome = run(*EXPLORE, "--input", "m=tin,zinc", "--budget", 1, *command, *more)
    assert outcome.code == 0
    assert "{mahc} is not an input" in outcome.err
    assert "mesh will not be the folder here" in outcome.err


@pytest.mark.parametrize("more", [[], ["--ignore", "case"], ["--inputs", "ribs"]])
def test_suggest_takes_levels_beside_the_other_inputs(run, more):
    rows = "A,2,tin,1\nB,4,zinc,2\nC,7,tin,\nD,,,\n"
    Path("t.csv").write_text("case,ribs,alloy,drag\n" + rows)
    outcome = run("suggest", "t.csv", "-t", "drag", "--input", "alloy=tin,zinc", *more)
    assert outcome.out.startswith("ribs,alloy\n")
    assert "1 of 3 runs have no result" in outcome.err
    assert "--input ribs=2:7:int" in outcome.err


@pytest.mark.slow
def test_explore_repeats_no_run_after_a_full_disk(run, monkeypatch):
    def filling(path, rows, separator):
        if len(rows := list(rows)) > 3:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        write_table(path, rows, separator)

    command = *EXPLORE, "--budget", 8, "-j", 3, *script('echo "y = $1"')
    with monkeypatch.context() as patch:
        patch.setattr("kerode.campaigns.store.table.write_table", filling)
        assert "No space left" in run(*command).err
    assert run(*command).code == 0
    runs = pd.read_csv("runs.csv")
    assert runs.y.equals(runs.a)
    assert len(runs) == len(os.listdir("runs.csv.d")) == 8
    assert not runs.duplicated(["a", "n"]).any()
    runs[:1].to_csv("runs.csv", index=False)
    assert "Took up" not in run(*command).err


def test_suggest_takes_a_threshold_and_constraints(run, runs):
    runs.assign(lift=runs.alpha).to_csv("t.csv", index=False)

    def suggested(*goal):
        out = run("suggest", "t.csv", "-t", "drag", "--ignore", "case", *goal).out
        return pd.read_csv(io.StringIO(out))

    near = suggested("--threshold", -0.5, "--inputs", "mach,alpha", "-n", 3)
    drag = np.tanh(10 * (near.mach - 0.8)) + 0.02 * near.alpha**2
    np.testing.assert_allclose(drag, -0.5, atol=0.25)
    held = suggested("--minimize", "--constraint", "lift=3:")
    assert held.alpha[0] == pytest.approx(3, abs=0.1)


@pytest.mark.slow
def test_explore_stops_at_a_tolerance(run):
    command = script('echo "y = $1"')
    assert run(*EXPLORE, "--budget", 30, "--tolerance", 0.1, *command).code == 0
    assert len(pd.read_csv("runs.csv")) == 21
