"""One page of HTML about a campaign or a model; docs/report.md."""

import os
import warnings
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

import kerode
from kerode._base.files import atomic_write, require_own, require_writable
from kerode._base.text import printable
from kerode.reports import answers, effects, history, trust
from kerode.reports.subject import Subject

__all__ = ["report"]

_SECTIONS = {
    "The answer": answers.answer,
    "How far to trust it": trust.trust,
    "What matters": effects.effects,
    "Where runs failed": history.failures,
    "Progress": history.progress,
}
_MARK = b'<meta name="generator" content="kerode'


def report(
    subject: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    y: Any = None,
    *,
    title: str | None = None,
    force: bool = False,
) -> Path:
    """Write one HTML file that needs no network, with the answer first.

    Args:
        subject: a ``Campaign``, or a fitted estimator.
        X, y: the runs that an estimator was fitted to, as ``fit`` took them. They test
            a model that holds no held-out errors, and show why runs failed.
        title: by default, the names of the outputs.
        force: replace a file that is no earlier report.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"report takes a campaign or a model, and then a path; got "
            f"{type(path).__name__} for the path."
        )
    if (target := Path(path)).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The file's name must end in .html, got {str(path)!r}.")
    require_writable(target)
    if not force:
        require_own(target, lambda found: _MARK in found.read_bytes()[:400])
    about = Subject.of(subject, X, y)
    with warnings.catch_warnings():  # The browser sets the pictures' text.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        sections = {name: list(blocks(about)) for name, blocks in _SECTIONS.items()}
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: printable(str(value)),
        trim_blocks=True,
    )
    template = files(__package__).joinpath("page.html.in").read_text("utf-8")
    page = environment.from_string(template).render(
        title=title or about.title,
        summary=about.summary,
        sections={name: blocks for name, blocks in sections.items() if blocks},
        version=kerode.__version__,
    )
    with atomic_write(target) as temporary:
        temporary.write_text(page, "utf-8")
    return target
