"""What the blocking and the asyncio `Seckill` have in common."""

from collections import defaultdict
from typing import Any

from ._arguments import Duration, identifier, integer, key_list, milliseconds, text
from ._delivery import Link
from ._errors import SeckillError
from ._locks import Locks, lock_command
from ._results import LockInfo, Stock, from_list, from_map
from ._runtime import Runtime
from ._sales import Cart, Counter, Sale, of_type

_MOST_STOCK_KEYS = 1024


class Shop:
    def __init__(self, client: Any, runtime: Runtime, deadline: Duration, waiting_connections: int) -> None:
        self._link = Link(client, runtime, milliseconds("deadline", deadline, 1) / 1000)
        self._locks = Locks(self._link, integer("waiting_connections", waiting_connections, 0))

    def sale(self, key: str) -> Sale:
        return Sale(self._link, key)

    def cart(self, *keys: str) -> Cart:
        return Cart(self._link, keys)

    def counter(self, key: str) -> Counter:
        return Counter(self._link, key)

    async def stock(self, *keys: str) -> list[Stock | None]:
        """Gives each key's state and available units, or None if it is no sale or counter. Any slots will do."""
        self._link.check_open()
        encoded = [text("key", key) for key in keys]
        by_slot: defaultdict[int, list[bytes]] = defaultdict(list)
        for key in encoded:
            by_slot[self._link.routes.slot(key)].append(key)
        parts = [
            same[start : start + _MOST_STOCK_KEYS]
            for same in by_slot.values()
            for start in range(0, len(same), _MOST_STOCK_KEYS)
        ]
        requests = [self._link.request(part[0], ("SECKILL.STOCK", *part)) for part in parts]
        found: dict[bytes, Any] = {}
        for part, reply in zip(parts, await self._link.deliver_all(requests), strict=True):
            if isinstance(reply, SeckillError):
                raise reply
            found.update(zip(part, reply, strict=True))
        return [None if found[key] is None else from_list(Stock, found[key]) for key in encoded]

    async def lock_info(self, key: str) -> LockInfo | None:
        """Describes a lock, if it is taken."""
        encoded = text("key", key)
        fields = of_type("lock", await self._link.call(encoded, ("SECKILL.INFO", encoded)))
        return None if fields is None else from_map(LockInfo, fields)

    async def unlock(self, *keys: str, token: str) -> bool:
        """Releases locks by their token, from any process. It is false if the token did not hold them all."""
        self._link.check_open()
        return await self._locks.unlock(key_list(keys), token, [])

    async def renew(self, *keys: str, token: str, ttl: Duration = 30) -> bool:
        """Lengthens a token's lease to `ttl` from now, once, from any process. It tells whether it holds them all."""
        encoded = key_list(keys)
        command = lock_command("RENEW", encoded, identifier("token", token), milliseconds("ttl", ttl, 1))
        return bool(await self._link.call(encoded[0], command, token))

    async def recover(self, key: str) -> None:
        """Tells the primary that serves `key` that its data is right, which ends `LostWritesError` for all its keys.

        This is an operator's decision. It is sent once, so that it cannot reach another server after a failover.
        """
        self._link.check_open()
        request = self._link.request(text("key", key), ["SECKILL.RECOVER"])
        request.resend = "never"
        await self._link.deliver(request)

    async def close(self) -> None:
        """Ends waits, renewals and readers, sends what is queued and closes its own connections, but not the client."""
        await self._locks.close()
        await self._link.close()
