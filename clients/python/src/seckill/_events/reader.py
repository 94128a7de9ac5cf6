"""Gives events to the handler, and acknowledges them. A step that fails is tried again, so an error drops nothing."""

import itertools
import logging
import os
import socket
from collections.abc import Awaitable, Callable, Sequence
from typing import TypedDict, Unpack

from .._arguments import Duration, integer, milliseconds, text
from .._delivery import Link, backoff
from .._errors import SeckillError, ServerError, UnavailableError
from .._results import Event, as_map, decode, from_map
from .group import Delivery, Group
from .source import Source

_log = logging.getLogger("seckill")
_FATAL = {"WRONGTYPE", "NOPERM", "NOAUTH", "WRONGPASS"}


class ReaderOptions(TypedDict, total=False):
    consumer: str | None
    """The reader's name in the group, which no other may have. By default, the host's name and the process id."""
    idle: Duration
    """How long an event that failed, or whose worker died, waits before it comes again. A minute by default."""
    trim: bool
    """Removes the entries that every group has acknowledged."""
    tries: int | None
    """An event that fails on this delivery, or a later one, is moved to the stream `dead_letters`."""
    dead_letters: str | None
    on_error: Callable[[Exception], object] | None
    """Hears of the errors that the reader outlives, the handler's too. By default the `seckill` logger does."""


class Reader:
    def __init__(
        self, link: Link, streams: str | Sequence[str], group: str, size: int, **options: Unpack[ReaderOptions]
    ) -> None:
        if unknown := options.keys() - ReaderOptions.__optional_keys__:
            raise TypeError(f"a reader has no option {unknown.pop()!r}")
        consumer, tries, dead_letters = options.get("consumer"), options.get("tries"), options.get("dead_letters")
        consumer = f"{socket.gethostname()}-{os.getpid()}" if consumer is None else consumer
        names = [streams] if isinstance(streams, str) else streams
        self._streams = list(dict.fromkeys(text("stream", name) for name in names))
        self._size = integer("size", size, 1)
        self._tries = 0 if tries is None else integer("tries", tries, 1)
        self._dead_letters = b"" if dead_letters is None else text("dead_letters", dead_letters)
        if not self._streams:
            raise ValueError("give at least one stream")
        if bool(self._tries) != bool(self._dead_letters) or (self._tries and self._dead_letters in self._streams):
            raise ValueError("tries goes with dead_letters, which must not be a stream that is read")
        self._link = link
        self._group = Group(link, text("group", group), text("consumer", consumer))
        self._source = Source(self._group, self._streams, milliseconds("idle", options.get("idle", 60), 1))
        self._trims = options.get("trim", False)
        self._report = options.get("on_error") or self._log
        self._has_made_group = False
        self._lacks_group = False
        # An event goes from the source's `fetched` to `_handled`, by way of `_dead` if it has had its tries.
        self._dead: Delivery | None = None
        self._handled: list[Delivery] = []
        self._failures = 0

    async def run(self, handle: Callable[[list[Event]], Awaitable[object]], is_stopped: Callable[[], bool]) -> None:
        def goes_on() -> bool:
            return not self._link.closed and not is_stopped()

        runtime = self._link.runtime
        try:
            while goes_on():
                if self._source.fetched and not (self._lacks_group or self._dead or self._handled):
                    await self._handle_batch(handle, goes_on)
                elif rest := await runtime.to_end(self._step()):
                    await runtime.sleep(rest)
        finally:
            await runtime.to_end(self._hand_back())

    async def _step(self) -> float:
        """Does what is next at the server, and gives the time to rest after it."""
        rest = 0.0
        try:
            with self._link.busy():
                if self._lacks_group:
                    await self._group.create(self._streams)
                    self._lacks_group, self._has_made_group = False, True
                elif self._dead or self._handled:
                    await self._finish()
                else:
                    rest = await self._source.fetch()
        except SeckillError as error:
            code = error.code if isinstance(error, ServerError) else ""
            if code in _FATAL:
                raise
            self._source.may_own_events |= isinstance(error, UnavailableError)
            # The group is made only now, since a full server would refuse that even if it exists.
            self._lacks_group |= code == "NOGROUP"
            if code != "NOGROUP" or self._has_made_group:
                self._report(error)
            self._failures += 1
            return backoff(self._failures - 1)
        self._failures = 0
        return rest

    async def _finish(self) -> None:
        if dead := self._dead:
            # After an error the event stays pending. A full server, which refuses the move, must not stop the reader.
            self._dead = None
            await self._group.copy(dead, self._dead_letters)
            self._handled = [dead]
        if self._handled:
            await self._group.acknowledge(self._handled)
            if self._trims:
                self._source.untrimmed.add(self._handled[0].stream)
            self._handled = []

    async def _handle_batch(
        self, handle: Callable[[list[Event]], Awaitable[object]], goes_on: Callable[[], bool]
    ) -> None:
        fetched = self._source.fetched
        first = fetched[0]
        # An event that has come before is alone, so that one bad event cannot keep failing the others.
        fresh = itertools.takewhile(lambda each: each.number == 1 and each.stream == first.stream, fetched)
        batch = list(itertools.islice(fresh, self._size)) or [first]
        try:
            await handle([_event(delivery) for delivery in batch])
        except Exception as error:
            if not goes_on():
                return  # The stop may have cut it short, so it is handed back.
            self._report(error)
            if len(batch) == 1 and 0 < self._tries <= first.number:
                self._dead = first
        else:
            self._handled = batch
        for _ in batch:
            fetched.popleft()

    async def _hand_back(self) -> None:
        with self._link.busy():
            for step in self._finish, lambda: self._group.hand_back(self._source.fetched):
                try:
                    await step()
                except SeckillError as error:
                    self._report(error)

    def _log(self, error: Exception) -> None:
        group = decode(self._group.name)
        if isinstance(error, UnavailableError | ServerError):
            _log.warning("The reader of group %r will try again: %s", group, error)
        else:
            _log.error("The handler of group %r failed", group, exc_info=error)


def _event(delivery: Delivery) -> Event:
    fields = as_map(delivery.fields)
    try:
        origin = {"entry": delivery.entry, "stream": delivery.stream, "deliveries": delivery.number}
        return from_map(Event, {**fields, **origin, "type": fields["event"], "previous": fields.get("from")})
    except (KeyError, ValueError, OverflowError) as error:
        raise SeckillError(f"entry {decode(delivery.entry)} is not a sale's event") from error
