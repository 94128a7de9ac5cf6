"""The asyncio API. Results and errors are in `seckill`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Self

import redis.asyncio

from ._arguments import Duration
from ._events import Reader
from ._locks import Acquisition, BaseLease
from ._results import Event
from ._sales import Cart, Sale
from ._shop import Shop
from ._transport import AsyncTransport

__all__ = ["Cart", "Lease", "Sale", "Seckill"]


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
        super().__init__(AsyncTransport(client), deadline, waiting_connections)

    @asynccontextmanager
    async def lock(
        self,
        *keys: str,
        ttl: Duration = 30,
        wait: Duration | None = None,
        shared: bool = False,
        permits: int | None = None,
        keep: Duration | None = None,
    ) -> AsyncIterator[Lease]:
        """Holds all of `keys` for the block, and renews them. If they are lost, the block is cancelled.

        It raises `LockBusyError` after `wait` (0 is one try, None is for ever), and `LockLostError` after a loss.
        `shared` makes a read lock and `permits` a semaphore. `keep` leaves the lock taken that long after the block.
        """
        acquisition = Acquisition(self._locks, keys, ttl, wait, shared, permits, keep)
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
        stream: str,
        group: str,
        handler: Callable[[Event], Awaitable[object]],
        *,
        consumer: str | None = None,
        idle: Duration = 60,
        trim: bool = False,
        replicas: int = 0,
    ) -> None:
        """Gives the group's events to `handler`, each at least once, until it is cancelled or the library closes.

        An event is acknowledged when the handler returns. One that failed, or whose worker died, comes again after
        `idle`. `trim` removes the entries that every group has acknowledged. With `replicas`, an event is handled only
        once that many have it, so that a failover cannot undo it.
        """
        reader = Reader(self._link, stream, group, consumer, idle, trim, replicas)
        while reader.is_open:
            for event in await reader.fetch():
                if not reader.is_open:
                    return
                try:
                    await handler(event)
                except Exception:
                    reader.report_failure(event)
                else:
                    await reader.acknowledge(event)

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
