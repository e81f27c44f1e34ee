"""Runs in flight on any executor. Each is recorded the moment that it ends."""

from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

from kerode.campaigns.attempt import Outcome, Simulator, attempt

Inputs = dict[str, Any]
_UNKNOWN_WIDTH = 4
_WAKE_SECONDS = 0.2  # A signal that lands on another thread does not wake this one.


def width_of(executor: Any) -> int:
    """How many runs keep the executor busy."""
    if executor is None:
        return 1
    client = getattr(executor, "_client", executor)
    if hasattr(client, "nthreads"):
        return sum(client.nthreads().values()) or _UNKNOWN_WIDTH
    return getattr(executor, "_max_workers", _UNKNOWN_WIDTH)


class Workers:
    def __init__(
        self,
        simulator: Simulator,
        executor: Any,
        timeout: float | None,
        record: Callable[[Inputs, Outcome], None],
    ) -> None:
        if hasattr(executor, "get_executor"):  # A Dask client.
            executor = executor.get_executor(pure=False)
        if executor is not None and not hasattr(executor, "submit"):
            raise TypeError(
                "executor must be a concurrent.futures executor or a Dask client, such "
                f"as ThreadPoolExecutor(4); got {executor!r}."
            )
        self._simulator, self._executor, self._timeout = simulator, executor, timeout
        self._record = record
        self._flying: dict[Future[Outcome], Inputs] = {}
        self._ended: SimpleQueue[tuple[Future[Outcome], BaseException | None]]
        self._ended = SimpleQueue()

    def __len__(self) -> int:
        return len(self._flying)

    def start(self, inputs: Inputs) -> None:
        # A whole call, since Dask would look inside a dict for tasks of its own.
        call = partial(attempt, self._simulator, inputs, self._timeout)
        if self._executor is None:
            self._record(inputs, call())
            return
        future = self._executor.submit(call)
        self._flying[future] = inputs
        # In the executor's thread, so that a refit cannot keep a run from the disk.
        future.add_done_callback(partial(self._finish, inputs))

    def wait(self) -> None:
        """Until a run ends. Raises what kept one from being made or recorded."""
        while self._flying:
            try:
                future, error = self._ended.get(timeout=_WAKE_SECONDS)
            except Empty:
                continue
            suspects = list(self._flying.values())
            del self._flying[future]
            if isinstance(error, BrokenExecutor):
                error.add_note(
                    f"The runs under way were {suspects}. They are not recorded. If "
                    "one kills its process, tell() it as NaN before you resume."
                )
            if error is not None:
                raise error
            if self._ended.empty():
                return

    def cancel(self) -> None:
        """Runs that have begun go on, and are still recorded."""
        for future in self._flying:
            future.cancel()

    def _finish(self, inputs: Inputs, future: Future[Outcome]) -> None:
        fault = None
        try:
            # Dask knows which task killed its workers. A process pool does not.
            if type(future.exception()).__name__ == "KilledWorker":
                self._record(inputs, Outcome(None, "it killed its worker"))
            else:
                self._record(inputs, future.result())
        except BaseException as error:
            fault = error
        self._ended.put((future, fault))
