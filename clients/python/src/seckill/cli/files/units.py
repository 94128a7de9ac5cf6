"""A file of codes or of seats, as `add-units` reads it."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

from ..._results import decode
from ..problems import Problem, at_line
from ..terminal import label
from . import cells
from .spool import batches, open_spool
from .table import Columns, NoHeader, Row, Source, Table, read_head, read_lines, read_table, simplify

MOST_A_COMMAND = 4096
_MOST_NAME_BYTES = 128
_CODES_COMPARED = 50
# Words, and perhaps a short number: Serial, code_1 and SAVE10, but not K7Q2XD.
_is_wording = re.compile(r"(?:[^\W\d_]{3}|[^\W\x00-\x7f])[^\d\s]*\d{0,4}").fullmatch
_is_usual_heading = re.compile(
    r"(?:(?:gift|voucher|coupon|promo|card|licen[cs]e|product|serial)[_-]?)*"
    r"(?:code|batch|serial|pin|key|name|number|id|sku|token|column)s?[_#-]?\d{0,4}",
    re.IGNORECASE,
).fullmatch
_is_total = re.compile(r"(?:(?:grand |sub)?totals?|sum|合计|总计):?", re.IGNORECASE).fullmatch

_CODE_HEADINGS = "code", "codes", "vouchercode", "couponcode", "giftcode", "promocode", "voucher", "coupon"
_ADD_HEADER = "put a line `code` above the first code"

CODE_COLUMNS = Columns({"code": _CODE_HEADINGS}, required=("code",))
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
            table, has_header = read_lines(chain(head, lines), "code"), False
        first_rows = list(islice(table.rows, _CODES_COMPARED))
        some = [row["code"].strip() for _, row in first_rows]
        for line, row in table.above:
            if re.fullmatch(r"\S*\w", cell := row["code"].strip()) and not _is_heading(cell, some):
                raise at_line(line, "it may be a title or a code: remove it, or put a line `code` above it")
        if some and not has_header and _is_heading(some[0], some[1:]):
            raise at_line(first_rows[0][0], f"it may be a heading or a code: {_ADD_HEADER}")
        for line, row in chain(first_rows, table.rows):
            name = _read_name(table, row, "code", line)
            if table.separator and (doubt := _doubt(row["code"].strip(), some[0], table.separator, has_header)):
                raise at_line(line, doubt)
            if earlier := codes.add(line, name):
                raise at_line(line, f"this code is also on line {earlier}")
    return _unless_empty(codes)


def _is_heading(text: str, codes: list[str]) -> bool:
    """Tells whether `text` reads as words and stands out from the codes below it."""
    if _is_code_heading(text) or (_is_usual_heading(text) and not any(map(_is_usual_heading, codes[:1]))):
        return True
    if not codes or not _is_wording(text):
        return False
    # Codes that a program made have one length, which a few such as SAVE10 and SAVE20 have by chance.
    lengths = set(map(len, codes))
    are_made = len(lengths) == 1 and (len(codes) >= 10 or (len(codes) > 1 and not all(map(_is_wording, codes))))
    return (are_made and len(text) not in lengths) or not _kinds_of_letter(text) <= _kinds_of_letter("".join(codes))


def _is_code_heading(text: str) -> bool:
    return simplify(text) in _CODE_HEADINGS


def _kinds_of_letter(text: str) -> set[str]:
    return {unicodedata.category(it) for it in text if it.isalpha()}


def _doubt(cell: str, first: str, separator: str, has_header: bool) -> str | None:
    """Says why a cell may not be a code. One that is added cannot be removed."""
    if not has_header and (re.search(r"[\s;|]", cell) or _is_code_heading(cell)):
        return f"it may be a title or several cells: {_ADD_HEADER}"
    if re.search("[,;|]", cell.replace(separator, "")):
        return "it may be several cells: use the header's separator, or JSON lines if it is one code"
    if _spacing(cell) != _spacing(first) or (not cell.isupper() and _is_code_heading(cell)):
        return "it or the first code may be a title or a footer: remove that, or use JSON lines if both are codes"
    return None


def _spacing(cell: str) -> tuple[int, bool]:
    """Tells 1234 5678 9012 from a sentence, and both from a code without spaces."""
    words = len(cell.split())
    return words, words > 1 and cell != cell.upper()


def read_seats(source: Source) -> UnitFile:
    seats = UnitFile()
    with source.lines() as lines:
        table = read_table(read_head(lines), lines, SEAT_COLUMNS.renamed(source.headings))
        first_lines: dict[bool, int] = {}
        for line, row in table.rows:
            name, section = _read_name(table, row, "name", line), row.get("section", "").strip()
            first_lines.setdefault(section in ("", *cells.NULLS), line)
            if len(first_lines) > 1:
                cause = f"the section is empty, as under a merged cell, but line {first_lines[False]} has one"
                raise at_line(first_lines[True], f"{cause}: fill it in for every seat")
            place = repr((section, _read_name(table, row, "row", line))).encode()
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
    if not name or re.search(r"[\x00-\x1f\u200b\u2060\ufeff]", decode(name)):
        raise at_line(line, f"the {column} is empty, or has a line break or another invisible character")
    if _is_total(cell) or (column != "row" and not re.search(r"\w", cell)):
        raise at_line(line, f"it looks like a total or a ruler, and not like a {column}: remove it")
    return name


def _unless_empty(units: UnitFile) -> UnitFile:
    if not units.size:
        raise Problem("the file has no units")
    return units
