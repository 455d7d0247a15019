import concurrent.futures
import os
import threading
from collections.abc import Callable, Generator
from contextvars import ContextVar, copy_context
from typing import Any, ParamSpec, TypeVar

from ._errors import DeviceError

P = ParamSpec("P")
T = TypeVar("T")

stop_request: ContextVar[threading.Event | None] = ContextVar("stop_request", default=None)
"""That of the future on whose behalf this thread runs."""


class Future(concurrent.futures.Future[T]):
    """The result of a call that is under way. It can be awaited, and stopped while it runs."""

    def __init__(self) -> None:
        super().__init__()
        self._stop = threading.Event()
        self._begun = threading.Lock()
        self._process = os.getpid()

    def cancel(self) -> bool:
        """Asks the call to stop, and says whether it was still under way.

        The future turns cancelled once nothing touches its arrays any more. A run that is about to end gives
        its result all the same.
        """
        if self.done():
            return self.cancelled()
        self._stop.set()
        if self._begun.acquire(blocking=False):
            self._end_as_cancelled()
        return True

    def running(self) -> bool:
        return self._begun.locked() and not self.done()

    def result(self, timeout: float | None = None) -> T:
        """Waits, and gives the result or raises what went wrong. Ctrl-C stops the call too."""
        self.exception(timeout)
        return super().result()

    def exception(self, timeout: float | None = None) -> BaseException | None:
        if self._process != os.getpid() and not self.done():
            raise DeviceError("this future was pending when the process forked; spawn the child instead")
        try:
            return super().exception(timeout)
        except KeyboardInterrupt:
            self.cancel()
            raise

    def __await__(self) -> Generator[Any, None, T]:
        import asyncio  # slow to import, and loaded already by whoever awaits

        return asyncio.wrap_future(self).__await__()

    def _end_as_cancelled(self) -> None:
        # To the base class a future stays pending until it ends, since it cannot cancel one that runs.
        super().cancel()
        self.set_running_or_notify_cancel()

    def _run(self, call: Callable[[], T]) -> None:
        if not self._begun.acquire(blocking=False):
            return
        stop_request.set(self._stop)
        try:
            result = call()
        except concurrent.futures.CancelledError:
            self._end_as_cancelled()
        except BaseException as error:
            self.set_exception(error)
        else:
            self.set_result(result)


def _new_pool() -> None:
    global _pool
    _pool = concurrent.futures.ThreadPoolExecutor(thread_name_prefix="volfilter")


_pool: concurrent.futures.ThreadPoolExecutor
_new_pool()
os.register_at_fork(after_in_child=_new_pool)  # a child has none of the old one's threads


def submit(function: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
    """Calls a step, a pipeline, `read` or `write` on another thread: `await submit(median, array, radius=1)`.

    Every failure arrives through the future. Dropping it does not stop the call, and the program waits for it
    before it ends.
    """
    future: Future[T] = Future()
    _pool.submit(copy_context().run, future._run, lambda: function(*args, **kwargs))
    return future
