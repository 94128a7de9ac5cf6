"""Finds a reader's next events: those that are pending, in sweeps, and between sweeps the new ones."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass
from time import monotonic
from typing import Any

from .._arguments import Argument
from .._delivery import Failure, Session
from .._errors import ServerError, UnavailableError
from .group import Delivery, Group, raise_first

PAGE = 100
# A reader that is stopped waits for its read, to hand back what is in it.
_LONGEST_BLOCK = 1.0


@dataclass
class _Sweep:
    """One pass through the pending events. It has come to the id `start`, in the first of `streams`."""

    began: float
    takes_own: bool
    streams: deque[bytes]
    start: bytes = b"-"


class Source:
    def __init__(self, group: Group, streams: list[bytes], idle_ms: int) -> None:
        self.fetched: deque[Delivery] = deque()
        self.untrimmed: set[bytes] = set()
        # Whether events that it has not seen may be pending under its own name.
        self.may_own_events = True
        self._group = group
        self._streams = streams
        self._idle_ms = idle_ms
        self._sweep: _Sweep | None = None
        self._sweep_at = 0.0
        by_slot: defaultdict[int, list[bytes]] = defaultdict(list)
        for stream in streams:
            by_slot[group.link.routes.slot(stream)].append(stream)
        self._slots = list(by_slot.values())

    async def fetch(self) -> float:
        """Takes one step, which may add to `fetched`, and gives the time to rest after it."""
        if self._sweep is None and monotonic() >= self._sweep_at:
            self._sweep = _Sweep(monotonic(), self.may_own_events, deque(self._streams))
            self.may_own_events = False
        if self._sweep:
            await self._continue(self._sweep)
        elif len(self._slots) > 1 or not await self._wait_for_new():
            replies = await self._group.call_all([(same[0], self._read(same)) for same in self._slots])
            for reply in replies:
                self._keep(reply)
            raise_first(replies)
            return 0 if self.fetched else max(0.1, 0.005 * len(self._slots))
        return 0

    async def _wait_for_new(self) -> bool:
        """Tells whether it could wait in the server. Only a poll finds a route, or follows a stream that is moving."""
        link = self._group.link
        server = link.routes.find(self._streams[0])
        if server is None:
            return False
        block_ms = max(math.ceil(min(self._sweep_at - monotonic(), _LONGEST_BLOCK) * 1000), 1)
        reply = await link.send_apart(Session(server, _LONGEST_BLOCK), self._read(self._streams, "BLOCK", block_ms))
        if not isinstance(reply, Failure):
            self._keep(reply)
        elif reply.code != "ASK":
            raise (UnavailableError if reply.is_transient else ServerError)(str(reply)) from reply.__cause__
        return not isinstance(reply, Failure)

    def _read(self, streams: list[bytes], *block: Argument) -> list[Argument]:
        head = "XREADGROUP", "GROUP", self._group.name, self._group.consumer, "COUNT", PAGE
        return [*head, *block, "STREAMS", *streams, *[">"] * len(streams)]

    def _keep(self, reply: Any) -> None:
        if isinstance(reply, dict | list):
            for stream, entries in reply.items() if isinstance(reply, dict) else reply:
                self.fetched.extend(Delivery(stream, entry, fields, 1) for entry, fields in entries)

    async def _continue(self, sweep: _Sweep) -> None:
        if not sweep.streams:
            # New events get as much time as old ones took, so that handlers that fail slowly cannot starve them.
            self._sweep = None
            self._sweep_at = monotonic() + max(1.0, 0.05 * len(self._streams), monotonic() - sweep.began)
            return
        stream, group = sweep.streams[0], self._group
        only_idle = () if sweep.takes_own else ("IDLE", self._idle_ms)
        pending = await group.call(stream, "XPENDING", stream, group.name, *only_idle, sweep.start, "+", PAGE)
        await self._take_over(stream, pending)
        if len(pending) == PAGE:
            sweep.start = b"(" + pending[-1][0]
            return
        sweep.streams.popleft()
        sweep.start = b"-"
        if stream in self.untrimmed:
            await group.trim(stream)
            self.untrimmed.discard(stream)

    async def _take_over(self, stream: bytes, pending: list[Any]) -> None:
        group = self._group
        due = {
            entry: (idle_ms, count)
            for entry, owner, idle_ms, count in pending
            if idle_ms >= self._idle_ms or owner == group.consumer
        }
        if due:
            # An entry that another worker takes meanwhile is idle for less than any of these, and is left to it.
            least_idle = min(self._idle_ms, *(idle_ms for idle_ms, _ in due.values()))
            entries = await group.call(stream, "XCLAIM", stream, group.name, group.consumer, least_idle, *due)
            self.fetched.extend(Delivery(stream, entry, fields, due[entry][1] + 1) for entry, fields in entries)
