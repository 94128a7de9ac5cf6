"""`seckill diff`, and what counts as a difference."""

from collections.abc import Iterator

from .._results import decode
from .files.orders import Order, OrderFile
from .files.times import write_time
from .sale import Sale, as_order
from .terminal import count, label, progress, say


def diff(sale: Sale, file: OrderFile) -> bool:
    """Tells whether the two agree."""
    differing = 0
    for order, text in _compare(sale, file):
        differing += 1
        say(f"{describe(order)}: {text}")
    say(
        f"{count(differing, 'order')} {'differs' if differing == 1 else 'differ'}."
        if differing
        else "No order differs."
    )
    return not differing


def _compare(sale: Sale, file: OrderFile) -> Iterator[tuple[Order, str]]:
    file.remove_units(sale.retired_units())
    with progress("Comparing", sale.info["orders"]) as advance:
        for page in sale.order_pages():
            orders = [as_order(fields) for fields in page]
            rows = file.find([order.order for order in orders])
            file.remove(rows.values())
            for stored in orders:
                if row := rows.get(stored.order):
                    if found := differences(stored, row):
                        yield row, "; ".join(explain(name, stored, row, sale.kind) for name in found)
                elif not stored.is_early_cancel and not stored.is_unit:
                    yield stored, f"only in the sale ({stored.state}, quantity {stored.quantity})"
            advance(len(page))
    for row in file:
        if not row.is_early_cancel:
            yield row, f"only in the file ({row.state}, quantity {row.quantity})"


def describe(order: Order) -> str:
    """A short code could be guessed from the hash in a unit's id."""
    name = "a unit without an order" if order.is_unit else label(decode(order.order))
    return name + (f" (line {order.line})" if order.line else "")


def differences(stored: Order, row: Order) -> list[str]:
    """Names the fields that differ, of those that the row gives."""
    if stored.is_early_cancel:
        return [] if row.state == "cancelled" else ["state"]
    if stored[:-1] == row[:-1]:
        return []
    differs = {
        "state": stored.state != row.state,
        "quantity": row.quantity and stored.quantity != row.quantity,
        "buyer": row.buyer is not None and stored.buyer != row.buyer,
        "deadline": stored.deadline and row.deadline and not _is_same_time(stored.deadline, row.deadline),
        "ordered": row.ordered and stored.ordered != row.ordered,
        "data": row.data and stored.data != row.data,
        # A held order hides its codes, but a refunded one without any has left them on sale.
        "units": (stored.units or stored.state == "refunded") and row.units and set(stored.names) != set(row.names),
    }
    return [name for name, is_different in differs.items() if is_different]


def _is_same_time(stored: int, written: int) -> bool:
    """Many databases round a time to the second."""
    return stored == written or (written % 1000 == 0 and abs(stored - written) < 1000)


def explain(name: str, stored: Order, row: Order, kind: str) -> str:
    if name == "units" and kind == "codes":
        return "the codes differ"
    return f"{name} is {_shown(stored, name)} in the sale and {_shown(row, name)} in the file"


def _shown(order: Order, name: str) -> str:
    if name == "deadline":
        return write_time(order.deadline) or "empty"
    value = b", ".join(order.names) if name == "units" else getattr(order, name)
    return (label(decode(value)) if isinstance(value, bytes) else str(value)) if value else "empty"
