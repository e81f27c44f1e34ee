"""Run the benchmarks, and write their tables into the manual.

A section is a script in this folder with a function ``run(quick)`` that returns
Markdown. Each runs in a fresh process, and replaces only the text between the lines
``<!-- bench:NAME -->`` and ``<!-- /bench:NAME -->``, on the page that has them.
"""

import argparse
import ast
import importlib
import inspect
import os
import platform
import re
import sys
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_info

from measure import in_fresh_process

FOLDER = Path(__file__).resolve().parent
PAGES = FOLDER.parent / "docs" / "benchmarks"
LIBRARIES = {
    "numpy": "numpy",
    "scipy": "scipy",
    "sklearn": "scikit-learn",
    "smt": "smt",
    "botorch": "botorch",
    "optuna": "optuna",
    "egobox": "egobox",
    "gpboost": "gpboost",
    "lightgbm": "lightgbm",
    "CoolProp": "CoolProp",
    "cantera": "cantera",
    "neuralfoil": "neuralfoil",
    "onnxruntime": "onnxruntime",
    "jax": "jax",
    "torch": "torch",
    "pykeops": "pykeops",
    "kymatio": "kymatio",
}


def sections() -> list[str]:
    return [
        path.stem
        for path in sorted(FOLDER.glob("*.py"))
        if any(
            isinstance(node, ast.FunctionDef) and node.name == "run"
            for node in ast.parse(path.read_text("utf-8")).body
        )
    ]


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)", text, re.M))
    name = fields.get("model name", platform.machine())
    if "cpu family" in fields:  # A virtual machine's name may not give the generation.
        name += f" {fields['cpu family']}/{fields['model']}"
    return f"{name}, {os.cpu_count()} CPUs"


def blas_kernels() -> list[str]:
    """A setting such as OPENBLAS_CORETYPE can slow the peers without a word."""
    found = {pool.get("architecture") for pool in threadpool_info()}
    return [f"BLAS {'/'.join(sorted(found - {None}))}"]


def measure_section(name: str, quick: bool, folders: dict[str, Path]) -> str:
    """The script's Markdown, and under it the command, hardware and versions."""
    import kerode
    from kerode._base.native import INSTRUCTION_SET

    run = importlib.import_module(name).run
    accepted = inspect.signature(run).parameters
    options: dict[str, Any] = {k: v for k, v in folders.items() if k in accepted}
    text = run(quick=quick, **options).strip()
    flags = " --quick" * quick + " --data DIR" * ("data" in options)
    flags += " --baseline OLD" * ("baseline" in options)
    versions = [
        f"kerode {kerode.__version__} {INSTRUCTION_SET}",
        *(
            f"{k} {version(k)}"
            for module, k in LIBRARIES.items()
            if module in sys.modules
        ),
        *blas_kernels(),
    ]
    return (
        f"{text}\n\n<sub>`python bench/run.py {name}{flags}` on {hardware()}; "
        f"{', '.join(versions)}.</sub>"
    )


def page_of(name: str) -> Path:
    """The page that has this section, or else a new one."""
    for page in sorted(PAGES.parent.rglob("*.md")):
        if f"<!-- bench:{name} -->" in page.read_text("utf-8"):
            return page
    return PAGES / f"{name}.md"


def with_section(page: str, name: str, text: str) -> str:
    """``page`` with this section's text replaced, or added under a new heading."""
    start, end = f"<!-- bench:{name} -->", f"<!-- /bench:{name} -->"
    if start not in page and end not in page:
        page += f"\n## {name.replace('_', ' ').capitalize()}\n\n{start}\n{end}\n"
    before, _, rest = page.partition(start)
    if page.count(start) != 1 or rest.count(end) != 1:
        raise ValueError(f"The page needs one {start}, followed by one {end}.")
    return f"{before}{start}\n\n{text}\n\n{end}{rest.partition(end)[2]}"


def main() -> int:
    known = sections()
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("section", nargs="*", help=f"any of {', '.join(known)}; all by default")
    add("--quick", action="store_true", help="smaller cases and fewer repeats")
    add("--data", type=Path, metavar="DIR", help="a folder of real tables and splits")
    add("--cache", type=Path, metavar="DIR", help="where slow results are kept")
    add("--baseline", type=Path, metavar="OLD", help="an earlier release's folder")
    add("--page", type=Path, metavar="FILE", help="write there instead")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.section if name not in known]:
        parser.error(f"no section {unknown[0]!r}; choose from {', '.join(known)}")
    pages = arguments.page.parent if arguments.page else PAGES
    for folder in (arguments.data, arguments.baseline, pages):
        if folder and not folder.is_dir():
            parser.error(f"{folder} is not a folder")
    given = vars(arguments)
    folders = {k: given[k] for k in ("data", "cache", "baseline") if given[k]}

    failed = []
    for name in arguments.section or known:
        print(f"\n## {name}\n", flush=True)
        try:
            text = in_fresh_process(measure_section, name, arguments.quick, folders)
            print(text, flush=True)
            page = arguments.page or page_of(name)
            old = page.read_text("utf-8") if page.exists() else "# Benchmarks\n"
            page.write_text(with_section(old, name, text), "utf-8")
        except Exception:  # One missing peer should not cost the other sections.
            traceback.print_exc()
            failed.append(name)
    if failed:
        print(f"Failed, and left as they were: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
