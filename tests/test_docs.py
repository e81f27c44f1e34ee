"""The manual's examples run, its links lead somewhere, and its names are real."""

import ast
import math
import re
import shutil
from pathlib import Path

import fmpy
import pytest

import kerode
from manual import follow, has_examples

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
FENCED = re.compile(r"^```.*?^```$|`[^`\n]*`", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
MESSAGE = re.compile(r"^\| `(.+?)` \|", re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


def the_design_holds_in_ngspice(text):
    """99% is 2.33 stds of a nearly linear headroom; the model's doubt adds a little."""
    design = {
        name: float(re.search(rf"^{name} +(\S+)$", text, re.MULTILINE)[1])
        for name in ("bias", "load")
    }
    ngspice = kerode.Program(
        ["ngspice", "-b", "amp.cir"], templates={"amp.tpl": "amp.cir"}
    )
    true = ngspice(**design)
    changes = [
        ngspice(**design | {name: 1.01 * value})["headroom"] - true["headroom"]
        for name, value in design.items()
    ]
    assert 2.2 < (true["headroom"] - 3) / math.hypot(*changes) < 3
    unit = fmpy.simulate_fmu("amp.fmu", start_values=design)
    assert unit["gain"][-1] == pytest.approx(true["gain"], rel=0.02)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", list(filter(has_examples, PAGES)), ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    if "ngspice -b" in text_of(page) and not shutil.which("ngspice"):
        pytest.skip("needs ngspice")
    monkeypatch.chdir(tmp_path)
    text = follow(page)
    if page.name == "tutorial.md":
        the_design_holds_in_ngspice(text)


def test_a_page_gets_its_output_and_fails_with_its_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    text = (
        "Save this as `a`:\n\n```text\n1\n2\n3\n```\n\n"
        "```console\n$ cat a\n$ cat \\\n  a\n...\n{}\n```\n\n"
        "```python\nprint(6 * 7)\n```\n\n```text\n{}\n```\n"
    )
    page.write_text(text.format("old", "old"))
    assert follow(page) == text.format(3, 42)
    for command in ("kerode info missing.npz", "cat missing.npz"):
        page.write_text(f"```console\n$ {command}\n```\n")
        with pytest.raises(AssertionError, match="No such file"):
            follow(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = LINK.findall(FENCED.sub("", text_of(page)))
    assert [t for t in targets if not (page.parent / t).exists()] == []


def test_troubleshooting_quotes_real_messages():
    strings = "\n".join(
        node.value
        for module in ROOT.glob("python/kerode/**/*.py")
        for node in ast.walk(ast.parse(text_of(module)))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    quoted = MESSAGE.findall(text_of(ROOT / "docs" / "troubleshooting.md"))
    parts = [part.strip() for message in quoted for part in message.split("…")]
    assert parts
    assert [part for part in parts if part not in strings] == []


def test_every_public_name_is_listed():
    listed = re.findall(r"`(\w+)", text_of(ROOT / "docs" / "reference.md"))
    assert set(kerode.__all__) - set(listed) == set()
