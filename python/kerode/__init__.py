"""Kernel Neural ODEs: regression y ≈ f(φ(x)) through an invertible kernel flow."""

import importlib
import importlib.util
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from kerode import datasets, errors, integrators, kernels, losses, solvers
    from kerode.campaigns.campaign import Campaign
    from kerode.data.runs import Runs
    from kerode.estimators.classifier import KerODEClassifier
    from kerode.estimators.field import FieldRegressor
    from kerode.estimators.regressor import KerODERegressor
    from kerode.execution.program import Program
    from kerode.io import load, save
    from kerode.io.export import export
    from kerode.kernels import Gaussian, Matern52
    from kerode.model import Model
    from kerode.model.heads import Head, Identity, PaddedReadout, Polynomial
    from kerode.problems import ControlProblem, Problem
    from kerode.reports import report
    from kerode.solvers.driver import solve
    from kerode.solvers.linesearch import Backtracking
    from kerode.solvers.result import Result, Status
    from kerode.sweeps import sweep
    from kerode.tables.fields import read_field_runs
    from kerode.tables.runs import read_runs

__version__ = "0.2.0"

__all__ = [
    "Backtracking",
    "Campaign",
    "ControlProblem",
    "FieldRegressor",
    "Gaussian",
    "Head",
    "Identity",
    "KerODEClassifier",
    "KerODERegressor",
    "Matern52",
    "Model",
    "PaddedReadout",
    "Polynomial",
    "Problem",
    "Program",
    "Result",
    "Runs",
    "Status",
    "datasets",
    "errors",
    "export",
    "integrators",
    "kernels",
    "load",
    "losses",
    "read_field_runs",
    "read_runs",
    "report",
    "save",
    "solve",
    "solvers",
    "sweep",
]

# Names load on first use, so that a command pays only for the libraries it needs.
_LAZY_NAMES = {
    "Backtracking": "solvers.linesearch",
    "Campaign": "campaigns.campaign",
    "ControlProblem": "problems",
    "FieldRegressor": "estimators.field",
    "Gaussian": "kernels",
    "Head": "model.heads",
    "Identity": "model.heads",
    "KerODEClassifier": "estimators.classifier",
    "KerODERegressor": "estimators.regressor",
    "Matern52": "kernels",
    "Model": "model",
    "PaddedReadout": "model.heads",
    "Polynomial": "model.heads",
    "Problem": "problems",
    "Program": "execution.program",
    "Result": "solvers.result",
    "Runs": "data.runs",
    "Status": "solvers.result",
    "export": "io.export",
    "load": "io",
    "read_field_runs": "tables.fields",
    "read_runs": "tables.runs",
    "report": "reports",
    "save": "io",
    "solve": "solvers.driver",
    "sweep": "sweeps",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY_NAMES:
        return getattr(importlib.import_module(f"kerode.{_LAZY_NAMES[name]}"), name)
    if name[:1].isalpha() and importlib.util.find_spec(f"kerode.{name}"):
        return importlib.import_module(f"kerode.{name}")
    raise AttributeError(f"module 'kerode' has no attribute {name!r}")


def __dir__() -> list[str]:
    """Lets completion and ``help`` see the names that have not loaded yet."""
    return sorted({*globals(), *__all__})
