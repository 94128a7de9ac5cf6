"""`seckill export`"""

import csv
import io
import json
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from .files import cells
from .files.orders import Order, names_to_csv, unit_id
from .files.spool import batches, open_spool
from .files.times import write_time
from .sale import Sale, as_order
from .terminal import count, note, progress

_HEADER = "order", "state", "buyer", "quantity", "created", "deadline", "ordered", "data", "units"
_ROWS_A_WRITE = 500


def export(sale: Sale, as_json: bool) -> None:
    on_terminal = sys.stdout.isatty()
    hides_codes = on_terminal and sale.kind == "codes"
    header = _HEADER if sale.kind and not hides_codes else _HEADER[:-1]
    if not as_json:
        _write(",".join(header) + "\n")
    listed = open_spool("CREATE TABLE names (name PRIMARY KEY) WITHOUT ROWID")
    with progress("Exporting", sale.info["orders"], is_shown=not on_terminal) as advance:
        for page in sale.order_pages():
            orders = [(order, fields[b"created"]) for fields in page if not (order := as_order(fields)).is_unit]
            _write_rows(orders, header, as_json)
            # A refunded order's row spends its codes, but leaves its seats free.
            names = ((name,) for order, _ in orders if order.taken or sale.kind == "codes" for name in order.names)
            listed.executemany("INSERT OR IGNORE INTO names VALUES (?)", names)
            advance(len(page))
    if hides_codes:
        note("Codes are not shown on a terminal. Send the output to a file to get them.")
    else:
        for units in batches(_unlisted_units(sale, listed), _ROWS_A_WRITE):
            _write_rows([(unit, None) for unit in units], header, as_json)


def _unlisted_units(sale: Sale, listed: sqlite3.Connection) -> Iterator[Order]:
    """Gives a row for each unit that an import of the orders alone would put back on sale."""
    nameless = 0
    for name, state in sale.retired_units():
        if name is None:
            nameless += 1
        elif not listed.execute("SELECT 1 FROM names WHERE name = ?", (name,)).fetchone():
            # IMPORT cannot write a seat off, so a lost one is kept off sale as sold.
            is_spent = (sale.kind, state) == ("codes", "lost")
            yield Order(unit_id(name), "refunded" if is_spent else "sold", 1, b"", None, None, None, name)
    if nameless:
        note(f"The file lacks {count(nameless, 'code')} written off unsold, whose names the sale never shows.")


def _write_rows(orders: Sequence[tuple[Order, int | None]], header: Sequence[str], as_json: bool) -> None:
    rows = (_row(order, created, as_json)[: len(header)] for order, created in orders)
    text = io.StringIO()
    if as_json:
        text.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
    else:
        csv.writer(text, lineterminator="\n").writerows(rows)
    _write(text.getvalue())


def _row(order: Order, created: int | None, as_json: bool) -> tuple[Any, ...]:
    cell = cells.to_json if as_json else cells.to_csv
    return (
        cell(order.order),
        order.state,
        cell(order.buyer or None),
        order.quantity,
        write_time(created),
        write_time(order.deadline),
        order.ordered,
        cell(order.data),
        [cell(name) for name in order.names] if as_json else order.units and names_to_csv(order),
    )


def _write(text: str) -> None:
    """Writes UTF-8 whatever the locale, so that every machine reads the file alike."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()
