"""What one run of a sweep may set, and the objects that follow from it."""

import difflib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from typing import Any

from kerode._base.checks import Array, require_count, require_number
from kerode.integrators import as_tableau
from kerode.kernels import SCALAR_KERNELS, Kernel, Nugget
from kerode.kernels.radial import RateKernel
from kerode.model.heads import HEADS, Head, PaddedReadout, Polynomial
from kerode.problems import ControlProblem, Problem
from kerode.solvers import SOLVERS, Solver

_KERNELS: dict[str, Any] = {
    name: kind for name, kind in SCALAR_KERNELS.items() if issubclass(kind, RateKernel)
}
_CONTROL_ONLY = ("gamma", "n_layers", "integrator")


def require_known(what: str, name: Any, known: Collection[str]) -> None:
    if isinstance(name, str) and name in known:
        return
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"Unknown {what}: {name!r}.{hint} Choose from {', '.join(known)}.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    kernel: str = "gaussian"
    rate: float = 5.0
    nugget: float = 0.0
    head: str = "polynomial"
    degree: int = 1
    axes: list[int] | None = None
    ridge: float = 0.0
    readout_scale: float = 1.0
    pad: int = 0
    gamma: float = 1e-4
    n_layers: int = 10
    integrator: str = "euler"
    max_iter: int | None = None
    tol: float | None = None
    max_time: float | None = None
    perturb: float = 0.0

    def __post_init__(self) -> None:
        require_known("kernel", self.kernel, _KERNELS)
        require_known("head", self.head, HEADS)
        require_number("gamma", self.gamma)
        require_number("readout_scale", self.readout_scale)
        require_number("nugget", self.nugget, zero_ok=True)
        require_number("perturb", self.perturb, zero_ok=True)
        require_count("pad", self.pad, minimum=0)
        require_count("n_layers", self.n_layers)
        if self.max_iter is not None:
            require_count("max_iter", self.max_iter, minimum=0)
        if self.tol is not None:
            require_number("tol", self.tol, zero_ok=True)
        if self.max_time is not None:
            require_number("max_time", self.max_time)
        as_tableau(self.integrator)
        self._kernel()
        self._head()

    def _kernel(self) -> Kernel:
        kernel = _KERNELS[self.kernel](self.rate)
        return kernel + self.nugget * Nugget() if self.nugget else kernel

    def _head(self) -> Head:
        if self.head == "padded":
            return PaddedReadout(self.readout_scale)
        return Polynomial(self.degree, self.axes, self.ridge)

    def problem(self, x: Array, y: Array, solver: Solver) -> Problem | ControlProblem:
        n_outputs = y[0].size
        pad = max(self.pad, n_outputs) if self.head == "padded" else self.pad
        shared: dict[str, Any] = {"kernel": self._kernel(), "head": self._head()}
        if solver.problem_type is not ControlProblem:
            return Problem(x, y, pad=pad, **shared)
        control = {name: getattr(self, name) for name in _CONTROL_ONLY}
        return ControlProblem(x, y, pad=pad, **shared, **control)

    def in_effect(self, solver: Solver) -> dict[str, Any]:
        """The settings that bear on this solver, so that the others repeat no run."""
        is_padded = self.head == "padded"
        idle = ["degree", "axes", "ridge"] if is_padded else ["readout_scale"]
        if solver.problem_type is not ControlProblem:
            idle += _CONTROL_ONLY
        return {k: v for k, v in vars(self).items() if k not in idle and v is not None}


SETTING_NAMES = tuple(field.name for field in fields(Settings))


def option_names(solver: Any) -> list[str]:
    """A solver's options. Its seed is not one: the run's seed sets it."""
    return [field.name for field in fields(solver) if field.name != "seed"]


def as_named_solver(name: Any) -> Solver:
    if isinstance(name, Solver):
        return name
    require_known("solver", name, SOLVERS)
    return SOLVERS[name]()


def configured(solver: Any, options: Mapping[str, Any]) -> Solver:
    """``solver`` with these options. A table changes a part, such as a line search."""
    changes = dict(options)
    for name, value in options.items():
        part: Any = getattr(solver, name)
        if isinstance(part, bool) and not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false, got {value!r}.")
        if is_dataclass(part) and not is_dataclass(value):
            if not isinstance(value, Mapping):
                raise ValueError(f"{name} must be a table of options, got {value!r}.")
            for key in value:
                require_known(f"key in {name}", key, option_names(part))
            changes[name] = configured(part, value)
        elif isinstance(value, list):
            changes[name] = tuple(value)
    return replace(solver, **changes)


def changed_options(solver: Any) -> dict[str, Any]:
    """The options that differ from the solver's defaults."""
    given, default = asdict(solver), asdict(type(solver)())
    return {k: given[k] for k in option_names(solver) if given[k] != default[k]}
