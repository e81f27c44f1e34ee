"""The report says what the runs say, and shows a user's text as text."""

import base64
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from lxml import html

import kerode
from kerode import goals

U = (kerode.datasets.halton(24, 2) + 1) / 2
NAME = "<script>$\\x$&{{7*7}}"
X = pd.DataFrame({NAME: U[:, 0], "r": 10 ** (2 + 2 * U[:, 1])})
Y = pd.DataFrame({"power": 5 * U[:, 0] + U[:, 1], "gain": 20 * U[:, 0] + 10})
Y[U[:, 1] > 0.8] = np.nan
BOUNDS = {NAME: (0, 1), "r": (100, 1e4, "log")}


def told(goal, path=None, rows=slice(None)):
    campaign = kerode.Campaign(BOUNDS, goal, path)
    campaign.tell(X[rows], Y[rows], reason="<img src=x> at step 7")
    return campaign


def sections(path):
    """Each one's element, by its heading."""
    page = html.parse(str(path)).getroot()
    return {own.findtext("h2"): own for own in page.iter("section")}


def rows_of(section):
    return [[cell.text_content().strip() for cell in row] for row in section.iter("tr")]


def figures_in(element):
    return [
        float(n) for n in re.findall(r"(?<![\w.])\d+(?:\.\d+)?", element.text_content())
    ]


@pytest.mark.slow
def test_a_saved_campaign_is_reported_by_its_own_goal(run):
    told(goals.Minimize("power", {"gain": (20, None)}), "runs.csv")
    kerode.Campaign(BOUNDS, path="runs.csv").pending = X[:0]  # It states no goal.
    before = {file: file.read_bytes() for file in Path().iterdir()}
    assert run("report", "runs.csv", "-o", "report.html").code == 0
    assert {file: file.read_bytes() for file in before} == before
    answer, trust, effects, failures, _ = (found := sections("report.html")).values()
    assert [*found][::4] == ["The answer", "Progress"]

    best = Y[Y.gain >= 20].power.idxmin()
    cells = {row[0]: row[1:] for row in rows_of(answer)}
    assert float(cells[NAME][0]) == pytest.approx(X[NAME][best], rel=1e-6)
    assert float(cells["gain"][2].split()[0]) == pytest.approx(Y.gain[best] - 20, 0.01)
    assert all(float(row[1]) < 0.01 for row in rows_of(trust)[1:])
    assert rows_of(effects)[1][::2] == [NAME, "100%"]
    assert rows_of(failures)[1][:2] == [
        str(Y.gain.isna().sum()),
        "<img src=x> at step 7",
    ]

    page = html.parse("report.html").getroot()
    assert not page.xpath("//script | //*[@onerror]")
    assert all(link.startswith("data:") for *_, link, _ in page.iterlinks())
    pictures = [
        ElementTree.fromstring(base64.b64decode(source.partition(",")[2]))
        for source in page.xpath("//img/@src")
    ]
    assert any(NAME in picture.itertext() for picture in pictures)


@pytest.mark.slow
def test_the_front_and_a_threshold_come_first(tmp_path):
    path = kerode.report(
        told(goals.Pareto("power", "gain"), rows=slice(9)), tmp_path / "r.html"
    )
    y = Y[:9].dropna()
    beaten = [((y.power < p) & (y.gain > g)).any() for p, g in y.to_numpy()]
    listed = {int(row[0]) - 1 for row in rows_of(sections(path)["The answer"])[1:]}
    assert listed == set(y.index[~np.array(beaten)])
    campaign = kerode.Campaign({NAME: (0, 1)}, goals.Threshold(24))
    campaign.tell(X[[NAME]], 20 * U[:, 0] + 10)
    kerode.report(campaign, path)
    assert figures_in(sections(path)["The answer"].find("p"))[:2] == [24, 30]


@pytest.mark.slow
def test_a_plain_table_takes_its_goal_from_the_command(run, runs):
    runs[:10].assign(mass=runs.alpha + 100).to_csv("runs.csv", index=False)
    goal = "-t", "drag", "--minimize", "--constraint", "mass=:90"
    assert run("report", "runs.csv", *goal, "--title", "<i>").code == 0
    answer = sections("runs.html")["The answer"].text_content()
    assert f"nearest is run {runs.alpha[:10].idxmin() + 1}." in answer
    assert f"misses by {runs.alpha[:10].min() + 10:.3g}" in answer


def test_a_campaign_without_a_success_still_says_why(tmp_path):
    campaign = told(goals.Maximize("gain"), rows=U[:, 1] > 0.8)
    found = sections(kerode.report(campaign, tmp_path / "r.html"))
    assert [*found] == ["The answer", "Where runs failed"]
    assert "no run has succeeded" in found["The answer"].text_content()


@pytest.mark.slow
def test_a_model_shows_the_test_that_it_was_saved_with(run):
    pd.concat([X, Y.power], axis=1).to_csv("runs.csv", index=False)
    run("fit", "runs.csv", "-t", "power", "-o", "amp.npz")
    (errors,) = kerode.load("amp.npz").assessment_.errors
    observed, predicted, *_ = np.transpose(errors.points)
    np.testing.assert_allclose(observed, Y.power.dropna())
    assert np.abs(observed - predicted).max() == pytest.approx(errors.max_error)
    assert run("report", "amp.npz").code == 0
    found = sections("amp.html")
    trust = found["How far to trust it"]
    assert float(rows_of(trust)[1][1]) == pytest.approx(errors.rmse, rel=0.05)
    assert len(trust.findall(".//img")) == 1
    assert "Runs fail in a region" in found["Where runs failed"].text_content()
    assert run("report", "amp.npz", "runs.csv").code == 0
    failed = rows_of(sections("amp.html")["Where runs failed"])[-1][1].split(" to ")
    ends = X.r[Y.power.isna()].agg(["min", "max"])
    np.testing.assert_allclose(np.array(failed, float), ends, 1e-3)


@pytest.mark.slow
def test_a_model_is_tested_only_on_its_own_runs(tmp_path):
    labels, path = U[:, 0] > 0.3, tmp_path / "r.html"
    classifier = kerode.KerODEClassifier().fit(X, labels)
    trust = sections(kerode.report(classifier, path))["How far to trust it"]
    assert "has not been tested" in trust.text_content()
    trust = sections(kerode.report(classifier, path, X, labels))["How far to trust it"]
    mistakes, n_runs, by_guessing = figures_in(trust)
    assert (n_runs, by_guessing) == (24, round(100 * (1 - labels.mean())))
    assert mistakes < by_guessing / 2
    with pytest.raises(ValueError, match="not the 24 runs"):
        kerode.report(classifier, path, X[:20], labels[:20])


@pytest.mark.slow
def test_a_campaign_for_a_curve_reports_that_curve(run):
    def probe(a, idle):
        t = np.linspace(0, 1, 12)
        return {"t": t, "volts": np.sin(a + t)}

    bounds = {"a": (0, 1), "idle": (0, 1)}
    kerode.Campaign(bounds, goals.FieldAccuracy("volts"), "runs.csv").run(probe, 8)
    assert run("report", "runs.csv").code == 0
    found = sections("runs.html")
    assert "predicts volts from a and idle" in found["The answer"].text_content()
    assert rows_of(found["What matters"])[1:] == [["a", "100%"], ["idle", "0%"]]


def test_bad_requests_are_refused(run, model):
    told(goals.Maximize("gain"), "runs.csv", slice(2))
    Path("mine.html").write_text("<p>kerode is mentioned here.")
    for arguments, message in (
        (["runs.csv", "-o", "mine.html"], "--force"),
        (["runs.csv", "-o", "r.pdf"], "must end in .html"),
        (["runs.csv", "runs.csv"], "goes after a saved model"),
        (["runs.csv", "-t", "speed", "--minimize"], "but the outputs are"),
        (["runs.csv", "-t", "speed,gain", "--minimize"], "names 'speed', but"),
        (["runs.csv", "-t", "gain"], "goes with a goal"),
        ([model, "--minimize"], "not a model"),
        (["absent.csv"], "absent.csv"),
    ):
        found = run("report", *arguments)
        assert (found.code, message in found.err) == (1, True), found.err
    settings = json.loads(Path("runs.csv.json").read_text())
    Path("runs.csv.json").write_text(json.dumps(settings | {"goal": {"kind": "eval"}}))
    assert "goal is damaged" in run("report", "runs.csv").err
    with pytest.raises(ValueError, match="no runs"):
        kerode.report(kerode.Campaign(BOUNDS), "r.html")
    with pytest.raises(TypeError, match="takes a Campaign"):
        kerode.report("runs.csv", "r.html")
