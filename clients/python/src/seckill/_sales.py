"""The commands of a sale and of a cart."""

import secrets
from collections.abc import AsyncIterator, Sequence
from typing import Any, Unpack

from ._arguments import (
    Argument,
    Duration,
    Holder,
    Settings,
    blob,
    flag,
    identifier,
    integer,
    key_list,
    milliseconds,
    setting_list,
    text,
)
from ._errors import ServerError
from ._link import Link
from ._merge import Merger
from ._results import (
    Amendment,
    Buyer,
    CartExtension,
    CartOutcome,
    CartPurchase,
    Extension,
    Order,
    OrderState,
    Purchase,
    Restock,
    SaleInfo,
    Settlement,
    StockCount,
    as_map,
    decode,
    from_list,
    from_map,
)

_PAGE = 500


class Sale:
    """One sale. Making this object sends nothing."""

    def __init__(self, link: Link, merger: Merger, key: str) -> None:
        self._link = link
        self._merger = merger
        self._key = text("key", key)

    async def create(self, stock: int, **settings: Unpack[Settings]) -> bool:
        """Creates the sale unless it exists, and tells whether it did. After a lost reply, it finds its own work."""
        return bool(await self._call("CREATE", integer("stock", stock, 0), *setting_list(settings), id=self._name()))

    async def alter(self, **settings: Unpack[Settings]) -> None:
        """Changes the settings that are named."""
        await self._call("ALTER", *setting_list(settings), id=self._name())

    async def restock(self, delta: int, *, id: str) -> Restock:
        """Adds units, or withdraws them, once for each `id`."""
        return from_list(Restock, await self._call("RESTOCK", integer("delta", delta), identifier("id", id), id=id))

    async def set_stock(self, total: int, *, version: int) -> StockCount:
        """Sets all that the sale has had to sell, sold units included. `version` must rise."""
        arguments = integer("total", total, 0), integer("version", version, 1)
        return from_list(StockCount, await self._call("SETSTOCK", *arguments, id=str(version)))

    async def buy(
        self,
        quantity: int = 1,
        *,
        buyer: str | None = None,
        order: str | None = None,
        hold: Duration | None = None,
        queue: bool = False,
        data: bytes | str | None = None,
        lock: Holder | None = None,
    ) -> Purchase:
        """Buys once for each `order`, which is random unless it is given.

        `hold` replaces the sale's own, and 0 sells at once. With `queue`, a purchase that finds no units waits in the
        sale's queue. With `lock`, it is made only while that lock is held.
        """
        order = secrets.token_hex(16) if order is None else order
        quantity = integer("quantity", quantity, 1)
        details = _details(buyer, order, data)
        options = (*_hold(hold), *flag("QUEUE", queue))
        if lock is None:
            reply = await self._merger.buy((self._key, options), (quantity, *details), order)
        else:
            holder = text("the lock's key", lock.key), identifier("the lock's token", lock.token)
            reply = await self._call("DECR", quantity, *_named(details), *options, "LOCK", *holder, id=order)
        return Purchase(reply[0].decode(), reply[1], reply[2], order)

    async def confirm(self, order: str) -> Settlement:
        """Turns a held order into a sold one."""
        return from_list(Settlement, await self._settle("CONFIRM", order))

    async def cancel(self, order: str) -> Settlement:
        """Cancels a held or queued order. It never undoes a sold one."""
        return from_list(Settlement, await self._settle("CANCEL", order))

    async def refund(self, order: str, *, restock: bool = True) -> Settlement:
        """Refunds the whole order. Without `restock`, its units count as lost."""
        return from_list(Settlement, await self._settle("REFUND", order, *flag("NORESTOCK", not restock)))

    async def extend(self, order: str, hold: Duration) -> Extension:
        """Keeps the order held for at least `hold` from now."""
        return from_list(Extension, await self._settle("EXTEND", order, milliseconds("hold", hold, 1)))

    async def amend(self, order: str, delta: int, *, id: str, restock: bool = True) -> Amendment:
        """Changes the order's quantity, once for each `id`: an edit while it is held, a partial refund once sold."""
        arguments = integer("delta", delta), identifier("id", id), *flag("NORESTOCK", not restock)
        return from_list(Amendment, await self._settle("AMEND", order, *arguments))

    async def info(self) -> SaleInfo | None:
        """Describes the sale, if it exists."""
        fields = await describe(self._link, self._key, "sale")
        return None if fields is None else from_map(SaleInfo, fields)

    async def order(self, order: str) -> Order | None:
        """Describes an order, if the sale knows it."""
        reply = await self._call("ORDER", identifier("order", order))
        return None if reply is None else from_map(Order, as_map(reply))

    async def buyer(self, buyer: str) -> Buyer | None:
        """Gives a buyer's units and newest orders, if the sale knows them."""
        reply = await self._call("BUYER", identifier("buyer", buyer))
        return None if reply is None else from_map(Buyer, as_map(reply))

    async def orders(self, state: OrderState | None = None) -> AsyncIterator[Order]:
        """Lists the orders, oldest first."""
        cursor: int | None = 0
        while cursor is not None:
            page, cursor = await self._page(cursor, state)
            for order in page:
                yield order

    async def _page(self, cursor: int, state: OrderState | None) -> tuple[list[Order], int | None]:
        only = () if state is None else ("STATE", text("state", state))
        following, page = await self._call("SCAN", cursor, "COUNT", _PAGE, *only)
        return [from_map(Order, as_map(order)) for order in page], int(following) or None

    def _name(self) -> str:
        return decode(self._key)

    async def _settle(self, name: str, order: str, *arguments: Argument) -> Any:
        return await self._call(name, identifier("order", order), *arguments, id=order)

    async def _call(self, name: str, *arguments: Argument, id: str | None = None) -> Any:
        return await self._link.call(self._key, f"SECKILL.{name}", self._key, *arguments, id=id)


class Cart:
    """One order across several sales. Each call changes all of them or none. In a cluster they share a slot."""

    def __init__(self, link: Link, keys: tuple[str, ...]) -> None:
        self._link = link
        self._keys = key_list(keys)

    async def buy(
        self,
        quantities: Sequence[int],
        *,
        buyer: str | None = None,
        order: str | None = None,
        hold: Duration | None = None,
        data: bytes | str | None = None,
    ) -> CartPurchase:
        """Buys a quantity from each sale, in the order of the keys."""
        order = secrets.token_hex(16) if order is None else order
        arguments = *self._each("quantity", quantities), *_named(_details(buyer, order, data)), *_hold(hold)
        return from_list(CartPurchase, await self._call("MDECR", *arguments, id=order), order)

    async def confirm(self, order: str) -> CartOutcome:
        """Turns every held line into a sold one."""
        return from_list(CartOutcome, await self._settle("MCONFIRM", order))

    async def cancel(self, order: str) -> CartOutcome:
        """Cancels every line, unless one is sold."""
        return from_list(CartOutcome, await self._settle("MCANCEL", order))

    async def refund(self, order: str, *, restock: bool = True) -> CartOutcome:
        """Refunds every line. Without `restock`, the units count as lost."""
        return from_list(CartOutcome, await self._settle("MREFUND", order, *flag("NORESTOCK", not restock)))

    async def extend(self, order: str, hold: Duration) -> CartExtension:
        """Keeps every line held for at least `hold` from now."""
        return from_list(CartExtension, await self._settle("MEXTEND", order, milliseconds("hold", hold, 1)))

    async def amend(self, order: str, deltas: Sequence[int], *, id: str, restock: bool = True) -> CartOutcome:
        """Changes each line's quantity by its delta, once for each `id`."""
        arguments = *self._each("delta", deltas), identifier("id", id), *flag("NORESTOCK", not restock)
        return from_list(CartOutcome, await self._settle("MAMEND", order, *arguments))

    def _each(self, name: str, numbers: Sequence[int]) -> list[int]:
        if len(numbers) != len(self._keys):
            raise ValueError(f"give a {name} for each of the {len(self._keys)} keys, not {len(numbers)}")
        return [integer(name, number) for number in numbers]

    async def _settle(self, name: str, order: str, *arguments: Argument) -> Any:
        return await self._call(name, identifier("order", order), *arguments, id=order)

    async def _call(self, name: str, *arguments: Argument, id: str) -> Any:
        return await self._link.call(self._keys[0], f"SECKILL.{name}", len(self._keys), *self._keys, *arguments, id=id)


async def describe(link: Link, key: bytes, kind: str) -> dict[str, Any] | None:
    """Reads SECKILL.INFO of a key that must be of this `kind`."""
    reply = await link.call(key, "SECKILL.INFO", key)
    if reply is None:
        return None
    fields = as_map(reply)
    if decode(fields["type"]) != kind:
        raise ServerError(f"WRONGTYPE the key is not a {kind}")
    return fields


def _details(buyer: str | None, order: str, data: bytes | str | None) -> tuple[bytes, bytes, bytes]:
    """As SECKILL.BATCH takes them, where empty means not given."""
    return (
        b"" if buyer is None else identifier("buyer", buyer),
        identifier("order", order),
        b"" if data is None else blob(data),
    )


def _named(details: tuple[bytes, bytes, bytes]) -> list[Argument]:
    arguments: list[Argument] = []
    for keyword, value in zip(("BUYER", "ORDER", "DATA"), details, strict=True):
        if value:
            arguments += keyword, value
    return arguments


def _hold(hold: Duration | None) -> tuple[Argument, ...]:
    return () if hold is None else ("HOLD", milliseconds("hold", hold))
