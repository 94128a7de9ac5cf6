"""The runtime of the blocking API. It uses only `threading` and `time`, so gevent's patches turn it into greenlets.

Its threads are daemons that end when they are idle. A ThreadPoolExecutor would hold up the exit, and refuses work once
the main thread has ended.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

from redis.backoff import NoBackoff
from redis.retry import Retry

T = TypeVar("T")
_log = logging.getLogger("seckill")
_CANCEL_CHECK = 0.05
_LONGEST_IDLE = 10.0


def run(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine whose waits all block."""
    try:
        work.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    work.close()
    raise RuntimeError("a blocking call tried to suspend")


class _Bell:
    __slots__ = ("_silence",)

    def __init__(self) -> None:
        self._silence = threading.Lock()
        self._silence.acquire()

    def ring(self) -> None:
        with suppress(RuntimeError):  # It has rung already.
            self._silence.release()

    def block(self, seconds: float) -> bool:
        return self._silence.acquire(timeout=min(max(seconds, 0), threading.TIMEOUT_MAX))

    async def wait(self, seconds: float) -> None:
        self.block(seconds)


class _Timer:
    __slots__ = ("_pending", "action", "due")

    def __init__(self, due: float, action: Callable[[], object], pending: set["_Timer"]) -> None:
        self.due = due
        self.action = action
        self._pending = pending

    def cancel(self) -> None:
        self._pending.discard(self)


class Threads:
    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._idle_workers: dict[_Bell, list[Coroutine[Any, Any, object]]] = {}
        self._timers: set[_Timer] = set()
        self._clock_bell = _Bell()
        # When the thread that runs the timers will next wake. It is None if there is no such thread.
        self._clock_wakes: float | None = None
        self._watched: dict[Callable[[], object], threading.Event] = {}
        self._is_watching = False

    def bell(self) -> _Bell:
        return _Bell()

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        with self._mutex:
            if self._idle_workers:
                bell, inbox = self._idle_workers.popitem()
                inbox.append(work)
                bell.ring()
                return
        threading.Thread(target=self._work, args=[[work]], name="seckill", daemon=True).start()

    def _work(self, inbox: list[Coroutine[Any, Any, object]]) -> None:
        while inbox:
            try:
                run(inbox.pop())
            except Exception:
                _log.exception("Background work failed")
            bell = _Bell()
            with self._mutex:
                self._idle_workers[bell] = inbox
            if not bell.block(_LONGEST_IDLE):
                with self._mutex:
                    self._idle_workers.pop(bell, None)

    def call_later(self, seconds: float, action: Callable[[], object]) -> _Timer:
        timer = _Timer(time.monotonic() + seconds, action, self._timers)
        with self._mutex:
            self._timers.add(timer)
            wakes = self._clock_wakes
            self._clock_wakes = min(timer.due, wakes or math.inf)
        if wakes is None:
            self.spawn(self._run_timers())
        elif timer.due < wakes:
            self._clock_bell.ring()
        return timer

    async def _run_timers(self) -> None:
        while True:
            with self._mutex:
                now, timers = time.monotonic(), self._timers.copy()
                if not timers:
                    self._clock_wakes = None
                    return
                wakes = self._clock_wakes = min(now + _LONGEST_IDLE, min(timer.due for timer in timers))
            for timer in timers:
                if timer.due <= now and timer in self._timers:
                    timer.cancel()
                    try:
                        timer.action()
                    except Exception:
                        _log.exception("A timer failed")
            await self._clock_bell.wait(wakes - time.monotonic())

    @contextmanager
    def watching(self, event: threading.Event | None, action: Callable[[], object]) -> Iterator[None]:
        """Calls `action` if `event` is set during the block. An Event has no callback, so one timer checks them all."""
        if event and event.is_set():
            action()
        elif event:
            with self._mutex:
                self._watched[action] = event
                was_watching, self._is_watching = self._is_watching, True
            if not was_watching:
                self.call_later(_CANCEL_CHECK, self._check_watched)
        try:
            yield
        finally:
            self._watched.pop(action, None)

    def _check_watched(self) -> None:
        with self._mutex:
            watched = self._watched.copy()
            self._is_watching = bool(watched)
        if watched:
            self.call_later(_CANCEL_CHECK, self._check_watched)
        for action, event in watched.items():
            if event.is_set():
                self._watched.pop(action, None)
                action()

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)  # noqa: ASYNC251

    async def to_end(self, work: Coroutine[Any, Any, T]) -> T:
        return await work

    async def result(self, call: Any) -> Any:
        return call

    def time_limit(self, seconds: float | None) -> AbstractAsyncContextManager[object]:
        return nullcontext()

    def connection_options(self, seconds: float | None) -> dict[str, object]:
        return {"socket_timeout": seconds, "retry": Retry(NoBackoff(), 0)}

    async def disconnect(self, connection: Any) -> None:
        connection.disconnect()
