"""The library's own connections, which have the settings of the user's client.

The client's pool is not used: its pipelines resend by themselves, which would hide that an attempt may have run.
"""

import math
import threading
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from time import monotonic
from typing import Any

import redis

from .._runtime import Runtime
from .failure import NO_REPLY, Failure
from .request import Command
from .routes import Routes, Server

# A connection that has been idle this long may have been closed by its server, and is tried with PING.
_TRUSTED_IDLE = 1.0
_LONGEST_IDLE = 60.0


class Session:
    """One use of a connection. `blocks_for` is how long its commands may wait in the server."""

    def __init__(self, server: Server, blocks_for: float = 0) -> None:
        self.server = server
        self.blocks_for = blocks_for
        self.connection: Any = None
        self.time_limit: float | None = None
        self.failure: Failure | None = None
        self.is_reusable = False
        self.is_sent = False
        self.is_abandoned = False

    def abandon(self) -> bool:
        """Keeps the commands from being sent, and tells whether it is too late for that.

        The sender sets its flag before it reads this one too, so two threads cannot both win.
        """
        self.is_abandoned = True
        return self.is_sent


class Connections:
    def __init__(self, routes: Routes, runtime: Runtime, deadline: float) -> None:
        self._routes = routes
        self._runtime = runtime
        self._deadline = deadline
        self._mutex = threading.Lock()
        # By server and `blocks_for`, each with the time of its last use.
        self._idle: dict[tuple[Server, float], list[tuple[Any, float]]] = {}
        self._sessions: set[Session] = set()
        self._is_closed = False

    @asynccontextmanager
    async def open(self, session: Session) -> AsyncIterator[Session]:
        """Gives the session a connection for the block, or else a `failure`."""
        self._sessions.add(session)
        try:
            try:
                kind, settings = self._routes.blueprint(session.server)
                patience = settings.get("socket_timeout") or self._deadline
                session.time_limit = None if session.blocks_for == math.inf else patience + session.blocks_for
                async with self._runtime.time_limit(patience):
                    await self._connect(session, kind, settings, patience)
                session.is_reusable = True
            except Exception as error:
                session.failure = Failure(error, sent=False)
            yield session
        finally:
            self._sessions.discard(session)
            if not self._keep(session):
                await self.hang_up(session)

    async def exchange(self, session: Session, commands: Sequence[Command]) -> list[Any]:
        """Sends the commands once, on one unbroken connection, and gives a reply or a `Failure` for each."""
        session.is_sent = not session.failure
        if session.failure or session.is_abandoned:
            failure = session.failure or Failure(redis.ConnectionError("the caller has left"), sent=False)
            return [failure] * len(commands)
        replies: list[Any] = []
        session.is_reusable = False
        try:
            async with self._runtime.time_limit(session.time_limit):
                await self._pipeline(session.connection, commands, replies)
        except Exception as error:
            # redis-py drops the connection after some errors, such as LOADING. They say nothing of later commands.
            rest = Failure(redis.ConnectionError(f"the connection was lost: {str(error) or NO_REPLY}"), sent=True)
            return [*replies, Failure(error, sent=True), *[rest] * len(commands)][: len(commands)]
        # After READONLY, the host's name may lead to the new primary.
        session.is_reusable = not any(isinstance(reply, Failure) and reply.code == "READONLY" for reply in replies)
        return replies

    async def _connect(self, session: Session, kind: Any, settings: dict[str, Any], patience: float) -> None:
        with self._mutex:
            idle = self._idle.get((session.server, session.blocks_for))
            session.connection, used_at = idle.pop() if idle else (None, 0.0)
        if session.connection:
            if monotonic() < used_at + _TRUSTED_IDLE:
                return
            try:
                await self._pipeline(session.connection, [["PING"]], [])
                return
            except redis.ConnectionError:
                await self.hang_up(session)
        options = self._runtime.connection_options(session.time_limit)
        options["socket_connect_timeout"] = settings.get("socket_connect_timeout") or patience
        session.connection = kind(**{**settings, **options, "health_check_interval": 0})
        await self._runtime.result(session.connection.connect())
        # A server that is full or loading says so here, while it is still certain that nothing was written.
        await self._pipeline(session.connection, [["PING"]], [])

    async def _pipeline(self, connection: Any, commands: Sequence[Command], replies: list[Any]) -> None:
        result = self._runtime.result
        await result(connection.send_packed_command([b"".join(connection.pack_commands(commands))]))
        for _ in commands:
            try:
                replies.append(await result(connection.read_response(disable_decoding=True)))
            except redis.ResponseError as error:
                replies.append(Failure(error, sent=True))

    def _keep(self, session: Session) -> bool:
        with self._mutex:
            if self._is_closed or session.is_abandoned or not session.is_reusable:
                return False
            self._idle.setdefault((session.server, session.blocks_for), []).append((session.connection, monotonic()))
            session.connection = None
            return True

    async def hang_up(self, session: Session) -> None:
        """Closes the session's connection, which also ends a wait for its replies."""
        with self._mutex:
            connection = session.connection
        if connection:
            await self._disconnect(connection)

    async def _disconnect(self, connection: Any) -> None:
        with suppress(Exception):  # Two threads may be closing it at once.
            await self._runtime.disconnect(connection)

    async def close_idle(self, longer_than: float = _LONGEST_IDLE) -> None:
        with self._mutex:
            since = monotonic() - longer_than
            old = [connection for idle in self._idle.values() for connection, used_at in idle if used_at <= since]
            self._idle = {name: [each for each in idle if each[1] > since] for name, idle in self._idle.items()}
        for connection in old:
            await self._disconnect(connection)

    async def close(self) -> None:
        """Work that comes later, such as a holder's release, gets a connection that is not kept."""
        self._is_closed = True
        await self.close_idle(0)
        for session in self._sessions.copy():
            await self.hang_up(session)
