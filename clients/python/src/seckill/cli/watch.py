"""Finds the sales and reads their figures, again and again, at a cost that does not grow with the keyspace."""

import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field

import redis

from .._results import as_map, decode
from .node import Node, NodeProblem
from .servers import Layout, Member, each
from .streams import Unread, read_unread
from .terminal import progress

_KEYS_A_PAGE = 1000
_PAGES_A_SECOND = 2
_MOST_PAGES = 50
_SALES_A_PIPELINE = 200


@dataclass
class SaleFigures:
    key: bytes
    state: str
    numbers: dict[str, int]
    """The fields of SECKILL.INFO that are numbers."""
    stream: bytes | None
    readers: list[Unread] = field(default_factory=list)

    @property
    def unread(self) -> int:
        """The events that the slowest group has not acknowledged."""
        return max((reader.events for reader in self.readers), default=0)


def sale_pages(node: Node, cursor: int = 0) -> Iterator[tuple[int, list[bytes]]]:
    """Walks the keyspace from `cursor` to its end, and gives each page's sales with the next cursor."""
    while True:
        following, keys = node.call("SCAN", cursor, "COUNT", _KEYS_A_PAGE, "TYPE", "seckill-s")
        cursor = int(following)
        yield cursor, keys
        if cursor == 0:
            return


def read_sales(node: Node, keys: Sequence[bytes]) -> list[SaleFigures]:
    """Leaves out a key that is no longer a sale on this node."""
    sales = []
    for start in range(0, len(keys), _SALES_A_PIPELINE):
        some = keys[start : start + _SALES_A_PIPELINE]
        for key, reply in zip(some, node.pipeline([("SECKILL.INFO", key) for key in some]), strict=True):
            if isinstance(reply, redis.exceptions.AskError) or str(reply).startswith("WRONGTYPE"):
                continue
            fields = as_map(node.checked(reply) or [])
            if fields.get("type") == b"sale":
                numbers = {name: value for name, value in fields.items() if isinstance(value, int)}
                sales.append(SaleFigures(key, decode(fields["state"]), numbers, fields["stream"]))
    return sales


def add_readers(node: Node, sales: list[SaleFigures]) -> None:
    streams = list({sale.stream for sale in sales if sale.stream})
    if streams:
        unread = read_unread(node, streams, sales[-1].numbers["now"])
        for sale in sales:
            sale.readers = unread.get(sale.stream or b"", [])


@dataclass
class _Walk:
    cursor: int = 0
    found: int = 0
    found_last_time: int | None = None


class Watcher:
    """Follows up to `most` sales, and prefers those that have not ended. With `only`, it follows just those.

    Its first refresh walks the whole keyspace. Later ones go a few pages further each, and start again at the end.
    """

    def __init__(self, most: int, only: Collection[bytes] = (), clock: Callable[[], float] = time.monotonic) -> None:
        self._most = most
        self._only = set(only)
        self._followed = set(only)
        self._walks: dict[Node, _Walk] = {}
        self._clock = clock
        self._refreshed: float | None = None
        self.left_out = 0
        self.problems: list[NodeProblem] = []
        """Why the last refresh lacks the sales of some primaries."""

    def refresh(self, layout: Layout) -> list[SaleFigures]:
        now = self._clock()
        self.problems = []
        primaries = [member for member in layout.primaries if member.has_module]
        self._walks = {member.node: self._walks.get(member.node, _Walk()) for member in primaries}
        if self._refreshed is None:
            with progress("Finding the sales", None):
                sales = self._read_all(layout, primaries, None)
        else:
            pages = min(max(1, int((now - self._refreshed) * _PAGES_A_SECOND)), _MOST_PAGES)
            sales = self._read_all(layout, primaries, pages)
        self._refreshed = now
        found = sum(max(walk.found, walk.found_last_time or 0) for walk in self._walks.values())
        self.left_out = max(0, found - len(sales)) if len(sales) == self._most else 0
        return sorted(sales, key=lambda sale: (sale.state == "ended", sale.key))

    def _read_all(self, layout: Layout, primaries: list[Member], pages: int | None) -> list[SaleFigures]:
        # A key is taken out of this once its primary has answered. The rest are kept for when theirs is back.
        unanswered: defaultdict[Node | None, set[bytes]] = defaultdict(set)
        for key in self._followed:
            owner = layout.owner(key)
            unanswered[owner.node if owner else None].add(key)

        def read(member: Member) -> list[SaleFigures]:
            try:
                sales = self._read(member.node, unanswered[member.node], pages)
            except NodeProblem as problem:
                self.problems.append(problem)
                return []
            del unanswered[member.node]
            return sales

        sales = self._choose([sale for some in each(read, primaries) for sale in some])
        self._followed = self._only or {sale.key for sale in sales}.union(*unanswered.values())
        return sales

    def _read(self, node: Node, followed: set[bytes], pages: int | None) -> list[SaleFigures]:
        sales = read_sales(node, list(followed))
        if not self._only:
            for keys in self._walk_on(node, pages):
                sales = self._choose(sales + read_sales(node, [key for key in keys if key not in followed]))
        add_readers(node, sales)
        return sales

    def _walk_on(self, node: Node, pages: int | None) -> Iterator[list[bytes]]:
        walk = self._walks[node]
        for number, (cursor, keys) in enumerate(sale_pages(node, walk.cursor), 1):
            walk.cursor = cursor
            walk.found += len(keys)
            if cursor == 0:
                walk.found_last_time, walk.found = walk.found, 0
            yield keys
            if number == pages:
                return

    def _choose(self, sales: list[SaleFigures]) -> list[SaleFigures]:
        """Among equals, a sale that is followed already stays, so that its series has no gaps."""
        distinct = {sale.key: sale for sale in sales}.values()
        ranked = sorted(distinct, key=lambda sale: (sale.state == "ended", sale.key not in self._followed, sale.key))
        return ranked[: max(self._most, len(self._only))]
