"""Checks the caller's values and turns them into a command's arguments."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, Protocol, TypedDict

from ._results import EPOCH

Argument = str | bytes | int
Duration = float | timedelta
"""Seconds, or a timedelta."""

_LARGEST = 2**53 - 1
_MILLISECOND = timedelta(milliseconds=1)


class Settings(TypedDict, total=False):
    """A sale's settings. None removes one."""

    limit: int | None
    start: datetime | None
    end: datetime | None
    hold: Duration | None
    retain: Duration | None
    late: Duration | None
    maxqueue: int | None
    stream: str | None
    paused: bool
    draw: bool


class NewSettings(Settings, total=False):
    """The settings of a new sale, of which these cannot be changed later."""

    kind: Literal["seats", "codes"] | None
    period: tuple[Duration, datetime] | None
    """How often `limit` renews, and a time at which a period begins."""


class Holder(Protocol):
    """A lock and the token that holds it. A `Lease` is one."""

    @property
    def key(self) -> str: ...
    @property
    def token(self) -> str: ...


def text(name: str, value: str) -> bytes:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {type(value).__name__}")
    return value.encode(errors="surrogateescape")


def identifier(name: str, value: str) -> bytes:
    return _sized(name, text(name, value), 256)


def blob(value: bytes | str) -> bytes:
    return _sized("data", value if isinstance(value, bytes) else text("data", value), 1024)


def _sized(name: str, value: bytes, most: int) -> bytes:
    if not 0 < len(value) <= most:
        raise ValueError(f"{name} must be 1 to {most} bytes, not {len(value)}")
    return value


def integer(name: str, value: int, least: int = -_LARGEST) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        raise TypeError(f"{name} must be an int, not {type(value).__name__}")
    if not least <= value <= _LARGEST:
        raise ValueError(f"{name} must be from {least} to {_LARGEST}, not {value}")
    return int(value)


def milliseconds(name: str, value: Duration, least: int = 0) -> int:
    """Rounds up, since 0 has a meaning of its own in most commands."""
    if isinstance(value, bool) or not isinstance(value, int | float | timedelta):
        raise TypeError(f"{name} must be seconds or a timedelta, not {type(value).__name__}")
    exact = value / _MILLISECOND if isinstance(value, timedelta) else round(value * 1000, 6)
    if not 0 <= exact <= _LARGEST or math.ceil(exact) < least:
        raise ValueError(f"{name} must be finite and at least {least} ms, not {value}")
    return math.ceil(exact)


def moment(name: str, value: datetime) -> int:
    if not isinstance(value, datetime) or value.utcoffset() is None:
        raise TypeError(f"{name} must be a datetime with a time zone")
    return (value - EPOCH) // _MILLISECOND


def key_list(keys: tuple[str, ...]) -> list[bytes]:
    if not 0 < len(keys) <= 128 or len(set(keys)) < len(keys):
        raise ValueError("give 1 to 128 different keys")
    return [text("key", key) for key in keys]


def name_list(keyword: str, names: Sequence[str] | None) -> list[Argument]:
    """The names of units, behind their keyword and their count."""
    if names is None:
        return []
    if isinstance(names, str):
        raise TypeError(f"{keyword.lower()} must be a list of names, not a str")
    return [keyword, len(names), *(_sized("a unit's name", text("a unit's name", name), 128) for name in names)]


def flag(keyword: str, is_set: bool) -> list[Argument]:
    return [keyword] if is_set else []


def setting_list(settings: Settings) -> list[Argument]:
    arguments: list[Argument] = []
    values: dict[str, Any] = dict(settings)
    for name, value in values.items():
        match name:
            case "limit" | "maxqueue":
                arguments += name.upper(), 0 if value is None else integer(name, value, 0)
            case "start" | "end":
                arguments += name.upper(), 0 if value is None else moment(name, value)
            case "hold" | "retain" | "late":
                arguments += name.upper(), 0 if value is None else milliseconds(name, value)
            case "stream":
                arguments += "STREAM", b"" if value is None else text(name, value)
            case "paused":
                arguments.append("PAUSE" if value else "RESUME")
            case "draw":
                arguments += flag("DRAW", value)
            case "kind":
                if value not in ("seats", "codes", None):
                    raise ValueError(f"kind must be 'seats' or 'codes', not {value!r}")
                arguments += [] if value is None else [value.upper()]
            case "period":
                if value is not None:
                    length, start = value
                    arguments += "PERIOD", milliseconds(name, length, 1), moment("a period's start", start)
            case _:
                raise TypeError(f"a sale has no setting {name!r}")
    return arguments
