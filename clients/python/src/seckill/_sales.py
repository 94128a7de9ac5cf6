"""The commands of a sale, a cart and a counter."""

import copy
import secrets
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Any, Self, Unpack

from ._arguments import (
    Argument,
    Duration,
    Holder,
    NewSettings,
    Settings,
    blob,
    flag,
    identifier,
    integer,
    key_list,
    milliseconds,
    moment,
    name_list,
    setting_list,
    text,
)
from ._delivery import Link, Request
from ._errors import ServerError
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
    Take,
    Unit,
    as_map,
    as_names,
    decode,
    from_list,
    from_map,
)

_PAGE = 500


class _Calls:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._within: float | None = None

    def within(self, deadline: Duration) -> Self:
        """Gives a copy whose calls have this deadline in place of the library's: `sale.within(0.5).buy()`."""
        hasty = copy.copy(self)
        hasty._within = milliseconds("deadline", deadline, 1) / 1000
        return hasty

    def _request(self, key: bytes, command: Sequence[Argument], id: str | None) -> Request:
        self._link.check_open()
        return self._link.request(key, command, id, self._within)


class Counter(_Calls):
    """A plain integer string. Making this object sends nothing."""

    def __init__(self, link: Link, key: str) -> None:
        super().__init__(link)
        self._key = text("key", key)

    async def take(self, quantity: int = 1, *, lock: Holder | None = None) -> Take:
        """Takes all of `quantity` or none. It has no id, so a lost reply is `UnknownOutcomeError` and no resend."""
        command = b"SECKILL.DECR", self._key, integer("quantity", quantity, 1), *_guard(lock)
        request = self._request(self._key, command, decode(self._key))
        request.resend = "unmade"
        return from_list(Take, await self._link.deliver(request))


class Sale(_Calls):
    """One sale. Making this object sends nothing."""

    def __init__(self, link: Link, key: str) -> None:
        super().__init__(link)
        self._key = text("key", key)

    async def create(self, stock: int, **settings: Unpack[NewSettings]) -> bool:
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

    async def add_units(self, names: Sequence[str], *, id: str) -> Restock:
        """Adds up to 4,096 codes, or one row of seats, once for each `id`."""
        return from_list(Restock, await self._call("ADDUNITS", identifier("id", id), *name_list("UNITS", names), id=id))

    async def import_order(
        self,
        order: str,
        state: OrderState,
        quantity: int,
        *,
        buyer: str | None = None,
        deadline: datetime | None = None,
        ordered: int | None = None,
        data: bytes | str | None = None,
        pick: Sequence[str] | None = None,
    ) -> StockCount:
        """Makes an order what your database says it is, to repair a sale or to move one over. It sends no event."""
        arguments: list[Argument] = [text("state", state), integer("quantity", quantity, 0)]
        arguments += [] if buyer is None else ["BUYER", identifier("buyer", buyer)]
        arguments += [] if deadline is None else ["DEADLINE", moment("deadline", deadline)]
        arguments += [] if ordered is None else ["ORDERED", integer("ordered", ordered, 0)]
        arguments += [] if data is None else ["DATA", blob(data)]
        return from_list(StockCount, await self._settle("IMPORT", order, *arguments, *name_list("PICK", pick)))

    async def buy(
        self,
        quantity: int | None = None,
        *,
        buyer: str | None = None,
        order: str | None = None,
        hold: Duration | None = None,
        queue: bool = False,
        data: bytes | str | None = None,
        lock: Holder | None = None,
        pick: Sequence[str] | None = None,
        together: bool = False,
    ) -> Purchase:
        """Buys once for each `order`, which is random unless it is given. `quantity` is 1, or as many as are picked.

        `hold` replaces the sale's own, and 0 sells at once. With `queue`, a purchase that finds no units waits in the
        sale's queue. With `lock`, it is made only while that lock is held. `pick` names the seats to buy, and
        `together` asks for seats side by side.
        """
        order = secrets.token_hex(16) if order is None else order
        own = *_guard(lock), *_choice(pick, together)
        quantity = integer("quantity", (len(pick) if pick else 1) if quantity is None else quantity, 1)
        details = _details(buyer, order, data)
        shared = *_hold(hold), *flag("QUEUE", queue)
        if own:
            reply = await self._call("DECR", quantity, *_named(details), *shared, *own, id=order)
        else:
            request = self._request(self._key, (quantity, *details), order)
            request.batch = shared
            reply = await self._link.deliver(request)
        return Purchase(reply[0].decode(), reply[1], reply[2], order, _names(reply))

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

    async def amend(
        self,
        order: str,
        delta: int,
        *,
        id: str,
        restock: bool = True,
        drop: Sequence[str] | None = None,
        pick: Sequence[str] | None = None,
    ) -> Amendment:
        """Changes the order's quantity, once for each `id`: an edit while it is held, a partial refund once sold.

        `drop` and `pick` name the seats to give back and to take. `delta` is then the difference, which may be 0.
        """
        seats = *name_list("DROP", drop), *name_list("PICK", pick)
        arguments = integer("delta", delta), identifier("id", id), *flag("NORESTOCK", not restock), *seats
        return from_list(Amendment, await self._settle("AMEND", order, *arguments))

    async def info(self) -> SaleInfo | None:
        """Describes the sale, if it exists."""
        fields = of_type("sale", await self._call("INFO"))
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

    async def units(self) -> AsyncIterator[Unit]:
        """Lists the seats or codes, in the order in which they were added."""
        cursor: int | None = 0
        while cursor is not None:
            page, cursor = await self._units_page(cursor)
            for unit in page:
                yield unit

    async def _units_page(self, cursor: int) -> tuple[list[Unit], int | None]:
        following, page = await self._call("UNITS", cursor, "COUNT", _PAGE)
        return [from_list(Unit, unit) for unit in page], int(following) or None

    async def seat_map(self) -> bytes | None:
        """Gives a bit for each seat, set if it is free, if the sale exists. The first seat is the highest bit."""
        bitmap: bytes | None = await self._call("SEATMAP")
        return bitmap

    def _name(self) -> str:
        return decode(self._key)

    async def _settle(self, name: str, order: str, *arguments: Argument) -> Any:
        return await self._call(name, identifier("order", order), *arguments, id=order)

    async def _call(self, name: str, *arguments: Argument, id: str | None = None) -> Any:
        return await self._link.deliver(self._request(self._key, (f"SECKILL.{name}", self._key, *arguments), id))


class Cart(_Calls):
    """One order across several sales. Each call changes all of them or none. In a cluster they share a slot."""

    def __init__(self, link: Link, keys: tuple[str, ...]) -> None:
        super().__init__(link)
        self._keys = key_list(keys)

    async def buy(
        self,
        quantities: Sequence[int],
        *,
        buyer: str | None = None,
        order: str | None = None,
        hold: Duration | None = None,
        data: bytes | str | None = None,
        pick: Sequence[str] | None = None,
        together: bool = False,
    ) -> CartPurchase:
        """Buys a quantity from each sale, in the order of the keys. `pick` and `together` apply to the first."""
        order = secrets.token_hex(16) if order is None else order
        arguments = *self._each("quantity", quantities), *_named(_details(buyer, order, data)), *_hold(hold)
        reply = await self._call("MDECR", *arguments, *_choice(pick, together), id=order)
        return from_list(CartPurchase, reply[:3], order, _names(reply))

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
        command = f"SECKILL.{name}", len(self._keys), *self._keys, *arguments
        return await self._link.deliver(self._request(self._keys[0], command, id))


def of_type(kind: str, reply: Any) -> dict[str, Any] | None:
    """Reads the reply of SECKILL.INFO, which describes both sales and locks."""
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


def _guard(lock: Holder | None) -> tuple[Argument, ...]:
    if lock is None:
        return ()
    return "LOCK", text("the lock's key", lock.key), identifier("the lock's token", lock.token)


def _choice(pick: Sequence[str] | None, together: bool) -> list[Argument]:
    return name_list("PICK", pick) + flag("TOGETHER", together)


def _names(reply: list[Any]) -> tuple[str, ...]:
    return as_names(reply[3]) if len(reply) > 3 else ()
