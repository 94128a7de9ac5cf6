"""The usual spellings of a time. One that can mean two moments is refused."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal
from functools import lru_cache
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]

_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_END_OF_9999_MS = 253_402_300_800_000

_OFFSET = r"Z|(?:UTC|GMT)? ?(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?: UTC)?|UTC|GMT"
_offset = re.compile(_OFFSET, re.IGNORECASE).fullmatch
_unix = re.compile(r"(?P<seconds>\d{10}(?:\.\d+)?)|\d{13}(?:\.0+)?").fullmatch
_written = re.compile(
    r"(?P<date>.+?)(?:T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r" ?(?P<half>[AP]M)? ?(?P<zone>.*)",
    re.IGNORECASE,
).fullmatch
_weekday = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", re.IGNORECASE)
_CLEAR_DATES = "%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"
_DATES_BY_ORDER = {
    "dmy": ("%d %m %Y", "%d %m %y", "%d %b %y"),
    "mdy": ("%m %d %Y", "%m %d %y", "%b %d %y"),
    "ymd": ("%y %m %d", "%y %b %d"),
}


def write_time(ms: int | None) -> str | None:
    """RFC 3339, because a spreadsheet rounds a number of 13 digits."""
    return None if ms is None else f"{_write_second(ms // 1000)}.{ms % 1000:03}Z"


@lru_cache(maxsize=1024)
def _write_second(second: int) -> str:
    return datetime.fromtimestamp(second, UTC).strftime("%Y-%m-%dT%H:%M:%S")


def read_offset(text: str) -> tzinfo | None:
    if not (match := _offset(text)):
        return None
    distance = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    return timezone(-distance if match["sign"] == "-" else distance)


@dataclass(frozen=True)
class TimeReader:
    """What the user has said about times that do not explain themselves."""

    zone: tzinfo | None = None
    date_order: DateOrder | None = None

    def read(self, cell: str) -> int:
        """Gives Unix milliseconds."""
        text = " ".join(cell.split())
        if unix := _unix(text):
            return int(Decimal(text) * (1000 if unix["seconds"] else 1))
        try:
            if not (match := _written(text)):
                raise ValueError("it needs a date and a time of day, as in 2030-11-11T00:15:00+08:00")
            moment = datetime.combine(_read_date(match["date"], self.date_order), _read_clock(match))
            ms = (self._in_zone(moment, match["zone"]) - _EPOCH) // _MILLISECOND
            if not 10**12 <= ms < _END_OF_9999_MS:
                raise ValueError("it is before September 2001 or after 9999")
        except ValueError as error:
            raise ValueError(f"{cell!r} cannot be read: {error}") from None
        return ms

    def _in_zone(self, moment: datetime, written: str) -> datetime:
        zone = read_offset(written) if written else self.zone
        if zone is None and written:
            raise ValueError(f"{written} is not an offset such as +08:00")
        if zone is None:
            raise ValueError("it has no time zone, so give one with --timezone")
        moment = moment.replace(tzinfo=zone)
        if moment.utcoffset() != moment.replace(fold=1).utcoffset():
            raise ValueError(f"the clocks of {zone} change then, so write it with its offset")
        return moment


def _read_clock(match: re.Match[str]) -> time:
    hour = int(match["hour"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].upper() == "PM" else 0)
    microseconds = int((match["fraction"] or "").ljust(6, "0")[:6])
    return time(hour, int(match["minute"]), int(match["second"] or 0), microseconds)


@lru_cache(maxsize=1024)
def _read_date(text: str, order: DateOrder | None) -> date:
    words = " ".join(re.findall(r"[0-9]+|[a-zA-Z]+", _weekday.sub("", text)))
    if re.fullmatch(r"\d\d?\.\d\d?\.\d{4}", text):
        order = order or "dmy"  # No country writes the month first with dots.
    by_order = (form for name, forms in _DATES_BY_ORDER.items() if order in (name, None) for form in forms)
    readings = set()
    for form in (*_CLEAR_DATES, *by_order):
        with suppress(ValueError):
            readings.add(datetime.strptime(words, form).date())
    if readings and not order and not re.search(r"\d{4}", words):
        raise ValueError("the year has two digits and could be first or last, so give --date-order")
    if len(readings) > 1:
        raise ValueError("the day or the month could be first, so give --date-order")
    if not readings:
        raise ValueError(f"{text} is not a date")
    return readings.pop()
