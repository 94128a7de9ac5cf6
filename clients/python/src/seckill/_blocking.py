"""The blocking API: the asyncio logic, run on the library's own loop while the caller's thread waits."""

import functools
import os
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar

import redis

from . import _sales
from ._arguments import Duration
from ._events import Reader
from ._locks import Acquisition, BaseLease
from ._results import Event, Order, OrderState
from ._shop import Shop
from ._threads import in_worker, run, run_to_end
from ._transport import BlockingTransport

Inner = TypeVar("Inner")
P = ParamSpec("P")
T = TypeVar("T")


class _Wrapper(Generic[Inner]):
    def __init__(self, make: Callable[[], Inner]) -> None:
        self._make = make
        self._by_process = {os.getpid(): make()}

    @property
    def _inner(self) -> Inner:
        """A forked child starts afresh, as its parent's tasks and connections are not its own."""
        return self._by_process.get(os.getpid()) or self._by_process.setdefault(os.getpid(), self._make())


def _blocking(
    method: Callable[Concatenate[Inner, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate[_Wrapper[Inner], P], T]:
    @functools.wraps(method)
    def call(self: _Wrapper[Inner], /, *args: P.args, **kwargs: P.kwargs) -> T:
        return run(method(self._inner, *args, **kwargs))

    return call


class Sale(_Wrapper[_sales.Sale]):
    """One sale. Making this object sends nothing."""

    create = _blocking(_sales.Sale.create)
    alter = _blocking(_sales.Sale.alter)
    restock = _blocking(_sales.Sale.restock)
    set_stock = _blocking(_sales.Sale.set_stock)
    buy = _blocking(_sales.Sale.buy)
    confirm = _blocking(_sales.Sale.confirm)
    cancel = _blocking(_sales.Sale.cancel)
    refund = _blocking(_sales.Sale.refund)
    extend = _blocking(_sales.Sale.extend)
    amend = _blocking(_sales.Sale.amend)
    info = _blocking(_sales.Sale.info)
    order = _blocking(_sales.Sale.order)
    buyer = _blocking(_sales.Sale.buyer)

    def orders(self, state: OrderState | None = None) -> Iterator[Order]:
        """Lists the orders, oldest first."""
        cursor: int | None = 0
        while cursor is not None:
            page, cursor = run(self._inner._page(cursor, state))
            yield from page


class Cart(_Wrapper[_sales.Cart]):
    """One order across several sales. Each call changes all of them or none. In a cluster they share a slot."""

    buy = _blocking(_sales.Cart.buy)
    confirm = _blocking(_sales.Cart.confirm)
    cancel = _blocking(_sales.Cart.cancel)
    refund = _blocking(_sales.Cart.refund)
    extend = _blocking(_sales.Cart.extend)
    amend = _blocking(_sales.Cart.amend)


class Lease(BaseLease):
    """A lock that has been granted."""

    @contextmanager
    def reenter(self) -> Iterator[Self]:
        """Asks the server whether the lock is still held, and keeps it until this block ends too."""
        with _holding(self._acquisition):
            run_to_end(self._acquisition.reenter())
            yield self


class Seckill(_Wrapper[Shop]):
    """Sales, locks and events on your client. Make one and share it between threads.

    A call is resent for up to `deadline`. At most `waiting_connections` waiters queue in the server; the rest poll.
    """

    def __init__(
        self, client: redis.Redis | redis.RedisCluster, *, deadline: Duration = 10, waiting_connections: int = 16
    ) -> None:
        if not isinstance(client, redis.Redis | redis.RedisCluster):
            raise TypeError("client must be a Redis or a RedisCluster; seckill.asyncio.Seckill takes an asyncio one")
        super().__init__(lambda: Shop(BlockingTransport(client), deadline, waiting_connections))

    def sale(self, key: str) -> Sale:
        return Sale(lambda: self._inner.sale(key))

    def cart(self, *keys: str) -> Cart:
        return Cart(lambda: self._inner.cart(*keys))

    stock = _blocking(Shop.stock)
    lock_info = _blocking(Shop.lock_info)
    close = _blocking(Shop.close)

    @contextmanager
    def lock(
        self,
        *keys: str,
        ttl: Duration = 30,
        wait: Duration | None = None,
        shared: bool = False,
        permits: int | None = None,
        keep: Duration | None = None,
        on_lost: Callable[[], object] | None = None,
        cancel: threading.Event | None = None,
    ) -> Iterator[Lease]:
        """Holds all of `keys` for the block, and renews them. If they are lost, another thread calls `on_lost`.

        It raises `LockBusyError` after `wait` (0 is one try, None is for ever), and `LockLostError` on leaving the
        block after a loss. Setting `cancel` ends the wait with `concurrent.futures.CancelledError`.
        `shared` makes a read lock and `permits` a semaphore. `keep` leaves the lock taken that long after the block.
        """
        acquisition = Acquisition(self._inner._locks, keys, ttl, wait, shared, permits, keep)
        if on_lost:
            acquisition.on_lost = lambda: in_worker(on_lost)
        with _holding(acquisition):
            run(acquisition.acquire(), cancel)
            yield Lease(acquisition)

    def consume(
        self,
        stream: str,
        group: str,
        handler: Callable[[Event], object],
        *,
        consumer: str | None = None,
        idle: Duration = 60,
        trim: bool = False,
        replicas: int = 0,
        cancel: threading.Event | None = None,
    ) -> None:
        """Gives the group's events to `handler`, each at least once, until `cancel` is set or the library closes.

        An event is acknowledged when the handler returns. One that failed, or whose worker died, comes again after
        `idle`. `trim` removes the entries that every group has acknowledged. With `replicas`, an event is handled only
        once that many have it, so that a failover cannot undo it.
        """
        reader = Reader(self._inner._link, stream, group, consumer, idle, trim, replicas)

        def goes_on() -> bool:
            return reader.is_open and not (cancel and cancel.is_set())

        with suppress(CancelledError):
            while goes_on():
                for event in run(reader.fetch(), cancel):
                    if not goes_on():
                        return
                    try:
                        handler(event)
                    except Exception:
                        reader.report_failure(event)
                    else:
                        run(reader.acknowledge(event))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def _holding(acquisition: Acquisition) -> Iterator[None]:
    failed = True
    try:
        yield
        failed = False
    finally:
        run_to_end(acquisition.release(quietly=failed))
