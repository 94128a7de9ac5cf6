"""The server's replies as typed values."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Literal, TypeVar, cast, get_args

Status = Literal[
    "OK", "QUEUED", "SOLDOUT", "LIMIT", "FULL", "NOTSTARTED", "ENDED", "PAUSED", "NOTFOUND", "NOTOWNER",
    "CONFLICT", "SOLD", "CANCELLED", "EXPIRED", "REFUNDED", "EXCEEDED", "STALE", "TAKEN",
]  # fmt: skip
SaleState = Literal["notstarted", "open", "paused", "ended"]
OrderState = Literal["queued", "held", "sold", "cancelled", "expired", "refunded"]
EventType = Literal[OrderState, "extended", "amended"]
Names = tuple[str, ...]
"""The names of seats or codes. It is empty for any other sale."""


@dataclass(frozen=True, slots=True)
class Outcome:
    """What a write answered. It is true only if the status is `OK`."""

    status: Status

    def __bool__(self) -> bool:
        return self.status == "OK"


@dataclass(frozen=True, slots=True)
class Purchase(Outcome):
    available: int
    taken: int
    """0 for a repeat, which the library's own resend can be. Go by the status."""
    order: str
    names: Names = ()


@dataclass(frozen=True, slots=True)
class Take(Outcome):
    """What a counter answered."""

    available: int
    taken: int


@dataclass(frozen=True, slots=True)
class Settlement(Outcome):
    units: int
    """Units moved: 0 for a refusal or a repeat."""


@dataclass(frozen=True, slots=True)
class Extension(Outcome):
    deadline: datetime | None


@dataclass(frozen=True, slots=True)
class Amendment(Outcome):
    quantity: int
    """The order's units now."""
    units: int
    """Units moved: 0 for a refusal or a repeat."""


@dataclass(frozen=True, slots=True)
class Restock(Outcome):
    available: int
    added: int


@dataclass(frozen=True, slots=True)
class StockCount(Outcome):
    available: int
    shortfall: int


@dataclass(frozen=True, slots=True)
class CartOutcome(Outcome):
    key: str | None
    """The sale that refused."""
    units: int
    """Units moved in all: 0 for a refusal or a repeat."""


@dataclass(frozen=True, slots=True)
class CartPurchase(CartOutcome):
    order: str
    names: Names = ()
    """Those of the first sale."""


@dataclass(frozen=True, slots=True)
class CartExtension(Outcome):
    key: str | None
    """The sale that refused."""
    deadline: datetime | None
    """The earliest of the lines' deadlines."""


@dataclass(frozen=True, slots=True)
class Stock:
    state: SaleState
    available: int


@dataclass(frozen=True, slots=True)
class SaleInfo:
    state: SaleState
    stock: int
    available: int
    held: int
    sold: int
    orders: int
    buyers: int
    limit: int | None
    start: datetime | None
    end: datetime | None
    hold: timedelta | None
    retain: timedelta | None
    stream: str | None
    backlog: int
    now: datetime
    paused: bool
    late: timedelta | None
    lost: int
    shortfall: int
    version: int | None
    queue: int
    queued: int
    maxqueue: int | None
    commitment: str | None
    seed: str | None
    kind: Literal["seats", "codes"] | None = None
    period: timedelta | None = None
    renews: datetime | None = None


@dataclass(frozen=True, slots=True)
class Order:
    order: str
    state: OrderState
    buyer: str | None
    quantity: int
    created: datetime
    deadline: datetime | None
    data: bytes | None
    ordered: int
    late: datetime | None
    position: int | None
    units: Names = ()


@dataclass(frozen=True, slots=True)
class Unit:
    name: str | None
    """None for a code that was never sold."""
    state: Literal["free", "held", "sold", "lost"]
    order: str | None


@dataclass(frozen=True, slots=True)
class Buyer:
    held: int
    sold: int
    queued: int
    orders: list[Order]
    """The newest 100 at most, newest first."""


@dataclass(frozen=True, slots=True)
class LockInfo:
    token: str | None
    fence: int
    ttl: timedelta | None
    entries: int
    watchdog: timedelta | None
    waiters: int
    mode: Literal["exclusive", "shared"]
    holders: int


@dataclass(frozen=True, slots=True)
class Event:
    entry: str
    """The stream entry's id. After a failover, an event can come again under another."""
    type: EventType
    sale: str
    order: str | None
    buyer: str | None
    quantity: int
    at: datetime
    deadline: datetime | None
    data: bytes | None
    delta: int | None
    id: str | None
    """The amendment's id."""
    norestock: bool
    previous: OrderState | None
    """The server's `from`."""
    units: Names = ()
    stream: str = ""
    deliveries: int = 1
    """How often the event has come, counting this time."""


T = TypeVar("T")
EPOCH = datetime.fromtimestamp(0, UTC)


def decode(raw: bytes) -> str:
    """Keeps an id that is not UTF-8 intact, so that it can be sent back."""
    return raw.decode(errors="surrogateescape")


def as_names(raw: list[bytes] | bytes | None) -> Names:
    """Reads a reply's array, or an event's lines."""
    if not raw:
        return ()
    return tuple(map(decode, raw.split(b"\n") if isinstance(raw, bytes) else raw))


def as_map(reply: Any) -> dict[str, Any]:
    """Reads a map in RESP3, or a flat list of names and values in RESP2."""
    pairs = reply.items() if isinstance(reply, dict) else zip(reply[::2], reply[1::2], strict=True)
    return {decode(name): value for name, value in pairs}


def from_list(kind: type[T], reply: list[Any], *more: Any) -> T:
    """Fills the fields of `kind` in their order, from `reply` and then from `more`."""
    return kind(*(read(raw) for read, raw in zip(_readers(cast(type, kind)).values(), reply, strict=False)), *more)


def from_map(kind: type[T], reply: dict[str, Any]) -> T:
    """Fills the fields of `kind` by name. Those that a newer server adds are left out."""
    return kind(*(read(reply.get(name)) for name, read in _readers(cast(type, kind)).items()))


_READERS: dict[object, Callable[[Any], object]] = {
    int: int,
    bytes: bytes,
    datetime: lambda raw: EPOCH + timedelta(milliseconds=int(raw)),
    timedelta: lambda raw: timedelta(milliseconds=int(raw)),
    Order: lambda raw: [from_map(Order, as_map(order)) for order in raw],
}


@cache
def _readers(kind: Any) -> dict[str, Callable[[Any], object]]:
    return {field.name: _reader(field.type) for field in fields(kind)}


def _reader(annotation: object) -> Callable[[Any], object]:
    if annotation == Names:
        return as_names
    if annotation is bool:
        return lambda raw: bool(int(raw or 0))
    inner = (*get_args(annotation), annotation)[0]
    read = _READERS.get(inner, decode)
    return lambda raw: None if raw is None else read(raw)
