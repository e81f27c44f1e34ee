"""The reproduction writes what its report names, and judges by the numbers."""

import re
from itertools import product

import pandas as pd
import pytest

from kerode import studies
from kerode.studies.order_claims import judge


@pytest.mark.slow
def test_a_quick_run_of_every_study(tmp_path):
    report = studies.reproduce(output=tmp_path / "new", quick=True)
    text, folder = report.read_text(encoding="utf-8"), report.parent
    assert "quick run" in text
    linked = set(re.findall(r"\]\((\S+?)\)", text))
    assert {p.name for p in folder.iterdir()} == linked | {"report.md", "claims.csv"}

    claims = pd.read_csv(folder / "claims.csv")
    assert set(claims.study) == set(studies.STUDIES)
    assert claims.holds.dtype == bool
    assert text.count("**no**") == (~claims.holds).sum()
    assert not claims.measurement.str.contains(r"\b(?:nan|inf)\b").any()
    assert claims[claims.statement.str.contains("folds")].holds.tolist() == [True] * 3
    assert not claims[claims.source == "Table 3.1"].holds.item()


@pytest.mark.slow
def test_one_study_leaves_the_whole_report_alone(tmp_path):
    (tmp_path / "report.md").write_text("earlier")
    assert (
        studies.reproduce("depth", output=tmp_path, quick=True).stem == "depth-report"
    )
    assert (tmp_path / "report.md").read_text() == "earlier"


def test_an_unknown_study_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(ValueError, match="one of training, "):
        studies.reproduce("figure", output=tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(("order", "holds"), [(-3.5, True), (-1.0, False)])
def test_a_verdict_follows_the_errors(order, holds):
    methods = "polynomial", "ridge", "control", "rgd", "rdn"
    rows = product(["V¹", "V²", "degree 10"], [1, 2], methods, [10, 20, 40])
    table = pd.DataFrame(rows, columns=["head", "d", "method", "n"])
    claims = judge(table.assign(test_error=table.n**order, least_determinant=0.5))
    assert [c.holds for c in claims if "3.59" in c.statement] == [holds]
