"""`seckill add-units`"""

import hashlib

from .files.table import Source
from .files.units import read_codes, read_seats
from .node import Command
from .problems import Problem
from .sale import Sale
from .terminal import count, progress, say


def add_units(sale: Sale, source: Source) -> None:
    if sale.kind == "codes":
        units = read_codes(source)
    elif sale.kind == "seats":
        units = read_seats(source)
        units.check_rows(sale.seat_names())
    else:
        raise Problem(f"the units of {sale.name} have no names: create a sale with SEATS or CODES, or use RESTOCK")
    added = 0
    try:
        with progress("Adding", units.size) as advance:
            for names in units.new_groups():
                added += _add(sale, names)
                advance(len(names))
    except Problem as problem:
        raise Problem(f"{problem} ({added:,} of {units.size:,} added; it is safe to run again)") from problem
    in_all = count(units.size, sale.kind.removesuffix("s"))
    say(f"{in_all}: {added:,} added, {units.size - added:,} already in the sale.")
    say(f"{sale.name} has {count(sale.read_info()['available'], 'unit')} available.")


def _add(sale: Sale, names: list[bytes]) -> int:
    (added,) = _send(sale, [names])
    if added is not None:
        return added
    if sale.kind == "seats":
        raise Problem(f"someone else has added seats of this file to {sale.name} meanwhile")
    # The sale has some of these codes and never shows which, so each is offered by itself.
    return sum(added or 0 for added in _send(sale, [[name] for name in names]))


def _send(sale: Sale, groups: list[list[bytes]]) -> list[int | None]:
    """Gives how many units each group added, or None if the sale has one of its names."""
    commands: list[Command] = [["SECKILL.ADDUNITS", sale.key, _id(it), "UNITS", len(it), *it] for it in groups]
    added = []
    for names, reply in zip(groups, sale.write(commands), strict=True):
        if isinstance(reply, Exception):
            raise Problem(f"{sale.name} refuses the units: {sale.without_codes(str(reply), names)}")
        if reply[0] == b"NOTFOUND":
            raise Problem(f"{sale.name} has been deleted")
        added.append(reply[2] if reply[0] == b"OK" else None)
    return added


def _id(names: list[bytes]) -> str:
    """The same names get the same id, so sending them again adds nothing."""
    return hashlib.sha256(b"\n".join(names)).hexdigest()[:32]
