"""Rules on the inputs, known before a run: a function, or linear inequalities."""

import inspect
import re
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from kerode._base.checks import Array

Allowed = Callable[..., Any] | str | Sequence[str]
_NUMBER = r"(?:\d++\.?+\d*+|\.\d++)(?:[eE][+-]?\d++)?+"


class Rules:
    """``texts`` are the inequalities, or None for a function, which cannot be saved."""

    def __init__(self, allowed: Allowed, names: list[str], numbers: list[str]) -> None:
        self._function, self._numbers = allowed if callable(allowed) else None, numbers
        self.texts: list[str] | None = None
        if callable(allowed):
            parameters = inspect.signature(allowed).parameters
            takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters.values())
            self._taken = [name for name in names if takes_all or name in parameters]
            try:
                inspect.signature(allowed).bind(**dict.fromkeys(self._taken))
            except TypeError as error:
                raise TypeError(
                    f"allowed must take some of the inputs {names} as keywords: "
                    f"{error}."
                ) from None
            return
        texts = [allowed] if isinstance(allowed, str) else allowed
        if not isinstance(texts, Sequence) or not all(
            isinstance(t, str) for t in texts
        ):
            raise TypeError(
                "allowed must be a function of the inputs, or inequalities such as "
                f"'a + 2 b <= 1'; got {allowed!r}."
            )
        self.texts = list(texts)
        self._rows = [row for text in texts for row in _inequalities(text, numbers)]

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        if function := self._function:
            columns = [frame[name].tolist() for name in self._taken]
            runs = zip(*columns, strict=True) if columns else [()] * len(frame)
            found = (
                function(**dict(zip(self._taken, run, strict=True))) for run in runs
            )
            return np.fromiter(map(bool, found), bool, len(frame))
        x = np.column_stack([frame[self._numbers].to_numpy(float), np.ones(len(frame))])
        holds = [
            x @ row < 0 if is_strict else x @ row <= 0 for row, is_strict in self._rows
        ]
        return np.logical_and.reduce([np.ones(len(frame), bool), *holds])


def _inequalities(text: str, names: list[str]) -> list[tuple[Array, bool]]:
    """Each as c, with c · (x, 1) ≤ 0, and whether it is strict."""
    parts = re.split(r"([<>]=?|[≤≥])", text.replace("\u2212", "-"))
    sides = [_linear(side, names) for side in parts[::2]]
    if len(sides) < 2 or any(side is None for side in sides):
        raise ValueError(
            f"A rule must be a linear inequality in {', '.join(names)}, such as "
            f"'a + 2*b <= 1' or '0 <= a - b <= 1'; got {text[:200]!r}."
        )
    return [
        (np.subtract(*pair) * (1 if sign[0] in "<≤" else -1), sign in "<>")  # type: ignore[arg-type]
        for pair, sign in zip(pairwise(sides), parts[1::2], strict=True)
    ]


def _linear(side: str, names: list[str]) -> Array | None:
    name = "|".join(map(re.escape, sorted(names, key=len, reverse=True))) or "(?!)"
    term = re.compile(
        rf"\s*+([+-]?)\s*+(?:(?:({_NUMBER})\s*+\*?\s*+)?({name})(?!\w)|({_NUMBER}))"
        rf"\s*+(?:([*/])\s*+({_NUMBER})\s*+)?"
    )
    coefficients, at = np.zeros(len(names) + 1), 0
    while not at or at < len(side):
        if not (found := term.match(side, at)) or (at and not found[1]):
            return None
        sign, before, variable, constant, operation, after = found.groups()
        if operation == "/" and not float(after):
            return None
        value = float(before or constant or 1) * float(after or 1) ** (
            -1 if operation == "/" else 1
        )
        coefficients[names.index(variable) if variable else -1] += (
            float(f"{sign}1") * value
        )
        at = found.end()
    return coefficients
