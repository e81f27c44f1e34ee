"""The benchmark command rewrites its own sections of the page, and nothing else."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = {
    "plain": "def run(quick=False):\n    return rf'\\1 quick={quick}'",
    "tables": "def run(quick=False, data=None):\n    return data.name",
    "broken": "def run(quick=False):\n    raise ImportError('no peer')",
}
PLAIN = "<!-- bench:plain -->\nstale\n<!-- /bench:plain -->"
BROKEN = "<!-- bench:broken -->\nkept\n<!-- /bench:broken -->"


@pytest.fixture
def bench(tmp_path):
    page, folder = tmp_path / "docs" / "benchmarks" / "page.md", tmp_path / "bench"
    page.parent.mkdir(parents=True)
    folder.mkdir()
    for name in ("run.py", "measure.py"):
        shutil.copy(Path(__file__).parents[1] / "bench" / name, folder)
    for name, code in SCRIPTS.items():
        (folder / f"{name}.py").write_text(code)

    def run(text, *arguments):
        page.write_text(text)
        command = [sys.executable, folder / "run.py", *arguments]
        done = subprocess.run(command, capture_output=True, text=True)
        return done, page.read_text()

    return run


@pytest.mark.slow
def test_prose_and_failed_sections_stay(bench, tmp_path):
    done, page = bench(f"A\n{PLAIN}\nB\n{BROKEN}\n", "--quick", "--data", tmp_path)
    assert done.returncode == 1
    assert "left as they were: broken" in done.stderr
    assert page.startswith("A\n<!-- bench:plain -->\n\n\\1 quick=True\n")
    assert "`python bench/run.py plain --quick` on " in page
    assert page.endswith(f"<!-- /bench:plain -->\nB\n{BROKEN}\n")
    new_page = (tmp_path / "docs" / "benchmarks" / "tables.md").read_text()
    assert f"## Tables\n\n<!-- bench:tables -->\n\n{tmp_path.name}\n" in new_page
    assert "stale" not in page


def test_a_lost_marker_costs_no_text(bench):
    before = "<!-- bench:plain -->\nprose\n"
    done, page = bench(before, "plain")
    assert (done.returncode, page) == (1, before)


def test_an_unknown_section_lists_the_known_ones(bench):
    assert "choose from broken, plain, tables" in bench("", "nope")[0].stderr
