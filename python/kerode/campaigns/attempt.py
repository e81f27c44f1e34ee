"""One call of a simulator, wherever a worker runs it."""

import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

Simulator = Callable[..., Any]


class RunFailed(Exception):
    """Its message is the whole reason."""


class NotRun(OSError):
    """The run could not begin, through no fault of its inputs."""


class Outcome(NamedTuple):
    result: Any
    reason: str | None = None  # Why there is no result.


def attempt(
    simulator: Simulator, inputs: dict[str, Any], timeout: float | None
) -> Outcome:
    """The simulator's own errors become reasons, so any other is the executor's."""
    if timeout is None:
        return _outcome(simulator, inputs)
    # Timed here, so that waiting in a queue does not count and the worker comes free.
    answer: Future[Outcome] = Future()
    arguments = answer, simulator, inputs
    threading.Thread(target=_answer, args=arguments, daemon=True).start()
    try:
        return answer.result(timeout)
    except TimeoutError:
        return Outcome(None, f"timed out after {timeout:g} s")


def require_simulator(simulator: Any, names: list[str]) -> None:
    """A slip in the signature would otherwise spend the whole budget on failures."""
    if not callable(simulator):
        raise TypeError(f"simulator must be a function, got {simulator!r}.")
    try:
        inspect.signature(simulator).bind(**dict.fromkeys(names))
    except TypeError as error:
        raise TypeError(
            f"The simulator must take the inputs {names} as keywords: {error}."
        ) from None
    except ValueError:  # A compiled function may have no signature.
        pass


def _outcome(simulator: Simulator, inputs: dict[str, Any]) -> Outcome:
    try:
        return Outcome(simulator(**inputs))
    except NotRun:
        raise
    except RunFailed as error:
        return Outcome(None, str(error))
    except (Exception, SystemExit) as error:
        return Outcome(None, f"{type(error).__name__}: {error}")


def _answer(
    answer: Future[Outcome], simulator: Simulator, inputs: dict[str, Any]
) -> None:
    try:
        answer.set_result(_outcome(simulator, inputs))
    except BaseException as error:
        answer.set_exception(error)
