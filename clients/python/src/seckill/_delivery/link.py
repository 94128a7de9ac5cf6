"""Gathers requests in a lane for each server, and resends them until they are answered or out of time."""

import threading
from collections.abc import Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any

import redis

from .._errors import SeckillError, UnavailableError
from .._runtime import Runtime
from .connections import Connections, Session
from .failure import Failure, backoff
from .pipeline import Pipeline
from .request import Command, Request
from .routes import Server, routes_of

# With two pipelines on their way, the server works on one while the other waits for the replicas.
_MOST_SENDERS = 2
# This is also the server's limit on a BATCH.
_MOST_REQUESTS = 1024
_REFRESH_INTERVAL = 0.25
# An attempt that starts closer than this to the deadline would only turn a clear failure into an unknown outcome.
_LAST_MOMENT = 0.05


class _Lane:
    """The writes, or the other commands, that wait for one server. Under None, they wait for a route."""

    def __init__(self, server: Server | None, has_writes: bool) -> None:
        self.server = server
        self.has_writes = has_writes
        self.queue: list[Request] = []
        self.senders = 0
        # After a failure that passes, nothing leaves before `resume_at`.
        self.resume_at = 0.0
        self.failures = 0


class Link:
    def __init__(self, client: Any, runtime: Runtime, deadline: float) -> None:
        self.runtime = runtime
        self.deadline = deadline
        self.routes = routes_of(client, runtime)
        self.connections = Connections(self.routes, runtime, deadline)
        self.closed = False
        # It guards the lanes, the requests in them and the fields below. Nothing waits while it is held.
        self._mutex = threading.Lock()
        self._lanes: dict[tuple[Server | None, bool], _Lane] = {}
        self._refresh_at = 0.0
        self._busy = 0

    def check_open(self) -> None:
        if self.closed:
            raise UnavailableError("the library is closed")

    def request(self, key: bytes, command: Command, id: str | None = None, within: float | None = None) -> Request:
        return Request(key, command, id, monotonic() + (within or self.deadline), self.runtime.bell())

    async def call(self, key: bytes, command: Command, id: str | None = None, within: float | None = None) -> Any:
        self.check_open()
        return await self.deliver(self.request(key, command, id, within))

    async def deliver(self, request: Request) -> Any:
        """Gives the reply, which for a write is safe. If the caller leaves, an attempt that is on its way goes on."""
        try:
            # The state is read once in each turn, since the sender's thread may change it at any moment.
            while (state := request.state) != "answered":
                left = request.until - monotonic()
                if left <= 0 or (state == "failed" and not request.can_be_resent()):
                    break
                if state in ("new", "failed"):
                    self._join(request)
                await request.bell.wait(left)
        finally:
            if request.state != "answered":
                self._withdraw(request)
        if request.state == "answered":
            return request.reply
        raise request.error()

    async def deliver_all(self, requests: Sequence[Request]) -> list[Any]:
        """Sends the requests together, and gives a reply or a `SeckillError` for each."""
        for request in requests:
            self._join(request)
        outcomes = []
        for request in requests:
            try:
                outcomes.append(await self.deliver(request))
            except SeckillError as error:
                outcomes.append(error)
        return outcomes

    def _join(self, request: Request) -> None:
        name = request.asked or self.routes.find(request.key), request.id is not None
        with self._mutex:
            lane = self._lanes.get(name) or self._lanes.setdefault(name, _Lane(*name))
            starts_pipeline = len(lane.queue) % _MOST_REQUESTS == 0
            needs_sender = lane.senders < (_MOST_SENDERS if starts_pipeline else 1)
            lane.senders += needs_sender
            lane.queue.append(request)
            request.state = "queued"
        if needs_sender:
            try:
                self.spawn(self._drain(lane))
            except Exception:  # The process may have too many threads.
                with self._mutex:
                    lane.senders -= 1
                raise

    def _withdraw(self, request: Request) -> None:
        with self._mutex:
            if request.state == "queued":
                request.state = "withdrawn"
            elif request.state == "flying":
                request.may_have_run = True

    async def _drain(self, lane: _Lane) -> None:
        try:
            while True:
                await self.runtime.sleep(0)  # Those just answered may call again, and join the next pipeline.
                while (pause := lane.resume_at - monotonic()) > 0:
                    await self.runtime.sleep(pause)
                with self._mutex:
                    if not lane.queue:
                        lane.senders -= 1
                        return
                if lane.server is None:
                    await self._find_routes(lane)
                else:
                    await self._send(lane, lane.server)
        except BaseException:
            with self._mutex:
                lane.senders -= 1
            raise

    def _board(self, lane: _Lane, is_sent: bool) -> list[Request]:
        with self._mutex:
            now = monotonic()
            requests = [
                request
                for request in lane.queue[:_MOST_REQUESTS]
                if request.state == "queued" and not (request.failure and request.until < now + _LAST_MOMENT)
            ]
            del lane.queue[:_MOST_REQUESTS]
            for request in requests:
                request.state, request.sent_at = "flying" if is_sent else "queued", now
        return requests

    async def _send(self, lane: _Lane, server: Server) -> None:
        if self.routes.moves_silently:
            self.refresh_routes()
        async with self.connections.open(Session(server)) as session:
            # They board only now, so that a caller who gives up while it connects knows that nothing was sent.
            requests = self._board(lane, is_sent=not session.failure)
            if requests:
                pipeline = Pipeline(requests, lane.has_writes)
                self._land(lane, pipeline.outcomes(await self.connections.exchange(session, pipeline.commands())))

    async def _refresh(self) -> Exception | None:
        try:
            async with self.runtime.time_limit(self.deadline):
                await self.routes.refresh()
        except Exception as error:
            return error
        return None

    async def _find_routes(self, lane: _Lane) -> None:
        failure = Failure(await self._refresh() or redis.ConnectionError("no server has the key's slot"), sent=False)
        lost: list[tuple[Request, object, bool]] = []
        with self._mutex:
            requests, lane.queue = lane.queue, []
            for request in requests:
                if request.state == "queued" and self.routes.find(request.key):
                    request.state = "new"
                    request.bell.ring()
                elif request.state == "queued":
                    lost.append((request, failure, False))
        self._land(lane, lost)

    def _land(self, lane: _Lane, outcomes: list[tuple[Request, object, bool]]) -> None:
        passing = 0
        with self._mutex:
            for request, outcome, may_have_run in outcomes:
                request.asked = None
                if isinstance(outcome, Failure) and outcome.is_transient:
                    request.asked = self.routes.redirection(str(outcome)) if outcome.code == "ASK" else None
                    passing += request.asked is None
                request.land(outcome, may_have_run=may_have_run)
            if passing < len(outcomes):
                lane.failures = 0
            if passing:
                lane.resume_at = monotonic() + backoff(lane.failures)
                lane.failures += 1
        if passing:
            self.refresh_routes()
        for request, _, _ in outcomes:
            request.bell.ring()

    def refresh_routes(self) -> None:
        """Looks up the primaries in the background, unless that has just been done."""
        with self._mutex:
            if self.closed or not self.routes.can_move or monotonic() < self._refresh_at:
                return
            self._refresh_at = monotonic() + self.deadline
        self.runtime.spawn(self._refresh_routes())

    async def _refresh_routes(self) -> None:
        await self._refresh()  # The calls report a server that stays away.
        self._refresh_at = monotonic() + _REFRESH_INTERVAL
        await self.connections.close_idle()

    async def send_apart(self, session: Session, command: Command) -> Any:
        """Sends a command that waits in the server, once, on a connection of its own. It gives a `Failure` too."""
        async with self.connections.open(session):
            [reply] = await self.connections.exchange(session, [command])
        if isinstance(reply, Failure):
            self.refresh_routes()
        return reply

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Starts work that `close` waits for. Nobody hears of its `SeckillError`."""

        async def finish() -> None:
            try:
                with suppress(SeckillError):
                    await work
            finally:
                self._count(-1)

        self._count(1)
        try:
            self.runtime.spawn(finish())
        except Exception:
            self._count(-1)
            raise

    @contextmanager
    def busy(self) -> Iterator[None]:
        """Has `close` wait for the block."""
        self._count(1)
        try:
            yield
        finally:
            self._count(-1)

    def _count(self, change: int) -> None:
        with self._mutex:
            self._busy += change

    async def close(self) -> None:
        self.closed = True
        until = monotonic() + self.deadline
        while self._busy and monotonic() < until:
            await self.runtime.sleep(0.005)
        await self.connections.close()
