"""Sends one command, once, through redis-py. Only this file knows how its kinds of client differ.

redis-py's own resending is bypassed, because it would hide that an earlier attempt may have run.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import redis
import redis.asyncio
import redis.asyncio.retry
import redis.retry
from redis.backoff import NoBackoff
from redis.client import NEVER_DECODE
from redis.exceptions import SlotNotCoveredError

from ._arguments import Argument
from ._threads import in_worker


@dataclass(slots=True)
class Attempt:
    """One sending of a command. Each method sets its flag before it reads the other, so two threads cannot both win."""

    key: bytes
    command: Sequence[Argument]
    sent: bool = False
    abandoned: bool = False

    def begin(self) -> None:
        self.sent = True
        if self.abandoned:
            self.sent = False
            raise redis.ConnectionError("no connection in time")

    def abandon(self) -> bool:
        """Keeps the command from being sent, and tells whether it is too late for that."""
        self.abandoned = True
        return self.sent


class Transport(ABC):
    def __init__(self, client: Any) -> None:
        self._client = client
        self._is_cluster = isinstance(client, redis.RedisCluster | redis.asyncio.RedisCluster)
        self.has_sentinel = not self._is_cluster and hasattr(client.connection_pool, "get_master_address")

    def slot(self, key: bytes) -> int:
        return int(self._client.keyslot(key)) if self._is_cluster else 0

    async def server(self, key: bytes) -> str:
        """Names the server that has `key`, as far as the client knows."""
        node = self._node(key)
        return "" if node is None else str(node.name)

    def _node(self, key: bytes) -> Any:
        try:
            return self._client.get_node_from_key(key) if self._is_cluster else None
        except SlotNotCoveredError:
            return None

    def _send_to_cluster(self, attempt: Attempt) -> Any:
        # Given a node, the client follows redirections but does not resend. The space after the name keeps it from
        # reshaping the replies of stream commands, which it does differently for each protocol.
        name, *arguments = attempt.command
        node = self._node(attempt.key)
        attempt.begin()
        return self._client.execute_command(f"{name!s} ", *arguments, target_nodes=node, **{NEVER_DECODE: True})

    @staticmethod
    def _connection_like(source: Any, retry: object) -> Any:
        # It will wait in the server, so each command brings its own time limit.
        return source.connection_class(**{**source.connection_kwargs, "socket_timeout": None, "retry": retry})

    @abstractmethod
    async def send(self, attempt: Attempt) -> Any:
        """Sends on the user's client."""

    @abstractmethod
    def new_connection(self, key: bytes) -> Any:
        """Makes a connection with the user's settings, outside their pool. It connects when it is first used."""

    @abstractmethod
    async def send_on(self, connection: Any, attempt: Attempt) -> Any: ...

    @abstractmethod
    async def disconnect(self, connection: Any) -> None: ...

    @abstractmethod
    async def ask_sentinel(self) -> None:
        """Has the pool look up the primary, and drop its connections to any other server."""


class AsyncTransport(Transport):
    async def server(self, key: bytes) -> str:
        if self._is_cluster:
            await self._client.initialize()
        return await super().server(key)

    async def send(self, attempt: Attempt) -> Any:
        if self._is_cluster:
            return await self._send_to_cluster(attempt)
        pool = self._client.connection_pool
        connection = await pool.get_connection()
        try:
            return await self.send_on(connection, attempt)
        except redis.ReadOnlyError:
            await self.disconnect(connection)  # The host's name may lead to the new primary by now.
            raise
        finally:
            await pool.release(connection)

    def new_connection(self, key: bytes) -> Any:
        source = self._client.get_node_from_key(key) if self._is_cluster else self._client.connection_pool
        return self._connection_like(source, redis.asyncio.retry.Retry(NoBackoff(), 0))

    async def send_on(self, connection: Any, attempt: Attempt) -> Any:
        if not connection.is_connected:
            await connection.connect()
        attempt.begin()
        await connection.send_command(*attempt.command)
        return await connection.read_response(disable_decoding=True)

    async def disconnect(self, connection: Any) -> None:
        await connection.disconnect(nowait=True)

    async def ask_sentinel(self) -> None:
        await self._client.connection_pool.get_master_address()


class BlockingTransport(Transport):
    async def send(self, attempt: Attempt) -> Any:
        return await in_worker(partial(self._send_to_cluster if self._is_cluster else self._send_on_pool, attempt))

    def _send_on_pool(self, attempt: Attempt) -> Any:
        pool = self._client.connection_pool
        connection = pool.get_connection()
        try:
            return self._exchange(connection, attempt)
        except redis.ReadOnlyError:
            connection.disconnect()
            raise
        finally:
            pool.release(connection)

    def new_connection(self, key: bytes) -> Any:
        client = self._client
        if self._is_cluster:
            client = client.get_redis_connection(client.get_node_from_key(key))
        return self._connection_like(client.connection_pool, redis.retry.Retry(NoBackoff(), 0))

    async def send_on(self, connection: Any, attempt: Attempt) -> Any:
        def connect_and_send() -> Any:
            try:
                connection.connect()
                return self._exchange(connection, attempt)
            finally:
                if attempt.abandoned:  # It may have been closed before it had connected.
                    connection.disconnect()

        return await in_worker(connect_and_send)

    @staticmethod
    def _exchange(connection: Any, attempt: Attempt) -> Any:
        attempt.begin()
        connection.send_command(*attempt.command)
        return connection.read_response(disable_decoding=True)

    async def disconnect(self, connection: Any) -> None:
        connection.disconnect()

    async def ask_sentinel(self) -> None:
        await in_worker(self._client.connection_pool.get_master_address)
