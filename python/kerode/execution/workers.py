"""Calls in flight on any ``concurrent.futures`` executor, for campaigns and sweeps."""

from collections import deque
from collections.abc import Callable, Hashable
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Generic, NamedTuple, TypeVar

Key = TypeVar("Key", bound=Hashable)

_UNKNOWN_WIDTH = 4
_WAKE_SECONDS = 0.2  # A signal that lands on another thread does not wake this one.


class Crash(NamedTuple):
    """The outcome of a call that killed its worker, with no other call beside it."""

    error: BaseException


def as_executor(executor: Any) -> Any:
    if hasattr(executor, "get_executor"):  # A Dask client.
        return executor.get_executor(pure=False)
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(
            "executor must be a concurrent.futures executor or a Dask client, such as "
            f"ThreadPoolExecutor(4); got {executor!r}."
        )
    return executor


def width_of(executor: Any) -> int:
    """How many calls keep it busy. The protocol does not say, so this is a guess."""
    if executor is None:
        return 1
    if is_dask(executor):
        return sum(executor._client.nthreads().values()) or _UNKNOWN_WIDTH
    return getattr(executor, "_max_workers", _UNKNOWN_WIDTH)


def is_dask(executor: Any) -> bool:
    return type(executor).__module__.startswith("distributed")


class Workers(Generic[Key]):
    """A dying worker takes several calls with it, so those are repeated one by one.

    Args:
        executor: None makes each call at once, in this thread.
        record: gets each outcome as it arrives, in the executor's thread.
        renew: replaces a pool that has broken. Without it, that is an error.
        limit: on the calls that the executor holds, and so on the suspects.
    """

    def __init__(
        self,
        executor: Any,
        record: Callable[[Key, Any], None],
        renew: Callable[[], Any] | None = None,
        limit: float = float("inf"),
    ) -> None:
        self.executor, self._record, self._renew = executor, record, renew
        self._limit = limit
        self._calls: dict[Key, Callable[[], Any]] = {}
        self._waiting, self._suspects = deque[Key](), deque[Key]()
        self._flying: dict[Key, Future[Any]] = {}
        self._alone: Key | None = None
        self._is_broken = False
        self._ended: SimpleQueue[tuple[Key, BaseException | None]] = SimpleQueue()

    @property
    def keys(self) -> list[Key]:
        """Of the calls whose end ``wait`` has not seen."""
        return list(self._calls)

    def start(self, key: Key, call: Callable[[], Any]) -> None:
        """A whole call, since Dask would look inside arguments for tasks of its own."""
        if self.executor is None:
            self._record(key, call())
            return
        self._calls[key] = call
        self._waiting.append(key)
        self._submit()

    def wait(self) -> None:
        """Briefly. Raises what kept a call from being made or recorded."""
        try:
            self._settle(*self._ended.get(timeout=_WAKE_SECONDS))
            while True:
                self._settle(*self._ended.get_nowait())
        except Empty:
            self._submit()

    def withdraw(self) -> list[Future[Any]]:
        """Drop the calls that have not begun. The others go on, and are recorded."""
        for key in [*self._waiting, *self._suspects]:
            del self._calls[key]
        self._waiting.clear()
        self._suspects.clear()
        futures = list(self._flying.values())
        # Dask cancels even what is running, and its result is lost.
        return [f for f in futures if is_dask(self.executor) or not f.cancel()]

    def _submit(self) -> None:
        while self._alone is None and (queue := self._suspects or self._waiting):
            is_suspect = queue is self._suspects
            if len(self._flying) >= (1 if is_suspect else self._limit):
                return
            if self._is_broken and self._renew:
                self.executor, self._is_broken = self._renew(), False
            try:
                future = self.executor.submit(self._calls[queue[0]])
            except BrokenExecutor:
                if self._flying:  # They will tell.
                    return
                raise
            self._flying[key := queue.popleft()] = future
            self._alone = key if is_suspect else None
            future.add_done_callback(partial(self._finish, key))

    def _finish(self, key: Key, future: Future[Any]) -> None:
        fault = None
        try:
            error = future.exception()
            is_guilty = error and self._killed_a_worker(error) and key == self._alone
            self._record(key, Crash(error) if error and is_guilty else future.result())
        except BaseException as error:
            fault = error
        self._ended.put((key, fault))

    def _settle(self, key: Key, fault: BaseException | None) -> None:
        future, self._alone = self._flying.pop(key), None
        if not future.cancelled() and isinstance(future.exception(), BrokenExecutor):
            self._is_broken = True
        if fault and self._killed_a_worker(fault):
            self._suspects.append(key)
            return
        del self._calls[key]
        if fault and not (future.cancelled() and not is_dask(self.executor)):
            raise fault

    def _killed_a_worker(self, error: BaseException) -> bool:
        if isinstance(error, BrokenExecutor):
            return self._renew is not None
        return type(error).__name__ == "KilledWorker"
