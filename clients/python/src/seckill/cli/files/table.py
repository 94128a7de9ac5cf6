"""Finds a file's header and separator, and gives each row as named cells."""

import csv
import io
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice

from ..problems import Problem, at_line
from ..terminal import progress
from . import cells

Row = dict[str, str]
_Cells = Iterator[tuple[int, list[str]]]

_SEPARATORS = ",;\t|"
_BLANK = _SEPARATORS + " \r\n"
_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MOST_TITLE_LINES = 50
_LINES_A_STEP = 5000
# The rulers and the row count that psql and mysql print around a table.
_RULER = r"[-+|\s]*---[-+|\s]*"
_is_ruler = re.compile(_RULER).fullmatch
_is_decoration = re.compile(rf"{_RULER}|\(\d+ rows?\)|\d+ rows? in set.*").fullmatch

# A column that is not used may be of any size.
csv.field_size_limit(2**31 - 1)


@dataclass(frozen=True)
class Source:
    file: io.BufferedReader
    encoding: str | None = None
    headings: Mapping[str, str] = field(default_factory=dict)
    """The user's own heading for a column."""

    @contextmanager
    def lines(self) -> Iterator[Iterator[str]]:
        if self.file.peek(4).startswith(_WORKBOOKS):
            raise Problem("the file is a workbook or an archive: save it as CSV")
        # Python's JSON reader tells UTF-8, UTF-16 and UTF-32 apart, by the byte-order mark if there is one.
        encoding = self.encoding or json.detect_encoding(self.file.peek(4))
        text = io.TextIOWrapper(self.file, encoding, "surrogateescape", newline="")
        size = os.fstat(self.file.fileno()).st_size
        with progress("Checking the file", size or None) as advance:

            def read() -> Iterator[str]:
                try:
                    while some := list(islice(text, _LINES_A_STEP)):
                        advance(sum(map(len, some)))
                        # Files that were joined have a byte-order mark where each began.
                        yield from (line.lstrip("\ufeff") for line in some)
                except UnicodeError:
                    raise Problem(f"the file is not {encoding} text: name its encoding with --encoding") from None

            yield read()


@dataclass(frozen=True)
class Columns:
    headings: Mapping[str, tuple[str, ...]]
    """What each column may be called, with the best name first."""
    required: tuple[str, ...]

    def renamed(self, headings: Mapping[str, str]) -> "Columns":
        if unknown := sorted(headings.keys() - self.headings.keys()):
            raise Problem(f"--column takes {', '.join(self.headings)}, and not {unknown[0]}")
        chosen = {name: (simplify(heading),) for name, heading in headings.items()}
        others = {
            name: tuple(it for it in some if (it,) not in chosen.values()) for name, some in self.headings.items()
        }
        return Columns(others | chosen, tuple(dict.fromkeys([*self.required, *headings])))

    def find(self, header: Iterable[str]) -> dict[str, list[int]]:
        simple = [simplify(heading) for heading in header]
        best = {name: next((it for it in some if it in simple), None) for name, some in self.headings.items()}
        return {
            name: [at for at, it in enumerate(simple) if it == heading] for name, heading in best.items() if heading
        }

    def missing(self, found: Iterable[str]) -> list[str]:
        return [name for name in self.required if name not in found]


class NoHeader(Problem):
    """None of the file's first lines names the required columns."""


@dataclass(frozen=True)
class Table:
    rows: Iterator[tuple[int, Row]]
    """Each with the line on which it starts. A column that the file lacks is not in the row."""
    unquote: Callable[[str], bytes | None]
    is_exact: bool = True
    """False if spaces or backslashes in a cell could be the format's own."""
    separator: str = ""
    above: Sequence[tuple[int, Row]] = ()
    """The lines above the header that are as full as it is, and so may be rows and not a title."""

    def text(self, row: Row, name: str, most_bytes: int) -> bytes | None:
        """No error quotes the cell, because it may be a code."""
        if not (cell := row.get(name)):
            return None
        try:
            value = cell.encode() if cells.is_ordinary(cell) else self._read_unusual(cell)
        except ValueError as error:
            raise ValueError(f"the {name} {error}") from None
        if value and len(value) > most_bytes:
            raise ValueError(f"the {name} has {len(value):,} bytes, and may have {most_bytes:,}")
        return value

    def _read_unusual(self, cell: str) -> bytes | None:
        if self.is_exact:
            return self.unquote(cell)
        if cell.isspace():
            return None
        if cells.has_stray_spaces(cell):
            raise ValueError("starts or ends with a space: remove it, or put ' in front to keep it")
        if self.separator == "\t" and cell not in cells.NULLS and re.search(r"\\[\\ntr0]", cell):
            raise ValueError("has a backslash, which may be an escape of mysql or COPY: use CSV or JSON lines")
        return self.unquote(cell)


def read_head(lines: Iterator[str]) -> list[str]:
    return list(islice(lines, _MOST_TITLE_LINES))


def read_table(head: list[str], rest: Iterator[str], columns: Columns) -> Table:
    """Takes nothing from `rest` if it raises `NoHeader`."""
    if "".join(head).lstrip().startswith("{") and _is_json("".join(head).lstrip().splitlines()[0]):
        return Table(_json_rows(chain(head, rest), columns), cells.from_json)
    if re.match(r"\s*\[\s*[{\"]", "".join(head)):
        raise Problem("the file is a JSON array: write one object on each line, as `jq -c '.[]'` does")
    headers = [(at, it, _split(line, it)) for at, line in enumerate(head) for it in _SEPARATORS]
    fitting = [it for it in headers if not columns.missing(columns.find(it[2]))]
    for at, separator, header in sorted(fitting, key=lambda it: (it[0], -len(it[2]))):
        # A title such as "Codes" fits too. Below a plain "code", though, only a wider line is the header.
        least = 2 if len(header) == 1 and simplify(header[0]) in columns.headings else 1
        following = (below for below, _, other in fitting if below > at and len(other) >= least)
        if all("".join(head[at + 1 : below]).strip(_BLANK) for below in following):
            return _read_below(head, rest, at, separator, _places(columns.find(header), at + 1))
    if not "".join(head).strip():
        raise NoHeader("the file is empty")
    missing = min((columns.missing(columns.find(header)) for _, _, header in headers), key=len)
    raise NoHeader(
        f"the file has no header with the column{'s' * (len(missing) > 1)} {', '.join(missing)}: "
        f"it must be CSV or JSON lines, and --column {missing[0]}=HEADING names another heading"
    )


def _read_below(head: list[str], rest: Iterator[str], at: int, separator: str, places: dict[str, int]) -> Table:
    """`head[at]` is the header."""
    header, lines = _split(head[at], separator), chain(head[at + 1 :], rest)
    if (separator == "|" or len(header) == 1) and _is_ruler("".join(head[at + 1 : at + 2])):
        separator, rows = "|", _ruled_rows(lines, at + 1, header)
    else:
        is_padded = any(heading != heading.strip() for heading in _split(head[at], separator, skip_spaces=False))
        rows = _csv_rows(lines, at + 1, len(header), separator, is_padded)
    titles = enumerate((_split(line, separator) for line in head[:at]), 1)
    above = (it for it in titles if list(map(bool, it[1])) == list(map(bool, header)))
    return Table(_named(rows, places, header), cells.from_csv, False, separator, list(_named(above, places)))


def read_lines(lines: Iterable[str], name: str) -> Table:
    """Reads a file that has no header and one value on each line."""
    return Table(_named(_csv_rows(lines, 0, 1, ",", is_padded=True), {name: 0}), cells.from_csv, separator=",")


def simplify(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _split(line: str, separator: str, skip_spaces: bool = True) -> list[str]:
    return next(csv.reader([line.rstrip("\r\n")], delimiter=separator, skipinitialspace=skip_spaces), [])


def _is_json(line: str) -> bool:
    """A title may also start with a brace, as a key with a hash tag does."""
    return bool(re.match(r'\{\s*"', line))


def _places(found: dict[str, list[int]], line: int) -> dict[str, int]:
    for name, places in found.items():
        if len(places) > 1:
            raise at_line(line, f"columns {places[0] + 1} and {places[1] + 1} are both the {name}: remove one")
    return {name: places[0] for name, places in found.items()}


def _named(rows: _Cells, places: dict[str, int], header: Sequence[str] = ()) -> Iterator[tuple[int, Row]]:
    """Leaves out empty rows, and the header where joined files repeat it."""
    headings = [cell.strip().casefold() for cell in header]
    known = set(headings)
    for line, row in rows:
        if row and row[0].strip().casefold() in known:
            folded = [cell.strip().casefold() for cell in row[: len(headings)]]
            if folded == headings:
                continue
            if set(folded) == known:
                raise at_line(line, "it is the header in another order: give each file by itself")
        if "".join(row).strip():
            yield line, {name: row[at] for name, at in places.items()}


def _ruled_rows(lines: Iterable[str], above: int, header: list[str]) -> _Cells:
    """psql and mysql quote nothing in a table, so a quote is data, and only the count of bars shows one in a cell."""
    edges = [at for at in (0, -1) if not header[at]]
    for line, text in enumerate(lines, above + 1):
        if text.strip() and not _is_decoration(text.strip()):
            row = [cell.strip() for cell in text.split("|")]
            if len(row) != len(header) or any(row[at] for at in edges):
                raise at_line(line, "it does not fit the table, as when a cell has | or a line break: use CSV")
            yield line, row


def _csv_rows(lines: Iterable[str], above: int, width: int, separator: str, is_padded: bool) -> _Cells:
    last_line = ""

    def remember(line: str) -> str:
        nonlocal last_line
        last_line = line
        return line

    reader = csv.reader(map(remember, lines), delimiter=separator, skipinitialspace=is_padded, strict=True)
    following = above + 1
    try:
        for row in reader:
            line, following = following, above + reader.line_num + 1
            # psql -A and mysql --batch quote nothing, so two quotes in their data can enclose whole rows.
            if following > line + 1 and separator in "\t|" and any(it.count(separator) >= width - 1 for it in row):
                raise at_line(line, "a quote in this row may be data, and hide the rows below: use CSV with commas")
            if len(row) != width or width == 1:
                if _is_decoration("".join(row).strip()):
                    continue
                if "".join(row[width:]).strip():
                    cure = f"put quotes around a cell with {separator!r}"
                    if not above:
                        cure = "put a header above the columns, or name its heading with --column"
                    raise at_line(line, f"it has {len(row)} cells, and not {width}: {cure}")
                if "".join(row).strip() and len(row) < width and not last_line.endswith(("\n", "\r")):
                    raise at_line(line, "the file ends in the middle of this row")
                row += [""] * (width - len(row))
            yield line, [cell.strip() for cell in row] if is_padded else row
    except csv.Error:
        raise at_line(following, "a quote in this row is not closed, or text follows it") from None


def _json_rows(lines: Iterable[str], columns: Columns) -> Iterator[tuple[int, Row]]:
    headings: list[str] = []
    places: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        fields = None
        with suppress(ValueError, RecursionError):
            fields = json.loads(line.encode())
        if not isinstance(fields, dict):
            raise at_line(number, "it is not one JSON object in UTF-8")
        if list(fields) != headings or not places:
            headings = list(fields)
            places = _places(columns.find(headings), number)
            if missing := columns.missing(places):
                raise at_line(number, f"it has no {missing[0]}: --column {missing[0]}=NAME names another field")
        yield number, {name: _json_cell(fields[headings[at]], name, number) for name, at in places.items()}


def _json_cell(value: object, name: str, line: int) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, float) and name in ("order", "buyer", "code"):
        raise at_line(line, f"the {name} is a number that may have been rounded: write it as a string")
    return "" if value is None else json.dumps(value, ensure_ascii=False)
