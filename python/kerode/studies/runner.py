"""Runs studies, and writes their pictures, numbers and report."""

import operator
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from kerode._base.files import atomic_write, require_writable
from kerode._base.progress import progress_bar
from kerode.execution.tasks import run_tasks
from kerode.studies import (
    acceleration,
    batches,
    conditioning,
    depth,
    graphs,
    lazy,
    mean_field,
    orders,
    printed,
    rotations,
    training,
    warps,
)
from kerode.studies.base import Claim, Findings, Study

STUDIES: dict[str, Study] = {
    "training": training.STUDY,
    "printed": printed.STUDY,
    "conditioning": conditioning.STUDY,
    "batches": batches.STUDY,
    "depth": depth.STUDY,
    "warps": warps.STUDY,
    "orders": orders.STUDY,
    "lazy": lazy.STUDY,
    "bregman": acceleration.STUDY,
    "particles": mean_field.STUDY,
    "rotations": rotations.STUDY,
    "graphs": graphs.STUDY,
}

_PREAMBLE = """# The thesis, reproduced

Claims are paraphrased from chapter 3 of M. Raviola, *Training Kernel Neural ODEs with
optimal control and Riemannian optimization*, Politecnico di Torino, 2022. Unless a
study says otherwise, errors are relative L² errors, tested on a midpoint grid. A claim
cannot be decided from the text if it fails here but turns on a setting that the text
leaves open."""

_QUICK = """**This is a quick run**, with fewer points and iterations than the thesis.
It shows that the studies work; its verdicts say nothing about the claims."""


def reproduce(
    study: str | None = None,
    *,
    output: str | Path,
    quick: bool = False,
    scheduler: str | None = None,
    progress: bool = False,
) -> Path:
    """Run one of ``STUDIES``, or all, into the folder ``output``; return the report.

    The fits run on this machine's cores, or on the Dask cluster at ``scheduler``.
    """
    if study is not None and study not in STUDIES:
        raise ValueError(f"study must be one of {', '.join(STUDIES)}; got {study!r}.")
    folder, prefix = Path(output), "" if study is None else f"{study}-"
    folder.mkdir(parents=True, exist_ok=True)
    require_writable(report := folder / f"{prefix}report.md")

    jobs = {name: STUDIES[name].jobs(quick) for name in ([study] if study else STUDIES)}
    flat = [job for group in jobs.values() for job in group.values()]
    done: dict[int, Any] = {}
    with progress_bar("fits", len(flat), shown=progress) as advance:
        for index, outcome in run_tasks(operator.call, flat, scheduler=scheduler):
            done[index] = outcome
            advance(f"{len(done)} of {len(flat)}")

    outcomes = (done[index] for index in range(len(flat)))
    sections, claims = [_PREAMBLE, *[_QUICK] * quick], []
    with progress_bar("pictures", len(jobs), shown=progress) as advance:
        for name, group in jobs.items():
            findings = STUDIES[name].conclude({key: next(outcomes) for key in group})
            sections += _write(name, findings, folder)
            claims += [
                {"study": name, **claim._asdict(), "verdict": claim.verdict}
                for claim in findings.claims
            ]
            advance(name)
    with atomic_write(folder / f"{prefix}claims.csv") as path:
        pd.DataFrame(claims).to_csv(path, index=False)
    with atomic_write(report) as path:
        path.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    return report


def _write(name: str, findings: Findings, folder: Path) -> list[str]:
    """Save a study's files, and return its paragraphs of the report."""
    for stem, table in findings.tables.items():
        with atomic_write(folder / f"{stem}.csv") as path:
            table.to_csv(path, index=False)
    for stem, figure in findings.figures.items():
        with atomic_write(folder / f"{stem}.png") as path:
            figure.savefig(path, dpi=90)
    return [
        f"## {STUDIES[name].title}",
        STUDIES[name].method,
        _claims_table(findings.claims),
        "Numbers: " + ", ".join(f"[{s}.csv]({s}.csv)" for s in findings.tables),
        *(f"![{stem}]({stem}.png)" for stem in findings.figures),
    ]


def _claims_table(claims: Iterable[Claim]) -> str:
    rows = [
        f"| {' | '.join([*claim[:3], claim.verdict])} |".replace("| no |", "| **no** |")
        for claim in claims
    ]
    return "\n".join(
        ["| Where | Claim | Measured | Holds |", "|---|---|---|---|", *rows]
    )
