"""`seckill import`"""

from collections import Counter
from typing import Any

from .._results import decode
from .diff import describe, differences, explain
from .files.orders import STATES, Order, OrderFile
from .files.spool import batches
from .node import Command
from .problems import Problem, at_line
from .sale import Sale
from .terminal import Advance, count, label, progress, say

_ROWS_A_PIPELINE = 500
_LISTED_OF_A_KIND = 20
# IMPORT leaves an order's other fields as they are.
_CHANGEABLE = {"state", "quantity", "deadline"}
_FREE_SEATS = ". If two orders have exchanged seats, import one of them with free seats, and then this file again"
_OUTCOMES = {
    "added": "added",
    "changed": "changed",
    "same": "unchanged",
    "stale": "further on in the sale",
    "queued": "queued and left out",
    "refused": "refused",
}


def import_orders(sale: Sale, file: OrderFile, is_dry_run: bool) -> bool:
    """Tells whether no row was refused."""
    _check(sale, file)
    run = _Import(sale, is_dry_run)
    try:
        with progress("Importing", file.size) as advance:
            if sale.kind:
                run.skip_retired_units(file, advance)
                _send_named_units(run, file, advance)
                # An order that has shrunk in this import has retired its own codes.
                run.skip_retired_units(file, advance)
            for rows in batches(file, _ROWS_A_PIPELINE):
                advance(len(run.send(rows, is_last_try=True)))
    except Problem as problem:
        done = run.outcomes.total()
        raise Problem(f"{problem} ({done:,} of {count(file.size, 'order')} done; it is safe to run again)") from problem
    run.sum_up()
    return not run.outcomes["refused"]


def _send_named_units(run: "_Import", file: OrderFile, advance: Advance) -> None:
    """Leaves in `file` the rows whose units stay taken, and those that take any, which must choose last."""
    before = None
    # A later row may free the seats that an earlier one needs.
    while before != (before := run.outcomes.total()):
        for rows in batches((row for row in file if row.units or not row.taken), _ROWS_A_PIPELINE):
            finished = run.send(rows, is_last_try=False)
            file.remove(finished)
            advance(len(finished))


def _check(sale: Sale, file: OrderFile) -> None:
    """Finds what a row needs for IMPORT, or for this sale, and a comparison does not."""
    for row in file:
        if row.state == "held" and row.deadline is None:
            raise at_line(row.line, "a held order needs a deadline")
        if row.buyer is None and sale.info["limit"]:
            raise Problem(f"{sale.name} has a LIMIT, so the file needs the column buyer, or --column buyer=HEADING")
        if row.is_early_cancel and row.buyer:
            raise at_line(row.line, "an order with a buyer needs a quantity")
        if sale.kind and not row.units and (row.state == "sold" or (row.state, sale.kind) == ("held", "seats")):
            raise at_line(row.line, f"the order needs its {sale.kind} in the column units, or they would sell again")
    if sale.kind == "seats" and (unknown := file.first_unknown_name(sale.seat_names())):
        raise at_line(unknown[1], f"{sale.name} has no seat {label(decode(unknown[0]))}")


class _Import:
    def __init__(self, sale: Sale, is_dry_run: bool) -> None:
        self._sale = sale
        self._is_dry_run = is_dry_run
        self._units_taken = 0
        self.outcomes: Counter[str] = Counter()

    def skip_retired_units(self, file: OrderFile, advance: Advance) -> None:
        skipped = file.remove_units(self._sale.retired_units())
        self.outcomes["same"] += skipped
        advance(skipped)

    def send(self, rows: list[Order], is_last_try: bool) -> list[Order]:
        """Gives the rows that are finished. IMPORT does not say what it changed, so each order is read first."""
        pairs = zip(rows, self._sale.find_orders([row.order for row in rows]), strict=True)
        pairs_to_try = ((self._caught_up(row, stored), stored) for row, stored in pairs)
        wanted = [(row, stored) for row, stored in pairs_to_try if self._would_change(row, stored)]
        if self._is_dry_run:
            replies: list[Any] = [[b"OK"]] * len(wanted)
        else:
            replies = self._sale.write([self._command(row, stored) for row, stored in wanted])
        put_off = set()
        for (row, stored), reply in zip(wanted, replies, strict=True):
            status = "ERR" if isinstance(reply, Exception) else reply[0].decode()
            if status == "OK":
                self.outcomes["changed" if stored else "added"] += 1
                self._units_taken += self._units_needed(row, stored)
            elif status == "TAKEN" and not is_last_try:
                put_off.add(row.line)
            else:
                self._record_refusal(row, status, reply)
        return [row for row in rows if row.line not in put_off]

    def _caught_up(self, row: Order, stored: Order | None) -> Order:
        """A row from before a refund cannot undo it, but may name codes that are still on sale."""
        lacks_codes = self._sale.kind == "codes" and stored and stored.state == "refunded" and not stored.units
        return row._replace(state="refunded") if lacks_codes and row.state == "sold" else row

    def _units_needed(self, row: Order, stored: Order | None) -> int:
        """A code that was sold does not come back."""
        before = stored.taken if stored else 0
        if self._sale.kind == "codes" and stored and stored.state == "sold":
            return len(set(row.names) - set(stored.names))
        if self._sale.kind == "codes" and row.state == "refunded":
            return len(row.names) - before
        return row.taken - before

    def _would_change(self, row: Order, stored: Order | None) -> bool:
        """Records the outcome of a row that need not be sent."""
        if stored is None:
            if row.state == "queued":
                self.outcomes["queued"] += 1
            return row.state != "queued"
        found = differences(stored, row)
        sets_units = "units" in found and (row.taken or not stored.units)
        if "buyer" in found:
            self._record("refused", row, explain("buyer", stored, row, self._sale.kind))
        elif STATES.index(row.state) < STATES.index(stored.state):
            self._record("stale", row, explain("state", stored, row, self._sale.kind))
        elif "units" in found and stored.units and (self._sale.kind, stored.state) == ("codes", "refunded"):
            self._record("refused", row, "it was refunded with other codes")
        elif row.state != "queued" and (_CHANGEABLE.intersection(found) or sets_units):
            return True
        else:
            self.outcomes["same"] += 1
        return False

    def _command(self, row: Order, stored: Order | None) -> Command:
        command: list[bytes | str | int] = [b"SECKILL.IMPORT", self._sale.key, row.order, row.state, row.quantity]
        if buyer := row.buyer or (stored and stored.buyer):
            command += b"BUYER", buyer
        if row.deadline:
            command += b"DEADLINE", row.deadline
        if row.ordered and row.ordered != row.quantity:
            command += b"ORDERED", row.ordered
        if row.data:
            command += b"DATA", row.data
        if row.units:
            command += b"PICK", row.quantity, *row.names
        return command

    def _record_refusal(self, row: Order, status: str, reply: Any) -> None:
        if status == "NOTFOUND":
            raise Problem(f"{self._sale.name} has been deleted")
        if status == "STALE":
            self._record("stale", row, "it has moved on in the sale meanwhile")
        elif status == "ERR":
            self._record("refused", row, self._sale.without_codes(str(reply), row.names))
        elif status == "TAKEN":
            cure = _FREE_SEATS if self._sale.kind == "seats" else ""
            self._record("refused", row, f"another order has its units, or they are lost{cure}")
        else:
            self._record("refused", row, "it has another buyer")

    def _record(self, outcome: str, row: Order, cause: str) -> None:
        self.outcomes[outcome] += 1
        if self.outcomes[outcome] <= _LISTED_OF_A_KIND:
            say(f"{describe(row)} {'is refused' if outcome == 'refused' else 'is left as it is'}: {cause}")

    def sum_up(self) -> None:
        parts = [f"{self.outcomes[name]:,} {words}" for name, words in _OUTCOMES.items() if self.outcomes[name]]
        heading = "Dry run, so nothing was sent. " if self._is_dry_run else ""
        say(f"{heading}{count(self.outcomes.total(), 'order')}: {', '.join(parts) or 'nothing to do'}.")
        if max(self.outcomes["stale"], self.outcomes["refused"]) > _LISTED_OF_A_KIND:
            say("`seckill diff` lists all that differ.")
        info = self._sale.read_info()
        free = info["available"] - info["shortfall"] - (self._units_taken if self._is_dry_run else 0)
        verb = "would have" if self._is_dry_run else "has"
        if free < 0:
            say(
                f"{self._sale.name} {verb} a shortfall: {count(-free, 'unit')} more than its total are promised.", "red"
            )
        else:
            say(f"{self._sale.name} {verb} {count(free, 'unit')} available.")
