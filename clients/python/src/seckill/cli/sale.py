"""One sale on its primary, read and written in pipelines.

The library delivers each call by itself. A million rows need whole batches to be sent, and resent, as one, so
this takes only its rule for which failures pass.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any

import redis

from .._delivery.failure import Failure
from .._results import as_map, decode
from .files.orders import UNIT_PREFIX, Order
from .node import Command, Node, NodeProblem
from .problems import Problem
from .servers import Servers
from .terminal import label, note

# Longer than the default seckill.replica-grace, for which a primary waits for a missing replica.
_PATIENCE_SECONDS = 30
_PAUSE_SECONDS = 0.25
_PAGE = 500


class Sale:
    def __init__(self, servers: Servers, key: bytes) -> None:
        self.key = key
        self.name = label(decode(key))
        self._servers = servers
        self._node = self._find_primary()
        self.info = self.read_info()
        self.kind = decode(self.info.get("kind") or b"")

    def _find_primary(self) -> Node:
        if not (owner := self._servers.survey().owner(self.key)):
            raise Problem(f"no node of the cluster has the slot of {self.name}")
        owner.require_module()
        return owner.node

    def read_info(self) -> dict[str, Any]:
        (reply,) = self._deliver([("SECKILL.INFO", self.key)])
        fields = {} if str(reply).startswith("WRONGTYPE") else as_map(self._node.checked(reply) or [])
        if fields.get("type") != b"sale":
            raise Problem(f"{self.name} is not a sale on {self._node.name}")
        return fields

    def read(self, commands: Sequence[Command]) -> list[Any]:
        return [self._node.checked(reply) for reply in self._deliver(commands)]

    def write(self, commands: Sequence[Command]) -> list[Any]:
        """Waits once for the replicas to have all writes so far, also those of an earlier run that was cut short.

        A mistake in one command is a `redis.ResponseError` in its place.
        """
        *replies, safe = self._deliver([*((*command, b"NOWAIT") for command in commands), ("SECKILL.SYNC",)])
        self._node.checked(safe)
        for reply in replies:
            # Any other error, such as OOM, is about the server.
            if isinstance(reply, redis.ResponseError) and Failure(reply, sent=True).code != "ERR":
                self._node.checked(reply)
        return replies

    def _deliver(self, commands: Sequence[Command]) -> list[Any]:
        """Resends through a failover or a moving slot, which is harmless for every command that comes here."""
        until = None
        while True:
            try:
                if until:
                    self._node = self._find_primary()
                replies = self._node.pipeline(commands)
                for reply in replies:
                    if isinstance(reply, Exception) and _passes(reply):
                        self._node.checked(reply)
                return replies
            except NodeProblem as problem:
                if not _passes(problem.__cause__) or (until and time.monotonic() > until):
                    raise
                if not until:
                    note(f"{problem} (trying again for {_PATIENCE_SECONDS} s)")
                    until = time.monotonic() + _PATIENCE_SECONDS
                time.sleep(_PAUSE_SECONDS)

    def _pages(self, command: str) -> Iterator[list[Any]]:
        cursor = 0
        while True:
            ((cursor, page),) = self.read([(command, self.key, cursor, "COUNT", _PAGE)])
            yield page
            if int(cursor) == 0:
                # A key that is deleted meanwhile ends the walk early, without an error.
                self.read_info()
                return

    def order_pages(self) -> Iterator[list[dict[bytes, Any]]]:
        return ([_fields(order) for order in page] for page in self._pages("SECKILL.SCAN"))

    def find_orders(self, ids: list[bytes]) -> list[Order | None]:
        replies = self.read([(b"SECKILL.ORDER", self.key, order) for order in ids])
        return [as_order(_fields(reply)) if reply else None for reply in replies]

    def seat_names(self) -> Iterator[bytes]:
        return (name for page in self._pages("SECKILL.UNITS") for name, *_ in page)

    def retired_units(self) -> Iterator[tuple[bytes | None, str]]:
        """Gives the name and state of each unit that is off sale and has no order. An unsold code shows no name."""
        for page in self._pages("SECKILL.UNITS") if self.kind else ():
            for name, state, order in page:
                if state in (b"sold", b"lost") and (order is None or order.startswith(UNIT_PREFIX)):
                    yield name, state.decode()

    def without_codes(self, error: str, names: list[bytes]) -> str:
        """A server's error can quote the names that it was sent."""
        for name in sorted(names, key=len, reverse=True) if self.kind == "codes" else ():
            error = error.replace(decode(name), "***")
        return error


def as_order(fields: dict[bytes, Any]) -> Order:
    return Order(
        fields[b"order"],
        fields[b"state"].decode(),
        fields[b"quantity"],
        fields[b"buyer"] or b"",
        fields[b"deadline"],
        fields[b"ordered"],
        fields[b"data"],
        b"\n".join(fields.get(b"units") or ()) or None,
    )


def _fields(reply: list[Any]) -> dict[bytes, Any]:
    return dict(zip(reply[::2], reply[1::2], strict=True))


def _passes(error: BaseException | None) -> bool:
    return error is not None and Failure(error, sent=True).is_transient
