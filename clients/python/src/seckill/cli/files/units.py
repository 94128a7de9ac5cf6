"""A file of codes or of seats, as `add-units` reads it."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter

from ..._results import decode
from ..problems import Problem, at_line
from ..terminal import label
from .spool import batches, open_spool
from .table import Columns, NoHeader, Row, Source, Table, read_head, read_lines, read_table

MOST_A_COMMAND = 4096
_MOST_NAME_BYTES = 128
_is_word = re.compile(r"[^\W\d]+").fullmatch
_is_total = re.compile(r"(?:(?:grand |sub)?totals?|sum|合计|总计):?", re.IGNORECASE).fullmatch

CODE_COLUMNS = Columns(
    {"code": ("code", "codes", "vouchercode", "couponcode", "giftcode", "promocode", "voucher", "coupon", "name")},
    required=("code",),
)
SEAT_COLUMNS = Columns(
    {"row": ("row", "rowname", "rowid"), "name": ("name", "seatname", "seat"), "section": ("section",)},
    required=("row", "name"),
)


class UnitFile:
    """The checked names of a file. Each belongs to a row, which is known by the line of its first name."""

    def __init__(self) -> None:
        self._spool = open_spool(
            "CREATE TABLE units (line INTEGER PRIMARY KEY, name UNIQUE, row, is_known DEFAULT 0);"
            "CREATE TABLE rows (label PRIMARY KEY, line) WITHOUT ROWID;"
        )
        self.size = 0

    def add(self, line: int, name: bytes, row: int = 0) -> int | None:
        """Gives the line that has this name already, if one does."""
        if self._spool.execute("INSERT OR IGNORE INTO units VALUES (?, ?, ?, 0)", (line, name, row)).rowcount:
            self.size += 1
            return None
        return int(self._spool.execute("SELECT line FROM units WHERE name = ?", (name,)).fetchone()[0])

    def row_of(self, label: bytes, line: int) -> int:
        self._spool.execute("INSERT OR IGNORE INTO rows VALUES (?, ?)", (label, line))
        return int(self._spool.execute("SELECT line FROM rows WHERE label = ?", (label,)).fetchone()[0])

    def check_rows(self, known: Iterable[bytes]) -> None:
        """Takes note of the seats that the sale has. A row is added whole, so it must have all of a row or none."""
        self._spool.executemany("UPDATE units SET is_known = 1 WHERE name = ?", ((name,) for name in known))
        for line, seats, old in self._spool.execute("SELECT row, count(*), sum(is_known) FROM units GROUP BY row"):
            if seats > MOST_A_COMMAND:
                raise at_line(line, f"this row has {seats:,} seats, and may have {MOST_A_COMMAND:,}")
            if 0 < old < seats:
                raise at_line(
                    line, f"the sale has {old} of this row's {seats} seats: give the new ones a row of their own"
                )

    def new_groups(self) -> Iterator[list[bytes]]:
        """Gives the names for each ADDUNITS: a row of seats, or as many codes as fit."""
        units = self._spool.execute("SELECT row, name FROM units WHERE NOT is_known ORDER BY row, line")
        for _, row in groupby(units, itemgetter(0)):
            yield from batches(map(itemgetter(1), row), MOST_A_COMMAND)


def read_codes(source: Source) -> UnitFile:
    """No message quotes a code."""
    codes = UnitFile()
    with source.lines() as lines:
        head, has_header = read_head(lines), True
        try:
            table = read_table(head, lines, CODE_COLUMNS.renamed(source.headings))
        except NoHeader:
            if source.headings:
                raise
            _refuse_unknown_heading(head)
            table, has_header = read_lines(chain(head, lines), "code"), False
        for line, row in table.rows:
            if not has_header and re.search(r"[\s;|]", row["code"]):
                raise at_line(line, "it may be a title or several cells: put a line `code` above the first code")
            if earlier := codes.add(line, _read_name(table, row, "code", line)):
                raise at_line(line, f"this code is also on line {earlier}")
    return _unless_empty(codes)


def _refuse_unknown_heading(head: list[str]) -> None:
    """A word above codes that have another form would be sold as a code."""
    lines = [(at, text) for at, line in enumerate(head, 1) if (text := line.strip().strip('"'))]
    if len(lines) > 1 and _is_word(first := lines[0][1]):
        alike = (text for _, text in lines[1:] if len(text) == len(first) and text.isupper() == first.isupper())
        if not any(map(_is_word, alike)):
            raise at_line(lines[0][0], "it may be a heading or a code: put a line `code` above the first code")


def read_seats(source: Source) -> UnitFile:
    seats = UnitFile()
    with source.lines() as lines:
        table = read_table(read_head(lines), lines, SEAT_COLUMNS.renamed(source.headings))
        for line, row in table.rows:
            name = _read_name(table, row, "name", line)
            place = repr((row.get("section", "").strip(), _read_name(table, row, "row", line))).encode()
            if earlier := seats.add(line, name, seats.row_of(place, line)):
                cause = f"the seat {label(decode(name))} is also on line {earlier}"
                raise at_line(line, f"{cause}: each needs a name of its own in the whole sale, such as A1")
    return _unless_empty(seats)


def _read_name(table: Table, row: Row, column: str, line: int) -> bytes:
    cell = row[column].strip()
    try:
        name = table.text({column: cell}, column, _MOST_NAME_BYTES)
    except ValueError as error:
        raise at_line(line, error) from None
    if not name or re.search(rb"[\x00-\x1f]", name):
        raise at_line(line, f"the {column} is empty, or has a line break or another control character")
    if _is_total(cell) or (column != "row" and not re.search(r"\w", cell)):
        raise at_line(line, f"it looks like a total or a ruler, and not like a {column}: remove it")
    return name


def _unless_empty(units: UnitFile) -> UnitFile:
    if not units.size:
        raise Problem("the file has no units")
    return units
