"""Buys a unit and works under a lock, with redis-py. Usage: example.py HOST PORT [cluster]"""

import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Protocol

from redis import Redis, RedisCluster

LEASE_MS = 30_000
WAIT_MS = 30_000


class Client(Protocol):
    """A Redis or a RedisCluster."""

    def execute_command(self, *args: Any) -> Any: ...


def buy(client: Client, sale: str, buyer: str, order: str) -> str:
    """Gives the status. The order id makes a resend harmless, so OK is a win even if nothing was taken."""
    status: str
    status, _available, _taken = client.execute_command(
        "SECKILL.DECR", sale, 1, "BUYER", buyer, "ORDER", order
    )
    return status


@contextmanager
def lock(client: Client, key: str) -> Iterator[int]:
    """Waits for the lock and gives its fence."""
    token = str(uuid.uuid4())  # Our own token, so that a resent LOCK does not wait for itself.
    grant = client.execute_command("SECKILL.LOCK", key, LEASE_MS, "TOKEN", token, "BLOCK", WAIT_MS)
    if grant is None:
        raise TimeoutError(f"{key} stayed busy")
    try:
        yield grant[1]
    finally:
        client.execute_command("SECKILL.UNLOCK", key, token)


def main(host: str, port: str, mode: str = "single") -> None:
    connect = RedisCluster if mode == "cluster" else Redis
    # The default socket timeout of 5 seconds would cut the wait short.
    with connect(host, int(port), decode_responses=True, socket_timeout=WAIT_MS / 1000 + 5) as client:
        print("purchase:", buy(client, "sale:phone", "buyer-1", "order-1"))
        with lock(client, "lock:invoice") as fence:
            print("fence:", fence)


if __name__ == "__main__":
    main(*sys.argv[1:])
