"""What one run of a sweep may set, and the objects that follow from it."""

import copy
import difflib
from collections.abc import Collection, Mapping
from dataclasses import MISSING, asdict, dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np

from kerode._base.checks import Array, require_count, require_number
from kerode.integrators import Tableau, as_tableau
from kerode.kernels import SCALAR_KERNELS, Kernel, Nugget
from kerode.kernels.radial import RateKernel
from kerode.losses import LOSSES, Loss
from kerode.model.heads import HEADS, Head, PaddedReadout
from kerode.problems import ControlProblem, Problem
from kerode.solvers import SOLVERS, Solver
from kerode.solvers.linesearch import Backtracking
from kerode.sweeps.identity import digest, is_ours, recorded, state

_KERNELS: dict[str, Any] = {
    name: kind for name, kind in SCALAR_KERNELS.items() if issubclass(kind, RateKernel)
}
_CONTROL_ONLY = ("gamma", "n_layers", "integrator")
_LAYERWISE_ONLY = ("validation", "patience")
# The settings that are the arguments of a head or a loss given by name.
_FILLED = {
    "polynomial": ("degree", "axes", "ridge"),
    "padded": ("readout_scale",),
    "huber": ("delta",),
}


def require_known(what: str, name: Any, known: Collection[str]) -> None:
    if isinstance(name, str) and name in known:
        return
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    raise ValueError(f"Unknown {what}: {name!r}.{hint} Choose from {', '.join(known)}.")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The kernel, head and loss are objects, or names that the other settings fill."""

    kernel: str | Kernel = "gaussian"
    rate: float = 5.0
    nugget: float = 0.0
    head: str | Head = "polynomial"
    degree: int = 1
    axes: list[int] | None = None
    ridge: float = 0.0
    readout_scale: float = 1.0
    pad: int = 0
    loss: str | Loss = "squared"
    delta: float = 1.0
    gamma: float = 1e-4
    n_layers: int = 10
    integrator: str | Tableau = "euler"
    validation: float | tuple[Array, Array] | None = None
    patience: int | None = None
    max_iter: int | None = None
    tol: float | None = None
    max_time: float | None = None
    perturb: float = 0.0

    def __post_init__(self) -> None:
        require_number("gamma", self.gamma)
        require_number("readout_scale", self.readout_scale)
        require_number("nugget", self.nugget, zero_ok=True)
        require_number("perturb", self.perturb, zero_ok=True)
        require_count("pad", self.pad, minimum=0)
        require_count("n_layers", self.n_layers)
        if not isinstance(self.validation, tuple | None):
            require_number(
                "validation (or else a pair of arrays)", self.validation, below=1
            )
        if self.patience is not None:
            require_count("patience", self.patience)
            if self.validation is None:
                raise ValueError("patience needs validation, such as 0.2 of the rows.")
        if self.max_iter is not None:
            require_count("max_iter", self.max_iter, minimum=0)
        if self.tol is not None:
            require_number("tol", self.tol, zero_ok=True)
        if self.max_time is not None:
            require_number("max_time", self.max_time)
        as_tableau(self.integrator)
        self._parts()

    def _parts(self) -> dict[str, Any]:
        kernel, head, loss = self.kernel, self.head, self.loss
        if not isinstance(kernel, Kernel):
            require_known("kernel", kernel, _KERNELS)
            kernel = _KERNELS[kernel](self.rate)
        if not isinstance(head, Head):
            require_known("head", head, HEADS)
            head = HEADS[head](*(getattr(self, key) for key in _FILLED.get(head, ())))
        if not isinstance(loss, Loss):
            require_known("loss", loss, LOSSES)
            loss = LOSSES[loss](*(getattr(self, key) for key in _FILLED.get(loss, ())))
        if self.nugget:
            kernel = kernel + self.nugget * Nugget()
        return {"kernel": kernel, "head": head, "loss": loss}

    def problem(
        self, x: Array, y: Array, solver: Solver, seed: int
    ) -> Problem | ControlProblem:
        shared = self._parts()
        is_padded = isinstance(shared["head"], PaddedReadout)
        shared["pad"] = max(self.pad, y[0].size) if is_padded else self.pad
        if solver.problem_type is ControlProblem:
            control = {name: getattr(self, name) for name in _CONTROL_ONLY}
            return ControlProblem(x, y, **shared, **control)
        if isinstance(self.validation, tuple | None):
            return Problem(x, y, **shared, validation=self.validation)
        order = np.random.default_rng(seed).permutation(len(x))
        held, kept = np.split(order, [max(round(self.validation * len(x)), 1)])
        return Problem(x[kept], y[kept], **shared, validation=(x[held], y[held]))

    def in_effect(self, solver: Solver) -> dict[str, Any]:
        """The settings that bear on this solver, so that the others repeat no run."""
        is_control = solver.problem_type is ControlProblem
        idle = [*(_LAYERWISE_ONLY if is_control else _CONTROL_ONLY)]
        for name, keys in _FILLED.items():
            idle += keys if name not in (self.head, self.loss) else ()
        idle += ["rate"] * isinstance(self.kernel, Kernel)
        idle += ["loss"] * (self.loss == "squared")  # As in files from before losses.
        return {
            key: recorded(value)
            for key, value in vars(self).items()
            if key not in idle and value is not None
        }


SETTING_NAMES = tuple(field.name for field in fields(Settings))


def option_names(solver: Any) -> list[str]:
    """A solver's options. Its seed is not one: the run's seed sets it."""
    is_plain = not is_dataclass(solver)
    names = state(solver) if is_plain else [f.name for f in fields(solver) if f.init]
    return [name for name in names if name != "seed" and name[0] != "_"]


def as_named_solver(name: Any) -> Solver:
    if isinstance(name, Solver):
        return name
    if isinstance(name, type):
        raise ValueError(f"A solver must be an object: write {name.__name__}(...).")
    require_known("solver", name, SOLVERS)
    return SOLVERS[name]()


def configured(solver: Any, options: Mapping[str, Any]) -> Solver:
    """``solver`` with these options. A table changes a part, such as a line search."""
    changes = dict(options)
    for name, value in options.items():
        part: Any = getattr(solver, name)
        if isinstance(part, bool) and not isinstance(value, bool):
            raise ValueError(f"{name} must be true or false, got {value!r}.")
        if is_dataclass(part) and not (is_dataclass(value) or state(value)):
            if not isinstance(value, Mapping):
                raise ValueError(f"{name} must be a table of options, got {value!r}.")
            for key in value:
                require_known(f"key in {name}", key, option_names(part))
            changes[name] = configured(part, value)
        elif isinstance(value, list):
            changes[name] = tuple(value)
    if is_dataclass(type(solver)):
        return replace(solver, **changes)
    other = copy.copy(solver)
    vars(other).update(changes)
    return other


def describe_solver(solver: Any) -> dict[str, Any]:
    """Its name, the options that differ from its defaults, and any code of a user's."""
    defaults = {
        f.name: f.default if f.default_factory is MISSING else f.default_factory()
        for f in (fields(solver) if is_dataclass(solver) else ())
    }
    options = {}
    for name in option_names(solver):
        value = _recorded_option(getattr(solver, name))
        if name not in defaults or value != _recorded_option(defaults[name]):
            options[name] = value
    code = {} if is_ours(type(solver)) else {"solver_code": digest(solver)}
    return {"solver": solver.name, "options": options, **code}


def _recorded_option(value: Any) -> Any:
    return asdict(value) if type(value) is Backtracking else recorded(value)
