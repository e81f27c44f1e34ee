"""One call of a Python simulator, wherever a worker runs it."""

import inspect
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from kerode.errors import Mishap
from kerode.execution.endings import Ending, Kind, kind_of_crash

Simulator = Callable[..., Any]


def attempt(
    simulator: Simulator, inputs: dict[str, Any], timeout: float | None
) -> Ending:
    """The simulator's own errors become endings, so any other is the executor's."""
    if timeout is None:
        return _ending(simulator, inputs)
    # Timed here, so that waiting in a queue does not count and the worker comes free.
    answer: Future[Ending] = Future()
    arguments = answer, simulator, inputs
    threading.Thread(target=_answer, args=arguments, daemon=True).start()
    try:
        return answer.result(timeout)
    except TimeoutError:
        return Ending(Kind.FAILED, f"timed out after {timeout:g} s")


def require_simulator(simulator: Any, names: list[str]) -> None:
    if not callable(simulator):
        raise TypeError(
            f"simulator must be a function or a Program, got {simulator!r}."
        )
    try:
        inspect.signature(simulator).bind(**dict.fromkeys(names))
    except TypeError as error:
        raise TypeError(
            f"The simulator must take the inputs {names} as keywords: {error}."
        ) from None
    except ValueError:  # A compiled function may have no signature.
        pass


def _ending(simulator: Simulator, inputs: dict[str, Any]) -> Ending:
    try:
        return Ending(Kind.RETURNED, result=simulator(**inputs))
    except (Exception, SystemExit) as error:
        reason = f"{type(error).__name__}: {error}"
        if isinstance(error, Mishap | ConnectionError | ImportError):
            return Ending(Kind.OUTAGE, reason)
        is_short = isinstance(error, MemoryError)
        return Ending(
            Kind.MISHAP if is_short else kind_of_crash(reason[-2000:]), reason
        )


def _answer(
    answer: Future[Ending], simulator: Simulator, inputs: dict[str, Any]
) -> None:
    try:
        answer.set_result(_ending(simulator, inputs))
    except BaseException as error:
        answer.set_exception(error)
