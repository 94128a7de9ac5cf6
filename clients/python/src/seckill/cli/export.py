"""`seckill export`"""

import csv
import io
import json
import sys
from typing import Any

from .files import cells
from .files.orders import Order, names_to_csv
from .files.times import write_time
from .sale import Sale, as_order
from .terminal import note, progress

_HEADER = "order", "state", "buyer", "quantity", "created", "deadline", "ordered", "data", "units"


def export(sale: Sale, as_json: bool) -> None:
    on_terminal = sys.stdout.isatty()
    hides_codes = on_terminal and sale.kind == "codes"
    header = _HEADER if sale.kind and not hides_codes else _HEADER[:-1]
    if not as_json:
        _write(",".join(header) + "\n")
    with progress("Exporting", sale.info["orders"], is_shown=not on_terminal) as advance:
        for page in sale.order_pages():
            rows = (_row(as_order(fields), fields[b"created"], as_json)[: len(header)] for fields in page)
            text = io.StringIO()
            if as_json:
                text.writelines(json.dumps(dict(zip(header, row, strict=True))) + "\n" for row in rows)
            else:
                csv.writer(text, lineterminator="\n").writerows(rows)
            _write(text.getvalue())
            advance(len(page))
    if hides_codes:
        note("Codes are not shown on a terminal. Send the output to a file to get them.")


def _row(order: Order, created: int, as_json: bool) -> tuple[Any, ...]:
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
