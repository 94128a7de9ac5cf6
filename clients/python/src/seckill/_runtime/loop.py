"""The runtime of the asyncio API."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, TypeVar

from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

T = TypeVar("T")


class _Bell:
    __slots__ = ("_has_rung", "_waiter")

    def __init__(self) -> None:
        self._has_rung = False
        self._waiter: asyncio.Future[None] | None = None

    def ring(self) -> None:
        self._has_rung = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, seconds: float) -> None:
        if not self._has_rung:
            loop = asyncio.get_running_loop()
            self._waiter = loop.create_future()
            timer = None if seconds == math.inf else loop.call_later(seconds, self.ring)
            try:
                await self._waiter
            finally:
                if timer:
                    timer.cancel()
        self._has_rung = False


class Loop:
    def __init__(self) -> None:
        # The event loop keeps only weak references to its tasks.
        self._tasks: set[asyncio.Task[object]] = set()

    def bell(self) -> _Bell:
        return _Bell()

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def call_later(self, seconds: float, action: Callable[[], object]) -> asyncio.TimerHandle:
        return asyncio.get_running_loop().call_later(seconds, action)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    async def to_end(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(work)
        try:
            return await asyncio.shield(task)
        except asyncio.CancelledError:
            await asyncio.gather(task, return_exceptions=True)
            raise

    async def result(self, call: Any) -> Any:
        return await call

    def time_limit(self, seconds: float | None) -> AbstractAsyncContextManager[object]:
        return asyncio.timeout(seconds)

    def connection_options(self, seconds: float | None) -> dict[str, object]:
        # One limit for a pipeline costs less than redis-py's, which sets a timer for each reply.
        return {"socket_timeout": None, "retry": Retry(NoBackoff(), 0)}

    async def disconnect(self, connection: Any) -> None:
        await connection.disconnect(nowait=True)
