"""Which server has a key. Only this file knows how a plain, a Sentinel's and a cluster's client differ."""

from contextlib import suppress
from typing import Any

import redis
import redis.asyncio
from redis.exceptions import SlotNotCoveredError

from .._runtime import Runtime

Server = tuple[str, int]
_THE_ONLY_SERVER = "", 0


class Routes:
    """For a plain client."""

    # Whether a failed attempt is a reason to refresh, and whether any attempt is.
    can_move = False
    moves_silently = False

    def __init__(self, client: Any, runtime: Runtime) -> None:
        self._client = client
        self._runtime = runtime

    def slot(self, key: bytes) -> int:
        return 0

    def find(self, key: bytes) -> Server | None:
        """Gives the key's primary as far as it is known, without waiting."""
        return _THE_ONLY_SERVER

    def redirection(self, message: str) -> Server | None:
        """Gives the server that an ASK error names."""
        return None

    async def refresh(self) -> None:
        pass

    def blueprint(self, server: Server) -> tuple[Any, dict[str, Any]]:
        """Gives the class and the settings of the user's connections to `server`."""
        pool = self._client.connection_pool
        return pool.connection_class, pool.connection_kwargs


class _SentinelRoutes(Routes):
    # A deposed primary goes on answering for some seconds.
    can_move = moves_silently = True
    _primary: Server | None = None

    def find(self, key: bytes) -> Server | None:
        return self._primary

    async def refresh(self) -> None:
        self._primary = await self._runtime.result(self._client.connection_pool.get_master_address())


class _ClusterRoutes(Routes):
    can_move = True

    def slot(self, key: bytes) -> int:
        return int(self._client.keyslot(key))

    def find(self, key: bytes) -> Server | None:
        with suppress(SlotNotCoveredError):
            node = self._client.get_node_from_key(key)
            return node.host, int(node.port)
        return None

    def redirection(self, message: str) -> Server | None:
        host, _, port = message.rpartition(" ")[2].rpartition(":")
        host, port = self._client.nodes_manager.remap_host_port(host, int(port))
        return host, int(port)

    async def refresh(self) -> None:
        if isinstance(self._client, redis.asyncio.RedisCluster):
            await self._client.initialize()
        await self._runtime.result(self._client.nodes_manager.initialize())

    def blueprint(self, server: Server) -> tuple[Any, dict[str, Any]]:
        # A node that is being given its first slot is not known to the client yet.
        source = self._client.get_node(*server) or self._client.get_nodes()[0]
        if isinstance(self._client, redis.RedisCluster):
            source = self._client.get_redis_connection(source).connection_pool
        return source.connection_class, {**source.connection_kwargs, "host": server[0], "port": server[1]}


def routes_of(client: Any, runtime: Runtime) -> Routes:
    if isinstance(client, redis.RedisCluster | redis.asyncio.RedisCluster):
        return _ClusterRoutes(client, runtime)
    if isinstance(client.connection_pool, redis.SentinelConnectionPool | redis.asyncio.SentinelConnectionPool):
        return _SentinelRoutes(client, runtime)
    return Routes(client, runtime)
