"""One run of a sweep, from its description to its record."""

import hashlib
import json
import platform
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from kerode._base.checks import Array
from kerode._base.native import INSTRUCTION_SET
from kerode.losses import Loss
from kerode.model import Model
from kerode.problems import Problem
from kerode.solvers import Solver
from kerode.solvers.driver import solve
from kerode.solvers.result import Iterate
from kerode.sweeps.record_format import Record
from kerode.sweeps.records import FAILED
from kerode.sweeps.settings import Settings, configured, describe_solver
from kerode.sweeps.sources import Source

# Testing every iterate would cost more than training, so tests thin out by this factor.
_CHECKPOINT_GROWTH = 1.3


@dataclass(frozen=True)
class Run:
    problem: str
    source: Source
    solver: Solver
    settings: Settings
    seed: int

    @cached_property
    def description(self) -> Record:
        return {
            "problem": self.problem,
            **describe_solver(self.solver),
            "settings": self.source.describe() | self.settings.in_effect(self.solver),
            "seed": self.seed,
        }

    @cached_property
    def id(self) -> str:
        # Read back with every number a float, so that 5 and 5.0 are the same run.
        described = self.description | {"seed": str(self.seed)}
        plain = json.loads(json.dumps(described), parse_int=float)
        text = json.dumps(plain, sort_keys=True)
        return hashlib.sha256(text.encode()).hexdigest()[:16]


def perform(run: Run) -> Record:
    try:
        return _record(run, _measure(run))
    except Exception as error:
        message = f"{type(error).__name__}: {error}"
        return _record(run, {"status": FAILED, "message": message})


def crashed(run: Run) -> Record:
    message = "The process of this run died, perhaps for lack of memory."
    return _record(run, {"status": FAILED, "message": message})


def _record(run: Run, outcome: Record) -> Record:
    return {
        "id": run.id,
        **run.description,
        **outcome,
        "finished_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "environment": _environment(),
    }


def _measure(run: Run) -> Record:
    data, settings = run.source.load(run.seed), run.settings
    solver: Any = run.solver
    if hasattr(solver, "seed"):
        solver = configured(solver, {"seed": run.seed})
    checkpoints: dict[int, Iterate] = {}
    iterations = count()

    def keep(iterate: Iterate) -> None:
        # They are tested after the solve, so that max_time is spent on training alone.
        k = next(iterations)
        if k >= _CHECKPOINT_GROWTH * max(checkpoints, default=0):
            checkpoints[k] = iterate

    problem = settings.problem(data.x, data.y, solver, run.seed)
    result = solve(
        problem,
        solver,
        max_iter=settings.max_iter,
        tol=settings.tol,
        max_time=settings.max_time,
        patience=settings.patience if isinstance(problem, Problem) else None,
        perturb=settings.perturb,
        seed=run.seed,
        callback=keep,
    )
    checkpoints.pop(result.model_iter, None)
    test = partial(_error, problem.loss, data.x_test, data.y_test)
    errors = {k: test(iterate.model) for k, iterate in checkpoints.items()}
    errors[result.model_iter] = test(result.model)
    return {
        "status": result.status.name.lower(),
        "message": str(result),
        "folds": result.folds,
        "n_iter": result.n_iter,
        "seconds": result.history[-1].seconds,
        "objective": float(result.objective),
        "residual": float(result.residual),
        "train_error": _error(problem.loss, problem.x, problem.y, result.model),
        "test_error": errors[result.model_iter],
        "history": {
            "seconds": [round(entry.seconds, 6) for entry in result.history],
            "objective": [float(entry.objective) for entry in result.history],
            "residual": [float(entry.residual) for entry in result.history],
            "test_error": [errors.get(k) for k in range(len(result.history))],
        },
    }


def _error(loss: Loss, x: Array, y: Array, model: Model) -> float | None:
    with np.errstate(all="ignore"):
        error = loss.error(model.predict(x).reshape(len(x), -1), y.reshape(len(x), -1))
    return float(error) if np.isfinite(error) else None


@cache
def _environment() -> dict[str, str]:
    packages = ("kerode", "numpy", "scipy")
    return {
        **{name: import_module(name).__version__ for name in packages},
        "python": platform.python_version(),
        "cpu": cpu_name(),
        "instruction_set": INSTRUCTION_SET,
    }


def cpu_name() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
