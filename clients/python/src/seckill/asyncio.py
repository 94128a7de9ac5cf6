"""The asyncio API. Results and errors are in `seckill`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Self, Unpack

import redis.asyncio

from ._arguments import Duration
from ._events import Reader, ReaderOptions
from ._locks import Acquisition, BaseLease, LockOptions
from ._results import Event
from ._runtime import Loop
from ._sales import Cart, Counter, Sale
from ._shop import Shop

__all__ = ["Cart", "Counter", "Lease", "Sale", "Seckill"]


class Lease(BaseLease):
    """A lock that has been granted."""

    @asynccontextmanager
    async def reenter(self) -> AsyncIterator[Self]:
        """Asks the server whether the lock is still held, and keeps it until this block ends too."""
        async with _holding(self._acquisition):
            await self._acquisition.reenter()
            yield self


class Seckill(Shop):
    """Sales, locks and events on your client, in one event loop. Make one and share it.

    A call is resent for up to `deadline`. At most `waiting_connections` waiters queue in the server; the rest poll.
    """

    def __init__(
        self,
        client: redis.asyncio.Redis | redis.asyncio.RedisCluster,
        *,
        deadline: Duration = 10,
        waiting_connections: int = 16,
    ) -> None:
        if not isinstance(client, redis.asyncio.Redis | redis.asyncio.RedisCluster):
            raise TypeError("client must be from redis.asyncio; seckill.Seckill takes a blocking one")
        super().__init__(client, Loop(), deadline, waiting_connections)

    @asynccontextmanager
    async def lock(self, *keys: str, **options: Unpack[LockOptions]) -> AsyncIterator[Lease]:
        """Holds all of `keys` for the block, and renews them. If they are lost, the block is cancelled.

        It raises `LockBusyError` after `wait`, and `LockLostError` after a loss.
        """
        acquisition = Acquisition(self._locks, keys, **options)
        async with _holding(acquisition):
            await acquisition.acquire()
            try:
                async with asyncio.timeout(None) as scope:
                    acquisition.on_lost = lambda: scope.reschedule(0)
                    yield Lease(acquisition)
            except TimeoutError:
                if scope.expired():
                    acquisition.check()
                raise
            finally:
                acquisition.on_lost = lambda: None

    async def consume(
        self,
        stream: str | Sequence[str],
        group: str,
        handler: Callable[[Event], Awaitable[object]],
        **options: Unpack[ReaderOptions],
    ) -> None:
        """Gives the group's events to `handler`, each at least once, until it is cancelled or the library closes.

        `stream` is one stream or several. An event is acknowledged when the handler returns.
        """
        await self.consume_batches(stream, group, lambda events: handler(events[0]), size=1, **options)

    async def consume_batches(
        self,
        stream: str | Sequence[str],
        group: str,
        handler: Callable[[list[Event]], Awaitable[object]],
        *,
        size: int = 100,
        **options: Unpack[ReaderOptions],
    ) -> None:
        """As `consume`, for up to `size` events of one stream at a time, and never more than 100.

        A batch fails as a whole. Its events then come again one by one, so that a bad one fails alone.
        """
        await Reader(self._link, stream, group, size, **options).run(handler, lambda: False)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


@asynccontextmanager
async def _holding(acquisition: Acquisition) -> AsyncIterator[None]:
    failed = True
    try:
        yield
        failed = False
    finally:
        await acquisition.release(quietly=failed)
