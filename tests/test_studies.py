"""The reproduction writes what its report names, and judges by the numbers."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest

from kerode import studies
from kerode.studies.base import Setting
from kerode.studies.order_claims import judge
from kerode.studies.orders import _kernel_ridge
from kerode.studies.printed import _multigrid


@pytest.mark.slow
def test_a_quick_run_of_every_study(tmp_path):
    report = studies.reproduce(output=tmp_path / "new", quick=True)
    text, folder = report.read_text(encoding="utf-8"), report.parent
    assert "quick run" in text
    linked = set(re.findall(r"\]\((\S+?)\)", text))
    assert {p.name for p in folder.iterdir()} == linked | {"report.md", "claims.csv"}

    claims = pd.read_csv(folder / "claims.csv")
    assert set(claims.study) == set(studies.STUDIES)
    assert claims.holds.isna().equals(
        claims.verdict.str.startswith("cannot be decided")
    )
    assert text.count("**no**") == claims.holds.eq(False).sum()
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


def verdict(phrase, control_error):
    methods = "polynomial", "ridge", "control", "rgd", "rdn"
    rows = product(["V¹", "V²", "degree 10"], [1, 2], methods, [10, 20, 40])
    table = pd.DataFrame(rows, columns=["head", "d", "method", "n"])
    errors = control_error(table.n).where(table.method == "control", 1 / table.n)
    claims = judge(table.assign(test_error=errors, least_determinant=0.5))
    return next(claim.holds for claim in claims if phrase in claim.statement)


def test_a_verdict_follows_the_errors_and_the_open_range_of_n():
    assert verdict("3.59", lambda n: n**-3.5) is True
    assert verdict("3.59", lambda n: n**-1.0) is None  # Other sizes might give it.
    assert verdict("best of the three", lambda n: 0.5 / n) is True
    assert verdict("best of the three", lambda n: 2 / n) is False
    assert verdict("best of the three", lambda n: 25 / n**2) is None  # From N = 25 on.


def test_kernel_ridge_minimises_the_mean_square_of_the_thesis():
    setting = Setting("arctan", 1, "V¹", 20)
    model = _kernel_ridge(setting, setting.validation_x)
    x, y = setting.labelled(setting.x)
    # Half the gradient of (1.82) is K ((Kβ - y) / N + γβ), for a γ on the grid (3.50).
    gammas = (y - model.predict(x)) / 20 / model.dual_coef_
    np.testing.assert_allclose(gammas, 1e-5, rtol=1e-6)


def test_the_coarse_jacobian_repels_the_solution_just_where_multigrid_fails():
    mild, stiff = (_multigrid(gamma, "refitted", 100) for gamma in (1e-2, 1e-4))
    assert mild["least_eigenvalue"] > 0 > stiff["least_eigenvalue"]
    assert mild["residual"] < 1e-7 < 1e-3 < stiff["residual"]
