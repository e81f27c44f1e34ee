"""Runs each page's Python blocks in order, as a reader would."""

import ast
import re
from pathlib import Path

import pytest

import kerode

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FENCED = re.compile(r"^```.*?^```$|`[^`\n]*`", re.MULTILINE | re.DOTALL)
LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
MESSAGE = re.compile(r"^\| `(.+?)` \|", re.MULTILINE)


def text_of(page):
    return page.read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(text_of(p))], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, names = text_of(page), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, block.start(1)) + block[1]
        exec(compile(source, page, "exec"), names)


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


@pytest.mark.parametrize("page", ["api.md", "reference.rst"])
def test_every_public_name_is_listed(page):
    listed = re.findall(r"(?:`|:: kerode\.)(\w+)", text_of(ROOT / "docs" / page))
    shown_with_their_modules = {"sweep", "Gaussian", "Matern52"}
    public = {*kerode.__all__, *kerode._LAZY_MODULES} - shown_with_their_modules
    assert public - set(listed) == set()
