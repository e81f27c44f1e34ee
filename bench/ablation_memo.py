"""Running the tuner with a rule switched off, without repeating unchanged training."""

import pkgutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import fields, replace
from typing import Any
from unittest.mock import patch

import joblib

from kerode.tuning import Policy
from kerode.tuning.candidate import Candidate
from kerode.tuning.job import Job

_NUMBERS = {field.name for field in fields(Policy)}
_COSTLY = ["stages.warps.train_warp", "stages.processes.optimise"]


@contextmanager
def switched(changes: dict[str, Any]) -> Iterator[None]:
    """A key is a number of the policy, or a dotted name under ``kerode.tuning``."""
    policy = Policy(**{k: v for k, v in changes.items() if k in _NUMBERS})
    with ExitStack() as stack:
        stack.enter_context(patch("kerode.estimators.regressor.Policy", lambda: policy))
        for name in changes.keys() - _NUMBERS:
            stack.enter_context(patch(f"kerode.tuning.{name}", changes[name]))
        yield


def remembered() -> dict[str, Any]:
    """Changes under which each of the costly calls is made once."""
    return {
        name: _memoised(pkgutil.resolve_name(f"kerode.tuning.{name}"))
        for name in _COSTLY
    }


def _memoised(function: Callable[..., Any]) -> Callable[..., Any]:
    """A result is reused if its arguments, and the numbers it read, are the same."""
    results: dict[Any, list[tuple[dict[str, Any], Any]]] = {}

    def call(job: Job, *arguments: Any, **options: Any) -> Any:
        key = joblib.hash((job.data, job.axes, job.settings, arguments, options))
        fitting = (
            found
            for read, found in results.setdefault(key, [])
            if all(getattr(job.policy, name) == value for name, value in read.items())
        )
        if (found := next(fitting, None)) is None:
            watched = _Watched(job.policy)
            found = function(replace(job, policy=watched), *arguments, **options)
            results[key].append((watched.read, found))
        return replace(found, job=job) if isinstance(found, Candidate) else found

    return call


class _Watched:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.read = policy, dict[str, Any]()

    def __getattr__(self, name: str) -> Any:
        return self.read.setdefault(name, getattr(self.policy, name))
