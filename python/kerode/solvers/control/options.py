"""Checks of the options that several control solvers share."""

from typing import Any

import numpy as np

from kerode.linesearch import Backtracking


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, got {value!r}.")


def require_line_search(value: Any) -> None:
    if not isinstance(value, Backtracking):
        raise TypeError(
            f"line_search must be such as Backtracking(first_step=1.0), got {value!r}."
        )
