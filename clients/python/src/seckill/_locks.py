"""Taking, keeping and giving up a lock.

A waiter queues in the server with BLOCK, on a connection of its own, but that reply only wakes it. A grant always comes
from a LOCK that does not block, whose time of sending says how long the lease is sure to last. The same LOCK, sent now
and then, serves waiters that have no connection or whose server went silent.
"""

import math
import random
import secrets
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from time import monotonic
from typing import TypedDict, Unpack

from ._arguments import Argument, Duration, identifier, integer, key_list, milliseconds
from ._delivery import Failure, Link, Request, Session
from ._errors import LockBusyError, LockLostError, LostWritesError, SeckillError, UnavailableError
from ._runtime import Timer

# How long a caller who is leaving anyway waits for the server.
_GRACE = 1.0
# The rest of a lease is left for clocks that drift.
_SURE_SHARE = 0.99
_QUEUED_POLL = 10.0
_LONGEST_BLOCK_MS = 3650 * 86_400_000
_LATE = "it was not renewed in time"


class LockOptions(TypedDict, total=False):
    ttl: Duration
    """The lease, which is renewed while the lock is held. It is 30 seconds by default."""
    wait: Duration | None
    """How long to wait before `LockBusyError`. 0 is one try, and the default is for ever."""
    shared: bool
    """Makes it a read lock."""
    permits: int | None
    """Makes it a semaphore with this many holders."""
    keep: Duration | None
    """Leaves an exclusive lock taken this long after the block."""
    longest: Duration | None
    """Stops the renewals this long after the grant. The lock is lost when its last lease ends."""


def lock_command(name: str, keys: list[bytes], *arguments: Argument) -> list[Argument]:
    if len(keys) == 1:
        return [f"SECKILL.{name}", keys[0], *arguments]
    return [f"SECKILL.M{name}", len(keys), *keys, *arguments]


class Locks:
    """What the acquisitions of one library share."""

    def __init__(self, link: Link, waiting_connections: int) -> None:
        self.link = link
        self.closed = False
        self.active: set[Acquisition] = set()
        self.waiters: set[Acquisition] = set()
        self._mutex = threading.Lock()
        self._most_places = waiting_connections
        self._placed: set[Acquisition] = set()
        self._unplaced: dict[Acquisition, None] = {}

    def take_place(self, waiter: "Acquisition") -> bool:
        """Tells whether the waiter may queue in the server. If not, it is woken when its turn comes."""
        with self._mutex:
            if waiter in self._placed or len(self._placed) < self._most_places:
                self._placed.add(waiter)
                return True
            self._unplaced[waiter] = None
            return False

    def leave_place(self, waiter: "Acquisition") -> None:
        with self._mutex:
            self._unplaced.pop(waiter, None)
            self._placed.discard(waiter)
            if self._unplaced and len(self._placed) < self._most_places:
                successor = next(iter(self._unplaced))
                del self._unplaced[successor]
                self._placed.add(successor)
                successor.wake.ring()

    async def unlock(self, keys: list[bytes], token: str, options: list[Argument]) -> bool:
        """Frees the lock or withdraws the waiter. It is false only if the lock is known not to have been held."""
        request = self.link.request(keys[0], lock_command("UNLOCK", keys, identifier("token", token), *options), token)
        return bool(await self.link.deliver(request) == len(keys) or request.may_have_run)

    async def close(self) -> None:
        """Tells holders and waiters to leave, and gives them a moment to do so."""
        self.closed = True
        for acquisition in self.active.copy():
            acquisition.close()
        until = monotonic() + _GRACE
        while self.active and monotonic() < until:
            await self.link.runtime.sleep(0.005)


class Acquisition:
    """One token's claim on some keys. Whatever becomes of `acquire`, `release` must follow it."""

    def __init__(self, locks: Locks, keys: tuple[str, ...], **options: Unpack[LockOptions]) -> None:
        if unknown := options.keys() - LockOptions.__optional_keys__:
            raise TypeError(f"a lock has no option {unknown.pop()!r}")
        wait, permits = options.get("wait"), options.get("permits")
        keep, longest = options.get("keep"), options.get("longest")
        self.keys = keys
        self.token = secrets.token_hex(16)
        self.fence = 0
        self.has_holder = False  # A grant can meet a cancellation, and then nobody has it.
        self.on_lost: Callable[[], object] = lambda: None
        self.wake = locks.link.runtime.bell()
        self._locks = locks
        self._link = locks.link
        self._keys = key_list(keys)
        self._ttl_ms = milliseconds("ttl", options.get("ttl", 30), 1)
        self._ttl = self._ttl_ms / 1000
        self._wait = math.inf if wait is None else milliseconds("wait", wait) / 1000
        self._longest = math.inf if longest is None else milliseconds("longest", longest, 1) / 1000
        most = 0 if permits is None else integer("permits", permits, 1)
        self._mode: list[Argument] = ["SHARED", most] if options.get("shared") or most else []
        self._keep: list[Argument] = [] if keep is None else ["KEEP", milliseconds("keep", keep)]
        if self._keep and self._mode:
            raise ValueError("keep needs an exclusive lock")

        self._may_hold = False
        self._interruption: BaseException | None = None
        self._try: Request | None = None
        self._block: Session | None = None
        # It guards the fields below, which timers and renewals change too. Nothing waits while it is held.
        self._mutex = threading.RLock()
        self._entries = 1
        self._renewals: set[Request] = set()
        self._next_renewal: Timer | None = None
        self._expiry: Timer | None = None
        self._sure_until = math.inf
        self._renew_until = math.inf
        self._loss: str | None = None
        self._released = False

    async def acquire(self) -> None:
        self._locks.active.add(self)
        self._locks.waiters.add(self)
        until = monotonic() + self._wait
        try:
            while True:
                try:
                    if await self._try_once():
                        return
                    if monotonic() >= until:
                        raise LockBusyError(f"{self._name()} is busy")
                    self._queue(until)
                except LostWritesError:
                    if monotonic() >= until:
                        raise
                # Together, the waiters that have no place in the server ask about 200 times a second at most.
                poll = max(0.05, len(self._locks.waiters) / 200) * random.uniform(0.5, 1.5)
                await self.wake.wait(min(_QUEUED_POLL if self._block else poll, until - monotonic()))
        finally:
            self._locks.waiters.discard(self)
            self._locks.leave_place(self)

    def interrupt(self, error: BaseException | None = None) -> None:
        """Ends the wait, from any thread."""
        self._interruption = error or CancelledError()
        if request := self._try:
            request.stop()
        self.wake.ring()

    def close(self) -> None:
        self.interrupt(UnavailableError("the library is closed"))
        if self.fence:
            self._lose("the library is closed")

    def _check_wanted(self) -> None:
        if self._locks.closed:
            raise UnavailableError("the library is closed")
        if self._interruption:
            raise self._interruption

    async def _try_once(self) -> bool:
        watchdog = self._watchdog(self._longest)
        command = lock_command("LOCK", self._keys, self._ttl_ms, "TOKEN", self.token, *self._mode, *watchdog)
        # A grant that took a whole lease to arrive proves nothing, so it is asked for once more.
        for _ in range(2):
            request = self._try = self._link.request(self._keys[0], command, self.token)
            self._check_wanted()
            try:
                grant = await self._link.deliver(request)
            except SeckillError as error:
                self._check_wanted()
                # An earlier attempt that may have run leaves nothing unknown: the token is tried again or released.
                if request.failure and request.failure.code == "LOSTWRITES":
                    raise LostWritesError(str(request.failure)) from error.__cause__
                raise
            finally:
                self._may_hold |= request.may_have_run or request.reply is not None
            if grant is None:
                return False
            if monotonic() < request.sent_at + self._ttl * _SURE_SHARE:
                with self._mutex:
                    self.fence = grant[1]
                    self._renew_until = request.sent_at + self._longest
                    self._prove(request.sent_at)
                    self._renew_at(request.sent_at + self._ttl / 3)
                self._check_wanted()
                return True
        raise LockLostError(f"{self._name()} was lost: a reply takes longer than its ttl")

    def _watchdog(self, left: float) -> list[Argument]:
        length = int(min(self._ttl_ms, left * 1000))
        return ["WATCHDOG", length] if length > 0 else []

    def _queue(self, until: float) -> None:
        server = self._link.routes.find(self._keys[0])
        if self._block and self._block.server != server:
            self._link.spawn(self._link.connections.hang_up(self._block))
        elif not self._block and server and self._locks.take_place(self):
            self._may_hold = True
            self._block = Session(server, blocks_for=math.inf)
            self._link.spawn(self._wait_in_server(self._block, until))

    async def _wait_in_server(self, session: Session, until: float) -> None:
        block_ms = max(math.ceil(min((until - monotonic()) * 1000, _LONGEST_BLOCK_MS)), 1)
        command = lock_command("LOCK", self._keys, self._ttl_ms, "TOKEN", self.token, *self._mode, "BLOCK", block_ms)
        reply = await self._link.send_apart(session, command)
        if isinstance(reply, Failure) and not session.is_abandoned:
            await self._link.runtime.sleep(random.uniform(0.05, 0.15))  # The next try reports an error that lasts.
        self._block = None
        self.wake.ring()

    def _renew_at(self, moment: float) -> None:
        if moment < self._renew_until:
            self._next_renewal = self._link.runtime.call_later(moment - monotonic(), self._start_renewal)

    def _start_renewal(self) -> None:
        with self._mutex:
            if self._is_held():
                # Each renewal starts on time, even if the one before it hangs.
                self._renew_at(monotonic() + self._ttl / 3)
                self._link.spawn(self._renew(self._ttl))

    async def _renew(self, within: float) -> None:
        request = self._link.request(self._keys[0], (), self.token, within)
        request.rebuild = lambda: lock_command(
            "RENEW", self._keys, self.token, self._ttl_ms, *self._watchdog(self._renew_until - monotonic())
        )
        with self._mutex:
            if not self._is_held() or monotonic() >= self._renew_until:
                return
            request.until = min(request.until, self._sure_until, self._renew_until)
            self._renewals.add(request)
        try:
            is_held = await self._link.deliver(request)
        finally:
            with self._mutex:
                self._renewals.discard(request)
        with self._mutex:
            if not is_held:
                self._lose("the server no longer has it")
            elif self._is_held():
                self._prove(request.sent_at)

    def _prove(self, sent_at: float) -> None:
        sure_until = sent_at + self._ttl * _SURE_SHARE
        if self._expiry:
            self._expiry.cancel()
            sure_until = max(sure_until, self._sure_until)
        self._sure_until = sure_until
        self._expiry = self._link.runtime.call_later(sure_until - monotonic(), self._expire)

    def _expire(self) -> None:
        with self._mutex:
            if self.lost:
                self._lose(self._reason())
            elif not self._released:
                self._prove(-math.inf)  # The timer was early, or a renewal overtook it.

    @property
    def lost(self) -> bool:
        # The clock is read too, because a busy process runs its timers late.
        with self._mutex:
            return self._loss is not None or monotonic() >= self._sure_until

    def _is_held(self) -> bool:
        return not self.lost and not self._released

    def _reason(self) -> str:
        return self._loss or ("its longest time has passed" if monotonic() >= self._renew_until else _LATE)

    def check(self) -> None:
        if self.lost:
            raise LockLostError(f"{self._name()} was lost: {self._reason()}")

    def _lose(self, reason: str) -> None:
        with self._mutex:
            if self._loss is None and not self._released:
                self._loss = reason
                self._stop_renewing()
                self.on_lost()

    def _stop_renewing(self) -> None:
        for timer in (self._next_renewal, self._expiry):
            if timer:
                timer.cancel()
        for renewal in self._renewals:
            renewal.stop()

    async def reenter(self) -> None:
        """Adds an entry, which `release` must follow too. LOCK would hide a loss by granting anew, so this renews."""
        with self._mutex:
            self._entries += 1
        try:
            await self._renew(self._link.deadline)
        finally:
            self.check()
        if self._released:
            raise LockLostError(f"{self._name()} has been released")

    async def release(self, *, quietly: bool) -> None:
        """Leaves one entry. `quietly` is for a caller who already has an error to raise."""
        with self._mutex:
            self._entries -= 1
            is_last = self._entries == 0 and not self._released
            if is_last:
                if self.lost:
                    self._lose(self._reason())
                self._released = True
                self._sure_until = math.inf
                self._stop_renewing()
        try:
            if is_last:
                await self._let_go()
            self.check()
        except SeckillError:
            if not quietly:
                raise

    async def _let_go(self) -> None:
        if not self._may_hold:
            self._locks.active.discard(self)
        elif self.has_holder and not self.lost and not self._has_late_grants():
            with self._link.busy():
                self._locks.active.discard(self)
                await self._link.runtime.to_end(self._unlock())
        else:
            self._link.spawn(self._clean_up())
            self._locks.active.discard(self)
            until = monotonic() + (self._link.deadline if self.has_holder and not self.lost else _GRACE)
            while self._may_hold and monotonic() < until:
                await self.wake.wait(until - monotonic())

    async def _unlock(self) -> None:
        was_held = await self._locks.unlock(self._keys, self.token, self._keep if self.has_holder else [])
        if self.has_holder and not was_held:
            self._loss = self._loss or "the server no longer had it"

    def _has_late_grants(self) -> bool:
        block = self._block
        return bool(block and block.abandon()) or bool(self._try and self._try.state == "flying")

    async def _clean_up(self) -> None:
        """A LOCK on another connection can arrive after the UNLOCK, so that is repeated until each is answered."""
        until = monotonic() + self._link.deadline
        is_last = not self._has_late_grants()
        with suppress(SeckillError):
            await self._unlock()
        self._may_hold = False
        self.wake.ring()
        while not is_last:
            pause_until = monotonic() + 0.25
            while self._has_late_grants() and monotonic() < pause_until:
                await self._link.runtime.sleep(0.01)
            is_last = not self._has_late_grants() or monotonic() >= until
            if is_last and (block := self._block):
                await self._link.connections.hang_up(block)
            with suppress(SeckillError):
                await self._locks.unlock(self._keys, self.token, [])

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
