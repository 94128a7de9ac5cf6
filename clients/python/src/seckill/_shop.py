"""What the blocking and the asyncio `Seckill` have in common."""

import asyncio
from collections import defaultdict
from typing import Any

from ._arguments import Duration, integer, milliseconds, text
from ._link import Link
from ._locks import Locks
from ._merge import Merger
from ._results import LockInfo, Stock, from_list, from_map
from ._sales import Cart, Sale, describe
from ._transport import Transport

_MOST_STOCK_KEYS = 1024


class Shop:
    def __init__(self, transport: Transport, deadline: Duration, waiting_connections: int) -> None:
        self._link = Link(transport, milliseconds("deadline", deadline, 1) / 1000)
        self._merger = Merger(self._link)
        self._locks = Locks(self._link, integer("waiting_connections", waiting_connections, 0))

    def sale(self, key: str) -> Sale:
        return Sale(self._link, self._merger, key)

    def cart(self, *keys: str) -> Cart:
        return Cart(self._link, keys)

    async def stock(self, *keys: str) -> list[Stock | None]:
        """Gives each key's state and available units, or None if it is no sale or counter. Any slots will do."""
        encoded = [text("key", key) for key in keys]
        by_slot: defaultdict[int, list[bytes]] = defaultdict(list)
        for key in encoded:
            by_slot[self._link.transport.slot(key)].append(key)
        parts = [
            same[start : start + _MOST_STOCK_KEYS]
            for same in by_slot.values()
            for start in range(0, len(same), _MOST_STOCK_KEYS)
        ]
        replies = await asyncio.gather(*(self._link.call(part[0], "SECKILL.STOCK", *part) for part in parts))
        found: dict[bytes, Any] = {}
        for part, reply in zip(parts, replies, strict=True):
            found.update(zip(part, reply, strict=True))
        return [None if found[key] is None else from_list(Stock, found[key]) for key in encoded]

    async def lock_info(self, key: str) -> LockInfo | None:
        """Describes a lock, if it is taken."""
        fields = await describe(self._link, text("key", key), "lock")
        return None if fields is None else from_map(LockInfo, fields)

    async def close(self) -> None:
        """Ends waits, renewals and readers, sends what is queued and closes its own connections, but not the client."""
        await self._locks.close()
        await self._link.close()
