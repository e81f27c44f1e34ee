"""Goals, rules, yields and robust designs on the command line."""

import io
import re

import pandas as pd
import pytest

import kerode


@pytest.mark.slow
def test_explore_finds_a_front_within_its_rule_and_suggest_keeps_to_it(run):
    box = "--input", "a=0:1", "--input", "b=0:1", "-o", "runs.csv", "--budget", 10
    goal = "--pareto", "min:cost,max:gain"
    command = "--", "echo", "cost={a}", "gain={b}"

    code, out, _ = run("explore", *box, *goal, "--allow", "b <= a", *command)

    runs = pd.read_csv("runs.csv")
    assert (code, len(runs)) == (0, 10)
    assert (runs.b <= runs.a).all()
    assert f"cost = {runs.cost.min()}" in out.splitlines()[0]
    assert f"gain = {runs.gain.max()}" in out.splitlines()[-1]
    out = run("suggest", "runs.csv", "-t", "gain", "--maximize").out
    ((a, b),) = pd.read_csv(io.StringIO(out)).to_numpy()
    assert 0.9 < b <= a
    assert "only one of" in run("suggest", "runs.csv", *goal, "--minimize").err


@pytest.mark.slow
def test_compliance_and_robust_design(run):
    x = pd.DataFrame(6 * kerode.datasets.halton(30, 2), columns=["a", "b"])
    y = pd.DataFrame({"p": x.a + x.b, "cost": x.a})
    kerode.save(kerode.KerODERegressor(n_layers=1).fit(x, y), "m.npz")
    normal = "-i", "a=normal:0:1", "-i", "b=normal:0:1"

    out = run(
        "compliance", "m.npz", "--limit", "P=:1", *normal, "--correlation", "a,b=-0.5"
    ).out
    assert float(re.search(r"hold\) = ([\d.]+)", out)[1]) == pytest.approx(
        0.841, abs=0.003
    )
    design = (
        "--minimize",
        "cost",
        "--limit",
        "p=3:",
        "--input",
        "b=1",
        "--tolerance",
        "a=0.1",
    )
    out = run("robust-design", "m.npz", *design).out
    assert float(re.search(r"\na +([\d.]+)", out)[1]) == pytest.approx(
        2.2326, abs=0.005
    )
    assert "p binds" in out
