"""The way to the servers: deadlines, resending, the library's own connections and its background tasks."""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Sequence
from time import monotonic
from typing import Any, TypeVar

from ._arguments import Argument
from ._delivery import Delivery, Failure
from ._errors import UnavailableError
from ._transport import Attempt, Transport

T = TypeVar("T")
# How many of the user's connections to one server the library uses at once.
_MOST_BORROWED = 24
_SENTINEL_INTERVAL = 0.25


class Request(Delivery):
    """A command that is resent until it is answered, stopped or out of time."""

    __slots__ = ("attempt", "sent_at")

    def __init__(self, key: bytes, command: Sequence[Argument], id: str | None, until: float) -> None:
        super().__init__(id, until)
        self.attempt = Attempt(key, command)
        self.sent_at = 0.0

    def stop(self) -> None:
        """Sends nothing more, but still takes a reply that is on its way."""
        self.until = 0
        self.attempt.abandon()


class Link:
    def __init__(self, transport: Transport, deadline: float) -> None:
        self.transport = transport
        self.deadline = deadline
        self.closed = False
        self._turns: defaultdict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(_MOST_BORROWED))
        self._connections: set[Any] = set()
        self._idle: defaultdict[str, list[Any]] = defaultdict(list)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._asking: asyncio.Task[None] | None = None
        self._ask_at = 0.0

    def check_open(self) -> None:
        if self.closed:
            raise UnavailableError("the library is closed")

    async def call(self, key: bytes, *command: Argument, id: str | None = None) -> Any:
        self.check_open()
        return await self.deliver(Request(key, command, id, monotonic() + self.deadline))

    async def deliver(self, request: Request) -> Any:
        while True:
            request.sent_at = monotonic()
            try:
                return await self.send(request.attempt, request.until)
            except Failure as failure:
                request.record(failure)
                if not failure.is_transient:
                    break
            request.attempt = Attempt(request.attempt.key, request.attempt.command)
            pause = request.pause()
            if not request.has_time_after(pause):
                await asyncio.sleep(request.until - monotonic())
                break
            await asyncio.sleep(pause)
            if request.attempt.abandoned:
                break
        raise request.error()

    async def send(self, attempt: Attempt, until: float) -> Any:
        """Makes one attempt on the user's client, or raises `Failure`."""
        self.follow_sentinel()
        try:
            return await _within(until - monotonic(), self._send(attempt))
        except Exception as error:
            raise Failure(error, attempt.abandon()) from error
        finally:
            attempt.abandon()

    async def _send(self, attempt: Attempt) -> Any:
        async with self._turns[await self.transport.server(attempt.key)]:
            return await self.transport.send(attempt)

    async def send_apart(self, *attempts: Attempt, blocks_for: float) -> list[Any]:
        """Sends commands that wait in the server on one of the library's own connections, or raises `Failure`."""
        try:
            return await _within(blocks_for + self.deadline, self._send_apart(attempts))
        except Exception as error:
            raise Failure(error, sent=True) from error
        finally:
            for attempt in attempts:
                attempt.abandon()

    async def _send_apart(self, attempts: tuple[Attempt, ...]) -> list[Any]:
        self.check_open()
        idle = self._idle[await self.transport.server(attempts[0].key)]
        connection = idle.pop() if idle else self.transport.new_connection(attempts[0].key)
        self._connections.add(connection)
        try:
            replies = [await self.transport.send_on(connection, attempt) for attempt in attempts]
            self.check_open()
        except BaseException:
            self._connections.discard(connection)
            await self.transport.disconnect(connection)
            raise
        idle.append(connection)
        return replies

    def follow_sentinel(self) -> asyncio.Task[None] | None:
        """Looks up the primary in the background, since redis-py stays with a deposed one while it takes writes."""
        if self.transport.has_sentinel and monotonic() >= self._ask_at and (not self._asking or self._asking.done()):
            self._ask_at = monotonic() + _SENTINEL_INTERVAL
            self._asking = self.spawn(self.transport.ask_sentinel())
        return self._asking

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Starts work that outlives its caller. Its error is for whoever awaits it, and nobody has to."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._forget)
        return task

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled():
            task.exception()

    async def close(self) -> None:
        self.closed = True
        until = monotonic() + self.deadline
        if self._asking:
            self._asking.cancel()
        while self._tasks and monotonic() < until:
            await asyncio.wait(self._tasks, timeout=until - monotonic())
        for task in self._tasks:
            task.cancel()
        while self._connections:
            await self.transport.disconnect(self._connections.pop())


async def _within(seconds: float, work: Coroutine[Any, Any, T]) -> T:
    """Gives `work` a task of its own, because on Python 3.11 redis-py can swallow a cancellation as it sends."""
    task = asyncio.create_task(work)
    try:
        async with asyncio.timeout(seconds):
            return await asyncio.shield(task)
    finally:
        task.cancel()
