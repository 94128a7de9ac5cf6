"""The threads behind the blocking API: one event loop for the library's logic, and workers for redis-py's calls."""

import asyncio
import concurrent.futures
import os
import queue
import threading
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

T = TypeVar("T")
_CANCEL_CHECK = 0.05
_WORKER_IDLE = 30.0


class _Threads:
    """All are daemons. A ThreadPoolExecutor would hold up the exit, and refuses work once the main thread ends."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._watched: dict[concurrent.futures.Future[Any], threading.Event] = {}

    def loop(self) -> asyncio.AbstractEventLoop:
        if self._loop is None:
            with self._starting:
                if self._loop is None:
                    loop = asyncio.new_event_loop()
                    threading.Thread(target=loop.run_forever, name="seckill", daemon=True).start()
                    self._loop = loop
        return self._loop

    def watch(self, future: concurrent.futures.Future[Any], cancel: threading.Event) -> None:
        """An Event has no callback. One timer checks them all, as many waking threads would fight over the GIL."""
        if not self._watched:
            self.loop().call_later(_CANCEL_CHECK, self._check_watched)
        self._watched[future] = cancel

    def _check_watched(self) -> None:
        for future, cancel in self._watched.items():
            if cancel.is_set():
                future.cancel()
        self._watched = {future: cancel for future, cancel in self._watched.items() if not future.done()}
        if self._watched:
            self.loop().call_later(_CANCEL_CHECK, self._check_watched)

    def submit(self, job: Callable[[], None]) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="seckill-worker", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=_WORKER_IDLE)
            except queue.Empty:
                if self._idle.acquire(blocking=False):
                    return
            else:
                job()
                self._idle.release()


# Threads do not survive a fork, so each process has its own.
_by_process: dict[int, _Threads] = {}


def _threads() -> _Threads:
    return _by_process.get(os.getpid()) or _by_process.setdefault(os.getpid(), _Threads())


def run(work: Coroutine[Any, Any, T], cancel: threading.Event | None = None) -> T:
    """Runs `work` on the library's loop and waits for it. An interrupt, or `cancel`, cancels it."""
    future = asyncio.run_coroutine_threadsafe(work, _threads().loop())
    try:
        if cancel:
            _threads().loop().call_soon_threadsafe(_threads().watch, future, cancel)
        return future.result()
    except BaseException:
        future.cancel()
        raise


def run_to_end(work: Coroutine[Any, Any, T]) -> T:
    """As `run`, but an interrupt ends only the wait."""
    return asyncio.run_coroutine_threadsafe(work, _threads().loop()).result()


def in_worker(call: Callable[[], T]) -> asyncio.Future[T]:
    """Runs a blocking call off the loop. Cancelling the future leaves the call running."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[T] = loop.create_future()

    def settle(setter: Callable[[Any], None], outcome: object) -> None:
        if not future.done():
            setter(outcome)

    def job() -> None:
        try:
            loop.call_soon_threadsafe(settle, future.set_result, call())
        except Exception as error:
            loop.call_soon_threadsafe(settle, future.set_exception, error)

    _threads().submit(job)
    return future
