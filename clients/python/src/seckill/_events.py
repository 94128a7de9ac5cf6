"""Reads a sale's stream as one consumer of a group."""

import asyncio
import logging
import os
import socket
from time import monotonic
from typing import Any

from ._arguments import Argument, Duration, integer, milliseconds, text
from ._delivery import Failure
from ._errors import ServerError, UnavailableError
from ._link import Link
from ._results import Event, as_map, decode, from_map
from ._transport import Attempt

_log = logging.getLogger("seckill")
# Few are taken at once, because their idle time runs while they wait for the handler.
_COUNT = 16
_TRIM_INTERVAL = 2.0
_START = b"0-0"


class Reader:
    def __init__(
        self, link: Link, stream: str, group: str, consumer: str | None, idle: Duration, trim: bool, replicas: int
    ) -> None:
        self._link = link
        self._stream = text("stream", stream)
        self._group = text("group", group)
        self._consumer = text("consumer", f"{socket.gethostname()}-{os.getpid()}" if consumer is None else consumer)
        self._idle_ms = milliseconds("idle", idle, 1)
        self._block_ms = min(max(self._idle_ms, 50), 1000)
        self._replicas = integer("replicas", replicas, 0)
        self._unreplicated: list[Any] = []
        self._has_group = False
        self._cursor = _START
        self._claim_at = 0.0
        self._trim_at = 0.0 if trim else float("inf")

    @property
    def is_open(self) -> bool:
        return not self._link.closed

    async def fetch(self) -> list[Event]:
        """Gives the next events, or none after about a second. It rides out a server that is away."""
        try:
            if not self._has_group:
                await self._create_group()
            if monotonic() >= self._trim_at:
                await self._trim()
            entries = self._unreplicated or await self._claim() or await self._read()
            if entries and self._replicas:
                entries = await self._once_replicated(entries)
        except UnavailableError as error:
            self._warn("read", error)
            return []
        except ServerError as error:
            if error.code != "NOGROUP":
                raise
            self._has_group = False
            self._unreplicated = []
            return []
        return [event for entry, fields in entries if (event := _event(entry, fields))]

    async def acknowledge(self, event: Event) -> None:
        try:
            await self._call("XACK", self._stream, self._group, event.entry)
        except UnavailableError as error:
            self._warn("acknowledge", error)

    @staticmethod
    def report_failure(event: Event) -> None:
        _log.exception("The handler failed on event %s, which will come again", event.entry)

    async def _create_group(self) -> None:
        try:
            await self._call("XGROUP", "CREATE", self._stream, self._group, "0", "MKSTREAM")
        except ServerError as error:
            if error.code != "BUSYGROUP":
                raise
        self._has_group = True

    async def _claim(self) -> Any:
        if monotonic() < self._claim_at:
            return []
        arguments = self._stream, self._group, self._consumer, self._idle_ms, self._cursor, "COUNT", _COUNT
        self._cursor, entries, *_ = await self._call("XAUTOCLAIM", *arguments)
        if self._cursor == _START:
            self._claim_at = monotonic() + self._block_ms / 1000
        return entries

    async def _read(self) -> Any:
        command = "XREADGROUP", "GROUP", self._group, self._consumer, "COUNT", _COUNT
        streams = "STREAMS", self._stream, ">"
        # The user's client goes first, as it follows redirections and reports errors.
        reply = await self._call(*command, *streams)
        if not reply and self._cursor == _START:
            attempt = Attempt(self._stream, (*command, "BLOCK", self._block_ms, *streams))
            try:
                [reply] = await self._link.send_apart(attempt, blocks_for=1)
            except Failure:
                await asyncio.sleep(0.1)
        if not reply:
            return []
        return reply[self._stream] if isinstance(reply, dict) else reply[0][1]

    async def _once_replicated(self, entries: list[Any]) -> list[Any]:
        """WAIT covers only its own connection's writes, so the entries are claimed there first."""
        self._unreplicated = entries
        ids = [entry for entry, _ in entries]
        claim = Attempt(self._stream, ("XCLAIM", self._stream, self._group, self._consumer, 0, *ids, "JUSTID"))
        wait = Attempt(self._stream, ("WAIT", self._replicas, 1000))
        try:
            surviving, copies = await self._link.send_apart(claim, wait, blocks_for=1)
        except Failure as failure:
            self._warn("wait for replicas of", failure)
            await asyncio.sleep(0.5)
            await self._call("XPENDING", self._stream, self._group)  # Finds a stream that has moved, or is gone.
            return []
        if copies < self._replicas:
            return []
        self._unreplicated = []
        return [entry for entry in entries if entry[0] in surviving]

    async def _trim(self) -> None:
        """Removes what every group has acknowledged. Pending ids are read second, so a delivery in between is kept."""
        self._trim_at = monotonic() + _TRIM_INTERVAL
        try:
            groups = [as_map(group) for group in await self._call("XINFO", "GROUPS", self._stream)]
            needed = [group["last-delivered-id"] for group in groups]
            for group in groups:
                count, oldest, *_ = await self._call("XPENDING", self._stream, group["name"])
                if count:
                    needed.append(oldest)
            lowest = min(needed, key=lambda id: [int(part) for part in id.split(b"-")], default=_START)
            while await self._call("XTRIM", self._stream, "MINID", "~", lowest):
                pass
        except ServerError as error:
            self._warn("trim", error)

    def _warn(self, verb: str, error: Exception) -> None:
        if self.is_open:
            _log.warning("Could not %s the events of %r: %s", verb, decode(self._stream), error)

    async def _call(self, *command: Argument) -> Any:
        return await self._link.call(self._stream, *command)


def _event(entry: bytes, reply: Any) -> Event | None:
    fields = as_map(reply)
    try:
        return from_map(Event, {**fields, "entry": entry, "type": fields["event"], "previous": fields.get("from")})
    except (KeyError, ValueError, OverflowError):
        _log.error("Entry %s is not a sale's event, and stays pending", decode(entry))
        return None
