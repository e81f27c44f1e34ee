"""How one attempt at a run ended."""

import re
from enum import StrEnum
from typing import Any, NamedTuple

_OUTAGE = re.compile(
    r"(?i)licen[cs]\w*.{0,60}(fail|error|unavailable|not available|server|check.?out"
    r"|expired|denied|in use|exceeded|down)|(no|not|unable|fail|cannot|can't)\w*"
    r"\b.{0,40}licen[cs]e|no space left|quota exceeded|stale file handle"
    r"|connection (refused|reset|timed out)"
)
NOT_CONVERGED = re.compile(
    r"(?i)\b(convergence fail(ed|ure)|fail(ed|ure) to converge|no convergence"
    r"|(not?[ _]|un|non-?)converged?|diverged|divergence detected"
    r"|simulation(\(s\))? aborted|time ?step too small)\b"
    r"(?![\"']?\s*[=:]\s*(false|no|0)\b)"
)


class Kind(StrEnum):
    RETURNED = "returned"  # With a result, which may yet say that the run failed.
    FAILED = "failed"  # In a way that points to the inputs.
    CRASHED = "crashed"  # For no stated cause: the inputs', if other runs succeed.
    MISHAP = "mishap"  # The inputs' fault only if it happens again.
    OUTAGE = "outage"  # Never the inputs' fault.
    INTERRUPTED = "interrupted"


class Ending(NamedTuple):
    kind: Kind
    reason: str = ""
    result: Any = None
    others: tuple[str, ...] = ()  # Names in a program's output that were not asked for.


def kind_of_crash(last_words: str) -> Kind:
    if _OUTAGE.search(last_words):
        return Kind.OUTAGE
    return Kind.FAILED if NOT_CONVERGED.search(last_words) else Kind.CRASHED
