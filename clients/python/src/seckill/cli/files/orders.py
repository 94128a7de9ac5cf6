"""A file of orders, as `export` writes it and `diff` and `import` read it."""

import csv
import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from ..._results import decode
from ..problems import at_line
from ..terminal import label
from . import cells
from .spool import open_spool
from .table import Columns, Row, Source, Table, read_head, read_table
from .times import TimeReader

# In the order in which an import may move an order.
STATES = "queued", "held", "expired", "cancelled", "sold", "refunded"
WITH_UNITS = "held", "sold"

COLUMNS = Columns(
    {
        "order": ("order", "orderid", "orderno", "ordernumber", "id"),
        "state": ("state", "status"),
        "quantity": ("quantity", "qty"),
        "buyer": ("buyer", "buyerid"),
        "deadline": ("deadline",),
        "ordered": ("ordered",),
        "data": ("data",),
        "units": ("units", "seats", "codes"),
        "sale": ("sale",),
    },
    required=("order", "state", "quantity"),
)
# Starts the id of a row that is no order, and keeps one seat or code off sale.
UNIT_PREFIX = b"seckill:unit:"
_MOST_NAMES = 1024
_MOST_NAME_BYTES = 128


class Order(NamedTuple):
    order: bytes
    state: str
    quantity: int
    buyer: bytes | None
    """Empty for an order without one, and None if the file does not say."""
    deadline: int | None
    ordered: int | None
    data: bytes | None
    units: bytes | None
    """The names of its seats or codes, joined by newlines."""
    line: int = 0

    @property
    def names(self) -> list[bytes]:
        return self.units.split(b"\n") if self.units else []

    @property
    def is_early_cancel(self) -> bool:
        """A CANCEL of an id that never had units leaves such an order."""
        return self.state == "cancelled" and not self.quantity

    @property
    def is_unit(self) -> bool:
        return self.order.startswith(UNIT_PREFIX)

    @property
    def taken(self) -> int:
        return self.quantity if self.state in WITH_UNITS else 0


def unit_id(name: bytes) -> bytes:
    """Is the same in every sale and export, and does not spell out a code."""
    return UNIT_PREFIX + hashlib.sha256(name).hexdigest()[:32].encode()


class OrderFile:
    """The checked rows of a file, one for each order."""

    def __init__(self, source: Source, times: TimeReader, has_names: bool) -> None:
        self._spool = open_spool(
            "CREATE TABLE orders (id UNIQUE, state, quantity, buyer, deadline, ordered, data, units,"
            " line INTEGER PRIMARY KEY); CREATE TABLE names (name PRIMARY KEY, line) WITHOUT ROWID;"
        )
        self.size = 0
        self._has_units = False
        sale = None
        with source.lines() as lines:
            table = read_table(read_head(lines), lines, COLUMNS.renamed(source.headings))
            for line, row in table.above:
                if row["state"].strip().lower() in STATES:
                    raise at_line(line, "it looks like an order, but is above the header: move the header up")
            for line, row in table.rows:
                try:
                    sale = sale or row.get("sale")
                    if row.get("sale", sale) not in (sale, ""):
                        raise ValueError("the sale differs from the rows above: give the rows of one sale")
                    self._add(_read_order(table, row, line, times, has_names))
                except ValueError as error:
                    raise at_line(line, error) from None

    def _add(self, order: Order) -> None:
        try:
            self._spool.execute("INSERT INTO orders VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", order)
        except sqlite3.IntegrityError:
            earlier = self.find([order.order])[order.order]
            if earlier == order._replace(line=earlier.line):
                return
            raise ValueError(
                f"the order {label(decode(order.order))} is also on line {earlier.line}, and differs"
            ) from None
        self.size += 1
        self._has_units |= order.is_unit
        for name in order.names if order.taken else ():
            if not self._spool.execute("INSERT OR IGNORE INTO names VALUES (?, ?)", (name, order.line)).rowcount:
                (line,) = self._spool.execute("SELECT line FROM names WHERE name = ?", (name,)).fetchone()
                raise ValueError(f"one of its units is also given out on line {line}")

    def __iter__(self) -> Iterator[Order]:
        return map(Order._make, self._spool.execute("SELECT * FROM orders ORDER BY line"))

    def find(self, ids: list[bytes]) -> dict[bytes, Order]:
        found = self._spool.execute(f"SELECT * FROM orders WHERE id IN ({', '.join('?' * len(ids))})", ids)
        return {row[0]: Order._make(row) for row in found}

    def remove(self, orders: Iterable[Order]) -> None:
        self._spool.executemany("DELETE FROM orders WHERE line = ?", ((order.line,) for order in orders))

    def remove_units(self, retired: Iterable[tuple[bytes | None, str]]) -> int:
        """Removes and counts the rows of units that are off sale already. Reads `retired` only if there may be any."""
        ids = ((unit_id(name),) for name, _ in (retired if self._has_units else ()) if name)
        return self._spool.executemany("DELETE FROM orders WHERE id = ?", ids).rowcount

    def first_unknown_name(self, known: Iterable[bytes]) -> tuple[bytes, int] | None:
        """Gives a unit of a held or sold order that is not in `known`, with its line."""
        self._spool.executemany("DELETE FROM names WHERE name = ?", ((name,) for name in known))
        return next(self._spool.execute("SELECT name, line FROM names ORDER BY line LIMIT 1"), None)


def _read_order(table: Table, row: Row, line: int, times: TimeReader, has_names: bool) -> Order:
    if not (order := table.text(row, "order", 256)):
        raise ValueError("the order has no id")
    state = row["state"].strip().lower().replace("canceled", "cancelled")
    if state not in STATES:
        raise ValueError(f"the state {row['state']!r} is not one of {', '.join(STATES)}")
    quantity = _read_number(row, "quantity") or 0
    if not quantity and state != "cancelled":
        raise ValueError("the quantity is empty or 0, which only a cancelled order's may be")
    buyer = (table.text(row, "buyer", 256) or b"") if "buyer" in row else None
    deadline = None
    if state == "held" and _has(row, "deadline"):
        try:
            deadline = times.read(row["deadline"])
        except ValueError as error:
            raise ValueError(f"the deadline {error}") from None
    ordered, data = _read_number(row, "ordered") or None, table.text(row, "data", 1024)
    units = _read_units(table, row, quantity) if has_names else None
    return Order(order, state, quantity, buyer, deadline, ordered, data, units, line)


def _has(row: Row, name: str) -> bool:
    return (cell := row.get(name, "").strip()) != "" and cell not in cells.NULLS


def _read_number(row: Row, name: str) -> int | None:
    try:
        return cells.to_quantity(row[name]) if _has(row, name) else None
    except ValueError as error:
        raise ValueError(f"the column {name}: {error}") from None


def _read_units(table: Table, row: Row, quantity: int) -> bytes | None:
    units = table.text(row, "units", _MOST_NAMES * 2 * _MOST_NAME_BYTES)
    if not units or units in (b"[]", b"{}"):
        return None
    # A name may hold a comma or a space, so the quantity decides which reading is meant.
    names = next((names for names in _readings(units) if len(set(names)) == len(names) == quantity), None)
    if names is None:
        raise ValueError(f"the units are not {quantity} different names, as the quantity says")
    if quantity > _MOST_NAMES or not all(0 < len(name) <= _MOST_NAME_BYTES and b"\n" not in name for name in names):
        raise ValueError(f"an order has up to {_MOST_NAMES:,} units, each with a name of 1 to {_MOST_NAME_BYTES} bytes")
    return b"\n".join(names)


def _readings(units: bytes) -> Iterator[list[bytes]]:
    text = decode(units)
    if text[0] + text[-1] == "[]":
        with suppress(ValueError, RecursionError):
            yield [cells.from_json(str(name)) or b"" for name in json.loads(text)]
            return
    if text[0] + text[-1] == "{}" and "\n" not in text and "\r" not in text:
        yield [cells.from_json(name) or b"" for name in next(csv.reader([text[1:-1]], escapechar="\\"))]
        return
    yield units.replace(b"\r\n", b"\n").split(b"\n")
    for separator in b",", b";", b"|", None:
        yield [name.strip() for name in units.split(separator)]


def names_to_csv(order: Order) -> str:
    """One name on each line of the cell, or a JSON array where that would be read as something else."""
    units = order.units or b""
    if units[:1] in (b"[", b"{") or b"\r" in units:
        return json.dumps([cells.to_json(name) for name in order.names])
    return cells.to_csv(units)
