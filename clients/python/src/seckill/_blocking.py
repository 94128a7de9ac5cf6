"""The blocking API: the logic of the asyncio API, run on the caller's thread with no event loop."""

import functools
import os
import threading
from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Concatenate, Generic, ParamSpec, Self, TypeVar, Unpack, cast

import redis

from . import _sales
from ._arguments import Duration
from ._events import Reader, ReaderOptions
from ._locks import Acquisition, BaseLease, LockOptions
from ._results import Event, Order, OrderState, Unit
from ._runtime import Threads, run
from ._shop import Shop

Inner = TypeVar("Inner")
Calls = TypeVar("Calls", _sales.Sale, _sales.Cart, _sales.Counter)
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


class _Calls(_Wrapper[Calls]):
    def within(self, deadline: Duration) -> Self:
        """Gives a copy whose calls have this deadline in place of the library's: `sale.within(0.5).buy()`."""
        return type(self)(lambda: self._inner.within(deadline))


class Counter(_Calls[_sales.Counter]):
    """A plain integer string. Making this object sends nothing."""

    take = _blocking(_sales.Counter.take)


class Sale(_Calls[_sales.Sale]):
    """One sale. Making this object sends nothing."""

    create = _blocking(_sales.Sale.create)
    alter = _blocking(_sales.Sale.alter)
    restock = _blocking(_sales.Sale.restock)
    set_stock = _blocking(_sales.Sale.set_stock)
    add_units = _blocking(_sales.Sale.add_units)
    import_order = _blocking(_sales.Sale.import_order)
    buy = _blocking(_sales.Sale.buy)
    confirm = _blocking(_sales.Sale.confirm)
    cancel = _blocking(_sales.Sale.cancel)
    refund = _blocking(_sales.Sale.refund)
    extend = _blocking(_sales.Sale.extend)
    amend = _blocking(_sales.Sale.amend)
    info = _blocking(_sales.Sale.info)
    order = _blocking(_sales.Sale.order)
    buyer = _blocking(_sales.Sale.buyer)
    seat_map = _blocking(_sales.Sale.seat_map)

    def orders(self, state: OrderState | None = None) -> Iterator[Order]:
        """Lists the orders, oldest first."""
        cursor: int | None = 0
        while cursor is not None:
            page, cursor = run(self._inner._page(cursor, state))
            yield from page

    def units(self) -> Iterator[Unit]:
        """Lists the seats or codes, in the order in which they were added."""
        cursor: int | None = 0
        while cursor is not None:
            page, cursor = run(self._inner._units_page(cursor))
            yield from page


class Cart(_Calls[_sales.Cart]):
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
            run(self._acquisition.reenter())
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
        super().__init__(lambda: Shop(client, Threads(), deadline, waiting_connections))

    def sale(self, key: str) -> Sale:
        return Sale(lambda: self._inner.sale(key))

    def cart(self, *keys: str) -> Cart:
        return Cart(lambda: self._inner.cart(*keys))

    def counter(self, key: str) -> Counter:
        return Counter(lambda: self._inner.counter(key))

    stock = _blocking(Shop.stock)
    lock_info = _blocking(Shop.lock_info)
    unlock = _blocking(Shop.unlock)
    renew = _blocking(Shop.renew)
    recover = _blocking(Shop.recover)
    close = _blocking(Shop.close)

    @contextmanager
    def lock(
        self,
        *keys: str,
        on_lost: Callable[[], object] | None = None,
        cancel: threading.Event | None = None,
        **options: Unpack[LockOptions],
    ) -> Iterator[Lease]:
        """Holds all of `keys` for the block, and renews them. If they are lost, another thread calls `on_lost`.

        It raises `LockBusyError` after `wait`, and `LockLostError` on leaving the block after a loss. Setting `cancel`
        ends the wait with `concurrent.futures.CancelledError`.
        """
        shop = self._inner
        threads, acquisition = cast(Threads, shop._link.runtime), Acquisition(shop._locks, keys, **options)
        if on_lost:
            acquisition.on_lost = lambda: threads.spawn(_call(on_lost))
        with _holding(acquisition):
            with threads.watching(cancel, acquisition.interrupt):
                run(acquisition.acquire())
            yield Lease(acquisition)

    def consume(
        self,
        stream: str | Sequence[str],
        group: str,
        handler: Callable[[Event], object],
        *,
        cancel: threading.Event | None = None,
        **options: Unpack[ReaderOptions],
    ) -> None:
        """Gives the group's events to `handler`, each at least once, until `cancel` is set or the library closes.

        `stream` is one stream or several. An event is acknowledged when the handler returns.
        """
        self.consume_batches(stream, group, lambda events: handler(events[0]), size=1, cancel=cancel, **options)

    def consume_batches(
        self,
        stream: str | Sequence[str],
        group: str,
        handler: Callable[[list[Event]], object],
        *,
        size: int = 100,
        cancel: threading.Event | None = None,
        **options: Unpack[ReaderOptions],
    ) -> None:
        """As `consume`, for up to `size` events of one stream at a time, and never more than 100.

        A batch fails as a whole. Its events then come again one by one, so that a bad one fails alone.
        """
        reader = Reader(self._inner._link, stream, group, size, **options)
        run(reader.run(functools.partial(_call, handler), cancel.is_set if cancel else lambda: False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


async def _call(function: Callable[..., object], *arguments: object) -> None:
    function(*arguments)


@contextmanager
def _holding(acquisition: Acquisition) -> Iterator[None]:
    failed, process = True, os.getpid()
    try:
        yield
        failed = False
    finally:
        if os.getpid() == process:  # After a fork, the lease stays with the parent.
            run(acquisition.release(quietly=failed))
