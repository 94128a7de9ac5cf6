"""Taking, keeping and giving up a lock.

A waiter queues in the server with BLOCK, on a connection of the library's own, but that reply only wakes it. A grant
always comes from a LOCK that does not block, on the user's client, whose time of sending says how long the lease is
sure to last. The same LOCK, sent now and then, serves waiters that have no connection or whose server went silent.
"""

import asyncio
import math
import random
import secrets
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any

from ._arguments import Argument, Duration, integer, key_list, milliseconds
from ._delivery import Failure
from ._errors import LockBusyError, LockLostError, SeckillError, UnavailableError
from ._link import Link, Request
from ._transport import Attempt

_LONGEST_BLOCK = 60.0
# How long a caller who is leaving anyway waits for the server.
_GRACE = 1.0
# The holder is told with a tenth of the lease left, for clocks that drift and timers that are late.
_SURE_SHARE = 0.9


class Locks:
    """What the acquisitions of one library share."""

    def __init__(self, link: Link, waiting_connections: int) -> None:
        self.link = link
        self.places = asyncio.Semaphore(waiting_connections)
        self.waiters = 0
        self.closed = False
        self._active: set[Acquisition] = set()
        self._none_active = asyncio.Event()

    def add(self, acquisition: "Acquisition") -> None:
        self._active.add(acquisition)
        self._none_active.clear()

    def remove(self, acquisition: "Acquisition") -> None:
        self._active.discard(acquisition)
        if not self._active:
            self._none_active.set()

    async def close(self) -> None:
        """Tells holders and waiters to leave. A lock whose holder is still at work is left to expire."""
        self.closed = True
        for acquisition in self._active:
            acquisition.lose("the library is closed")
        if self._active:
            await _wait_for(self._none_active, _GRACE)


class Acquisition:
    """One token's claim on some keys. Whatever becomes of `acquire`, `release` must follow it."""

    def __init__(
        self,
        locks: Locks,
        keys: tuple[str, ...],
        ttl: Duration,
        wait: Duration | None,
        shared: bool,
        permits: int | None,
        keep: Duration | None,
    ) -> None:
        if keep is not None and (shared or permits is not None):
            raise ValueError("keep needs an exclusive lock")
        self.keys = keys
        self.token = secrets.token_hex(16)
        self.fence = 0
        self.has_holder = False  # A grant can meet a cancellation, and then nobody has it.
        self.on_lost: Callable[[], object] = lambda: None
        self._locks = locks
        self._link = locks.link
        self._keys = key_list(keys)
        self._ttl_ms = milliseconds("ttl", ttl, 1)
        self._ttl = self._ttl_ms / 1000
        self._wait = math.inf if wait is None else milliseconds("wait", wait) / 1000
        most = 0 if permits is None else integer("permits", permits, 1)
        self._mode: list[Argument] = ["SHARED", most] if shared or most else []
        self._keep: list[Argument] = [] if keep is None else ["KEEP", milliseconds("keep", keep)]
        self._entries = 1
        self._may_hold = False
        self._wake = asyncio.Event()
        self._queueing: asyncio.Task[None] | None = None
        self._block: Attempt | None = None
        self._in_flight: set[asyncio.Task[Any]] = set()
        self._renewals: set[Request] = set()
        self._next_renewal: asyncio.TimerHandle | None = None
        self._expiry: asyncio.TimerHandle | None = None
        self._sure_until = math.inf
        self._loss: str | None = None
        self._released = False

    async def acquire(self) -> None:
        self._locks.add(self)
        self._locks.waiters += 1
        until = monotonic() + self._wait
        try:
            while not await self._try():
                if monotonic() >= until:
                    raise LockBusyError(f"{self._name()} is busy")
                if not self._queueing or self._queueing.done():
                    self._queueing = self._track(self._link.spawn(self._queue(until)))
                # Together, the waiters that have no place in the server ask about 200 times a second at most.
                pause = max(1.0 if self._block else 0.05, self._locks.waiters / 200) * random.uniform(0.5, 1.5)
                await _wait_for(self._wake, min(pause, until - monotonic()))
                self._wake.clear()
        finally:
            self._locks.waiters -= 1
            self._stop_queueing()

    async def _try(self) -> bool:
        command = self._command("LOCK", self._ttl_ms, "TOKEN", self.token, *self._mode, "WATCHDOG", self._ttl_ms)
        # A grant that took a whole lease to arrive proves nothing, so it is asked for once more.
        for _ in range(2):
            self._check_wanted()
            request = Request(self._keys[0], command, self.token, monotonic() + self._link.deadline)
            self._may_hold = True
            try:
                grant = await asyncio.shield(self._track(self._link.spawn(self._link.deliver(request))))
            finally:
                request.stop()
            if grant is None:
                self._may_hold = request.may_have_run or self._queueing is not None
                return False
            self._check_wanted()
            if monotonic() < request.sent_at + self._ttl * _SURE_SHARE:
                self.fence = grant[1]
                self._prove(request.sent_at)
                self._renew_at(request.sent_at + self._ttl / 3)
                return True
        raise LockLostError(f"{self._name()} was lost: a reply takes longer than its ttl")

    def _check_wanted(self) -> None:
        if self._locks.closed or self._released:
            raise UnavailableError("the library is closed")

    async def _queue(self, until: float) -> None:
        async with self._locks.places:
            block = min(max(until - monotonic(), 0.001), _LONGEST_BLOCK)
            options = "TOKEN", self.token, *self._mode, "BLOCK", math.ceil(block * 1000)
            self._block = Attempt(self._keys[0], self._command("LOCK", self._ttl_ms, *options))
            self._may_hold = True
            try:
                await self._link.send_apart(self._block, blocks_for=block)
            except Failure:
                await asyncio.sleep(random.uniform(0.05, 0.15))  # The next try reports an error that lasts.
            finally:
                self._block = None
        self._wake.set()

    def _stop_queueing(self) -> None:
        """A LOCK that has been sent is left to be answered, so that it can be undone afterwards."""
        if self._queueing and not (self._block and self._block.abandon()):
            self._queueing.cancel()

    def _track(self, task: asyncio.Task[Any]) -> asyncio.Task[Any]:
        self._in_flight.add(task)
        task.add_done_callback(self._in_flight.discard)
        return task

    def _renew_at(self, moment: float) -> None:
        def renew() -> None:
            # Each renewal starts on time, even if the one before it hangs.
            self._link.spawn(self._renew(self._sure_until))
            self._renew_at(monotonic() + self._ttl / 3)

        self._next_renewal = asyncio.get_running_loop().call_later(moment - monotonic(), renew)

    async def _renew(self, until: float) -> None:
        if asking := self._link.follow_sentinel():
            await asyncio.wait([asking], timeout=self._ttl / 20)
        command = self._command("RENEW", self.token, self._ttl_ms, "WATCHDOG", self._ttl_ms)
        request = Request(self._keys[0], command, None, until)
        self._renewals.add(request)
        try:
            is_held = await self._link.deliver(request)
        finally:
            self._renewals.discard(request)
        if not is_held:
            self.lose("the server no longer has it")
        elif not self.lost and not self._released:
            self._prove(request.sent_at)

    def _prove(self, sent_at: float) -> None:
        sure_until = sent_at + self._ttl * _SURE_SHARE
        if self._expiry:
            self._expiry.cancel()
            sure_until = max(sure_until, self._sure_until)
        self._sure_until = sure_until
        self._expiry = asyncio.get_running_loop().call_later(sure_until - monotonic(), self.lose)

    @property
    def lost(self) -> bool:
        # The clock is read too, because a busy loop runs its timers late.
        return self._loss is not None or monotonic() >= self._sure_until

    def check(self) -> None:
        if self.lost:
            raise LockLostError(f"{self._name()} was lost: {self._loss or 'it was not renewed in time'}")

    def lose(self, reason: str = "it was not renewed in time") -> None:
        if self._loss is None and not self._released:
            self._loss = reason
            self._stop_renewing()
            self._wake.set()
            if self.fence:
                self.on_lost()

    def _stop_renewing(self) -> None:
        for timer in (self._next_renewal, self._expiry):
            if timer:
                timer.cancel()
        for renewal in self._renewals:
            renewal.stop()

    async def reenter(self) -> None:
        """Adds an entry, which `release` must follow too. LOCK would hide a loss by granting anew, so this renews."""
        self._entries += 1
        if not self.lost and not self._released:
            try:
                await self._renew(min(self._sure_until, monotonic() + self._link.deadline))
            finally:
                self.check()
        self.check()
        if self._released:
            raise LockLostError(f"{self._name()} has been released")

    async def release(self, *, quietly: bool) -> None:
        """Leaves one entry. `quietly` is for a caller who already has an error to raise."""
        try:
            self._entries -= 1
            if self._entries == 0 and not self._released:
                await self._let_go()
            self.check()
        except SeckillError:
            if not quietly:
                raise

    async def _let_go(self) -> None:
        if self.lost:
            self.lose()
        self._released = True
        self._sure_until = math.inf
        self._stop_renewing()
        self._stop_queueing()
        self._locks.remove(self)
        if self._link.closed or not self._may_hold:
            return
        unlocking = self._link.spawn(self._unlock(self._keep if self.has_holder else []))
        if self._in_flight:
            self._link.spawn(self._undo_late_grants(unlocking))
        if not self.has_holder:
            await asyncio.wait([unlocking], timeout=_GRACE)
        elif not self.lost and not await asyncio.shield(unlocking):
            self._loss = "the server no longer had it"

    async def _unlock(self, options: list[Argument]) -> bool:
        """Frees the lock or withdraws the waiter. It is false only if the lock is known not to have been held."""
        command = self._command("UNLOCK", self.token, *options)
        request = Request(self._keys[0], command, self.token, monotonic() + self._link.deadline)
        return bool(await self._link.deliver(request) == len(self._keys) or request.may_have_run)

    async def _undo_late_grants(self, unlocking: asyncio.Task[bool]) -> None:
        """A LOCK on another connection can arrive after the UNLOCK, so that is repeated until each is answered."""
        until = monotonic() + self._link.deadline
        await asyncio.wait([unlocking])
        while True:
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=0.25)
            is_last = not self._in_flight or monotonic() >= until
            if is_last:
                for task in self._in_flight:
                    task.cancel()
            with suppress(SeckillError):
                await self._unlock([])
            if is_last:
                return

    def _command(self, name: str, *arguments: Argument) -> list[Argument]:
        if len(self._keys) == 1:
            return [f"SECKILL.{name}", self._keys[0], *arguments]
        return [f"SECKILL.M{name}", len(self._keys), *self._keys, *arguments]

    def _name(self) -> str:
        return "the lock " + ", ".join(map(repr, self.keys))


class BaseLease:
    """A lock that has been granted."""

    def __init__(self, acquisition: Acquisition) -> None:
        self._acquisition = acquisition
        acquisition.has_holder = True

    @property
    def key(self) -> str:
        """The lock's key, or the first of them."""
        return self._acquisition.keys[0]

    @property
    def token(self) -> str:
        return self._acquisition.token

    @property
    def fence(self) -> int:
        """Higher for each grant. Store it with whatever the lock protects, and refuse writes with a lower one."""
        return self._acquisition.fence

    @property
    def lost(self) -> bool:
        """Whether the lock was lost, or could not be shown to be held in time. It never turns false again."""
        return self._acquisition.lost

    def check(self) -> None:
        """Raises `LockLostError` if the lock is lost. It sends nothing."""
        self._acquisition.check()


async def _wait_for(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
