"""How far the readers of a sale's event stream have come."""

from dataclasses import dataclass
from typing import Any

import redis

from .._results import as_map, decode
from .node import Node

# The server cannot always work out a group's lag. The entries are then counted, but only this far.
_MOST_COUNTED = 1000


@dataclass(frozen=True)
class Unread:
    """The events that one consumer group has not acknowledged."""

    group: str | None
    """None if the stream has no group."""
    consumers: int
    events: int
    oldest_seconds: float


def read_unread(node: Node, streams: list[bytes], now_ms: int) -> dict[bytes, list[Unread]]:
    """Leaves out a stream that is gone or on another node. Its events then show as the sale's backlog."""
    replies = node.pipeline([command for key in streams for command in (("XINFO", "GROUPS", key), ("XLEN", key))])
    readers = []
    for key, groups, length in zip(streams, replies[::2], replies[1::2], strict=True):
        if isinstance(groups, redis.exceptions.NoPermissionError):
            node.checked(groups)
        if isinstance(groups, list) and isinstance(length, int):
            nobody = {"name": None, "consumers": 0, "pending": 0, "lag": length, "last-delivered-id": b"0-0"}
            readers += [(key, length, group) for group in list(map(as_map, groups)) or [nobody]]

    questions = [command for key, _, group in readers for command in _questions(key, group)]
    replies = node.pipeline(questions)
    unread: dict[bytes, list[Unread]] = {}
    for (key, length, group), entries, pending in zip(readers, replies[::2], replies[1::2], strict=True):
        waiting = [entry[0] for entry in entries] if isinstance(entries, list) else []
        oldest = waiting[:1] + ([entry[0] for entry in pending] if isinstance(pending, list) else [])
        oldest_ms = min((int(entry_id.partition(b"-")[0]) for entry_id in oldest), default=now_ms)
        lag = len(waiting) if group["lag"] is None or not waiting else min(group["lag"], length)
        name = None if group["name"] is None else decode(group["name"])
        age = max(0, now_ms - oldest_ms) / 1000
        unread.setdefault(key, []).append(Unread(name, group["consumers"], lag + group["pending"], age))
    return unread


def _questions(key: bytes, group: dict[str, Any]) -> list[tuple[Any, ...]]:
    """Asks for the entries that were not delivered, and for the oldest that was delivered but not acknowledged."""
    wanted = _MOST_COUNTED if group["lag"] is None else 1
    undelivered = "XRANGE", key, b"(" + group["last-delivered-id"], "+", "COUNT", wanted
    return [undelivered, ("XPENDING", key, group["name"], "-", "+", 1) if group["pending"] else ("XLEN", key)]
