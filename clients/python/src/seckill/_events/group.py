"""The commands of one consumer of a group, on any of its streams."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._arguments import Argument
from .._delivery import Link
from .._errors import SeckillError, ServerError
from .._results import as_map

Call = tuple[bytes, Sequence[Argument]]
"""A stream, and a command on it."""


class Delivery(NamedTuple):
    stream: bytes
    entry: bytes
    fields: list[bytes]
    number: int
    """How often the entry has been delivered, counting this time."""


class Group:
    def __init__(self, link: Link, name: bytes, consumer: bytes) -> None:
        self.link = link
        self.name = name
        self.consumer = consumer

    async def call_all(self, calls: Sequence[Call]) -> list[Any]:
        """Gives a reply or a `SeckillError` for each."""
        requests = [self.link.request(stream, command) for stream, command in calls]
        for request in requests:
            request.resend = "never"
        return await self.link.deliver_all(requests)

    async def call(self, stream: bytes, *command: Argument) -> Any:
        [reply] = await self.call_all([(stream, command)])
        raise_first([reply])
        return reply

    async def create(self, streams: Sequence[bytes]) -> None:
        calls = [(stream, ("XGROUP", "CREATE", stream, self.name, "0", "MKSTREAM")) for stream in streams]
        replies = await self.call_all(calls)
        raise_first([reply for reply in replies if not (isinstance(reply, ServerError) and reply.code == "BUSYGROUP")])

    async def acknowledge(self, deliveries: Sequence[Delivery]) -> None:
        stream = deliveries[0].stream
        await self.call(stream, "XACK", stream, self.name, *(delivery.entry for delivery in deliveries))

    async def copy(self, delivery: Delivery, target: bytes) -> None:
        origin = "stream", delivery.stream, "entry", delivery.entry, "deliveries", delivery.number
        await self.call(target, "XADD", target, "*", *delivery.fields, *origin)

    async def hand_back(self, deliveries: Sequence[Delivery]) -> None:
        """Makes the events look long abandoned, so that the next sweep takes them at once."""
        calls: list[Call] = []
        for stream, entry, _, number in deliveries:
            options = "TIME", 1, "RETRYCOUNT", number - 1, "JUSTID"
            calls.append((stream, ("XCLAIM", stream, self.name, self.consumer, 0, entry, *options)))
        raise_first(await self.call_all(calls))

    async def trim(self, stream: bytes) -> None:
        """Removes what every group has acknowledged. Pending ids are read second, so a delivery in between is kept."""
        groups = [as_map(group) for group in await self.call(stream, "XINFO", "GROUPS", stream)]
        needed = [group["last-delivered-id"] for group in groups]
        for group in groups:
            count, oldest, *_ = await self.call(stream, "XPENDING", stream, group["name"])
            if count:
                needed.append(oldest)
        lowest = min(needed, key=lambda id: [int(part) for part in id.split(b"-")], default=b"0-0")
        # Each call removes a bounded number, so that the server does not stall.
        while await self.call(stream, "XTRIM", stream, "MINID", "~", lowest):
            pass


def raise_first(replies: Sequence[object]) -> None:
    for reply in replies:
        if isinstance(reply, SeckillError):
            raise reply
