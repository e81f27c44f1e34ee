"""Loads the compiled core that suits this CPU, and governs its time and threads."""

import importlib
import importlib.util
import math
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import fields
from functools import cache
from types import ModuleType
from typing import TYPE_CHECKING, Any

from threadpoolctl import ThreadpoolController

__all__ = [
    "INSTRUCTION_SET",
    "HoldsNative",
    "core",
    "instruction_sets",
    "load",
    "no_time_limit",
    "serial_blas",
    "time_limit",
]

_LEVELS = {"baseline": 1, "avx2": 3, "avx512": 4}


def instruction_sets() -> list[str]:
    """The modules that were built and that this CPU can run, slowest first."""
    level = importlib.import_module("kerode._cpu").level()
    return [
        name
        for name, needed in _LEVELS.items()
        if needed <= level and importlib.util.find_spec(f"kerode._core_{name}")
    ]


def load(name: str) -> ModuleType:
    if name not in instruction_sets():
        raise ImportError(
            f"KERODE_ISA={name!r} cannot run here. Unset it, or choose one of: "
            f"{', '.join(instruction_sets())}."
        )
    return importlib.import_module(f"kerode._core_{name}")


INSTRUCTION_SET = os.environ.get("KERODE_ISA") or instruction_sets()[-1]

if TYPE_CHECKING:
    from kerode._base import _core as core
else:
    core = load(INSTRUCTION_SET)


class HoldsNative:
    """A dataclass that caches core objects, and leaves them out of pickles."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@contextmanager
def _deadline(seconds: float, *, override: bool) -> Iterator[None]:
    outer = core.swap_deadline(math.inf)
    inner = core.seconds_now() + seconds
    core.swap_deadline(inner if override else min(inner, outer))
    try:
        yield
    finally:
        core.swap_deadline(outer)


def time_limit(seconds: float | None) -> AbstractContextManager[None]:
    """Make this thread's core calls raise OutOfTime once ``seconds`` have passed."""
    return _deadline(math.inf if seconds is None else seconds, override=False)


def no_time_limit() -> AbstractContextManager[None]:
    """Suspend any limit, for the work that turns an iterate into a model."""
    return _deadline(math.inf, override=True)


@cache
def _blas_libraries() -> ThreadpoolController:
    importlib.import_module("scipy.linalg")  # It brings a second BLAS.
    return ThreadpoolController().select(user_api="blas")


class _SerialBlas:
    """Holds BLAS to one thread while any solve runs, in any Python thread.

    Idle BLAS and OpenMP threads spin against each other, which can cost a factor of 10.
    """

    def __init__(self) -> None:
        self._lock, self._users, self._limit = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limit.enter_context(_blas_libraries().limit(limits=1))
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limit.close()


serial_blas = _SerialBlas()
