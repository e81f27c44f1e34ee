"""Expands a study into its runs, and finds its mistakes before any of them starts."""

import math
import os
import tomllib
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from kerode._base.checks import require_count
from kerode.solvers import Solver
from kerode.sweeps.run import Run
from kerode.sweeps.settings import (
    SETTING_NAMES,
    Settings,
    as_named_solver,
    configured,
    option_names,
    require_known,
)
from kerode.sweeps.sources import SAMPLING_KEYS, Arrays, Source, SplitTable, sampled

Study = Mapping[str, Any] | str | os.PathLike[str]
Axes = dict[str, list[Any]]

MAX_RUNS = 200_000


class _ProblemEntry(NamedTuple):
    name: str
    source: Source | None  # None for a built-in function, which has axes of its own.
    axes: Axes


class _SolverEntry(NamedTuple):
    solver: Solver
    options: Axes
    axes: Axes


def expand(study: Study) -> list[Run]:
    """The distinct runs of problems × solvers × settings × seeds."""
    if isinstance(study, Mapping):
        return _expand(study, Path())
    if not isinstance(study, str | os.PathLike):
        raise TypeError(f"study must be a dict or a TOML file's path, got {study!r}.")
    try:
        text = Path(study).read_text(encoding="utf-8-sig")
        return _expand(tomllib.loads(text), Path(study).parent)
    except (ValueError, TypeError) as error:
        raise ValueError(f"{study}: {error}") from None


def _expand(study: Mapping[str, Any], folder: Path) -> list[Run]:
    for key in study:
        require_known("key", key, ("problems", "solvers", "settings", "seeds"))
    shared = _axes(study.get("settings", {}), "settings", SETTING_NAMES + SAMPLING_KEYS)
    problems = [_problem(entry, folder) for entry in _entries(study, "problems")]
    solvers = [_solver(entry) for entry in _entries(study, "solvers")]
    seeds = _seeds(study.get("seeds", 1))
    cells = [(p, s, shared | p.axes | s.axes) for p in problems for s in solvers]
    n_runs = len(seeds) * sum(_size(axes) * _size(s.options) for _, s, axes in cells)
    _require_bounded(n_runs)
    runs: dict[str, Run] = {}
    for problem, entry, axes in cells:
        variants = [configured(entry.solver, each) for each in _points(entry.options)]
        for point in _points(axes):
            sampling = {key: point.pop(key) for key in SAMPLING_KEYS if key in point}
            source = problem.source or sampled(problem.name, sampling)
            settings = Settings(**point)
            for solver, seed in product(variants, seeds):
                run = Run(problem.name, source, solver, settings, seed)
                runs.setdefault(run.id, run)
    return list(runs.values())


def _entries(study: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    if key not in study:
        raise ValueError(f"A study needs a list of {key}.")
    values = _values(key, study[key])
    return [v if isinstance(v, Mapping) else {"name": v} for v in values]


def _problem(entry: Mapping[str, Any], folder: Path) -> _ProblemEntry:
    name = entry.get("name")
    own: Collection[str] = ["name"]
    if "table" in entry:
        name, own = name or Path(entry["table"]).stem, [*own, *SplitTable.KEYS]
    elif "data" in entry:
        name, own = name or "data", [*own, "data"]
    is_sampled = len(own) == 1
    known = [*own, *SETTING_NAMES, *(SAMPLING_KEYS if is_sampled else ())]
    axes = _axes(entry, f"the problem {name!r}", known, leave=own)
    if not isinstance(name, str):
        raise ValueError(f"Each problem needs a name or a table, got {dict(entry)!r}.")
    if is_sampled:
        return _ProblemEntry(name, None, axes)
    if "table" in entry:
        return _ProblemEntry(name, SplitTable(entry, folder), axes)
    return _ProblemEntry(name, Arrays(entry["data"]), axes)


def _solver(entry: Mapping[str, Any]) -> _SolverEntry:
    if "name" not in entry:
        raise ValueError(f"Each solver needs a name, got {dict(entry)!r}.")
    solver = as_named_solver(entry["name"])
    names = option_names(solver)
    known = ["name", *names, *SETTING_NAMES]
    axes = _axes(entry, f"the solver {solver.name!r}", known, leave=["name"])
    options = {name: axes.pop(name) for name in names if name in axes}
    return _SolverEntry(solver, options, axes)


def _seeds(value: Any) -> list[int]:
    if isinstance(value, list | tuple | range | np.ndarray):
        seeds = _values("seeds", value)
    else:
        require_count("seeds (a count, or else a list)", value)
        seeds = _values("seeds", range(value))
    for seed in seeds:
        require_count("Each of seeds", seed, minimum=0)
    return seeds


def _axes(
    table: Any, where: str, known: Collection[str], leave: Collection[str] = ()
) -> Axes:
    if not isinstance(table, Mapping):
        raise ValueError(f"{where} must be a table of keys and values, got {table!r}.")
    for key in table:
        require_known(f"key in {where}", key, known)
    return {k: _values(k, value) for k, value in table.items() if k not in leave}


def _values(key: str, value: Any) -> list[Any]:
    """A list is an axis of the grid, and anything else is one value."""
    if key == "validation" and isinstance(value, tuple) and np.ndim(value[0]) == 2:
        value = [value]
    if not isinstance(value, list | tuple | range | np.ndarray):
        value = [value]
    if len(value) == 0:
        raise ValueError(f"{key} is an empty list, which would leave no runs.")
    _require_bounded(len(value))
    values = [
        v.tolist() if isinstance(v, np.generic | np.ndarray) else v for v in value
    ]
    is_one_list = key == "axes" and all(isinstance(v, int) for v in values)
    return [values] if is_one_list else values


def _size(axes: Axes) -> int:
    return math.prod(map(len, axes.values()))


def _points(axes: Axes) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, each, strict=True)) for each in product(*axes.values()))


def _require_bounded(n_runs: int) -> None:
    if n_runs > MAX_RUNS:
        raise ValueError(
            f"The study has {n_runs:,} runs or more, and the limit is {MAX_RUNS:,}. "
            "Split it into several, which may share a results file."
        )
