"""Runs the gallery's scripts, and checks what docs/gallery.md says of each."""

import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parent.parent


def property_table(script):
    assert abs(script.errors).max() < 0.01


def external_program(script):
    assert set(script.runs["status"]) == {"ok", "failed: RuntimeError: diverged"}
    # This band about the drag rise covers a third of the bounds.
    offset = script.later["mach"] - 0.82 + 0.002 * script.later["alpha"] ** 2
    assert np.mean(abs(offset) < 0.05) > 0.45


def spice_circuit(script):
    # With little base current the gain is near Rc / Re; with much, it is lost.
    assert script.gain[0, -1] == pytest.approx(1000 / 220, rel=0.5)
    assert script.gain[-1, 0] < 2 < 20 < script.gain.max()


def failure_probability(script):
    # The count has about 230 failures, so its own error is 7%.
    assert script.risk.probability == pytest.approx(script.counted, rel=0.2)


def moving_shock(script):
    assert script.errors["With coordinates"] < script.errors["Without coordinates"] / 10


def gradients_and_coarse_runs(script):
    plain, with_gradients, with_coarse = script.errors.values()
    assert with_gradients < plain / 1.5
    assert with_coarse < plain / 5


def solver_comparison(script):
    fixed = {name: run.objective for name, run in script.at_fixed_depth.items()}
    assert fixed.pop("gd") > 2 * fixed["newton"]
    np.testing.assert_allclose(list(fixed.values()), fixed["newton"], rtol=1e-6)
    grown = {name: run.objective for name, run in script.layer_by_layer.items()}
    assert grown.pop("rdn") < min(grown.values()) / 100


def two_spirals(script):
    assert script.accuracy > 0.97
    assert not script.result.folds


def circle_to_star(script):
    assert script.miss < 0.01
    assert not script.result.folds


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("gallery/*.py")), ids=lambda path: path.stem
)
def test_a_script_shows_what_its_page_says(path, tmp_path, monkeypatch):
    if path.stem == "spice_circuit" and not shutil.which("ngspice"):
        pytest.skip("needs ngspice")
    monkeypatch.chdir(tmp_path)

    script = SimpleNamespace(**runpy.run_path(path, run_name="__main__"))
    pyplot.close("all")

    globals()[path.stem](script)
    assert (tmp_path / f"{path.stem}.png").exists()
    assert f"(../gallery/{path.name})" in (ROOT / "docs/gallery.md").read_text("utf-8")
