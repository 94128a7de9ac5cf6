"""How a value is written in a cell, so that it comes back unchanged and does no harm where it is opened."""

import re

from ..._results import decode
from ..terminal import encode

NULLS = "\\N", "NULL"
_MOST_UNITS = 2**53 - 1

# PostgreSQL writes bytea this way.
_HEX = r"\\x(?:[0-9a-fA-F]{2})+\Z"
_ROUNDED = r"\d(?:(?:[.,]\d+)?[Ee]\+|\.\d+[Ee])\d+\Z"
# Most cells, which every format writes as they are.
is_ordinary = re.compile(rf"(?!NULL\Z|{_ROUNDED})\w[\w.:@-]*").fullmatch
_is_hex = re.compile(_HEX).match
_is_rounded = re.compile(_ROUNDED).match
_is_misread = re.compile(rf"'*(?:[=+\-@\s]|{_HEX}|{_ROUNDED}|(?:\\N|NULL)\Z|.*\s\Z)", re.DOTALL).match
_is_unsafe = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ufeff\udc80-\udcff]").search
_is_not_utf8 = re.compile("[\ud800-\udfff]").search
_quoted_formula = re.compile(r'="([^"]*)"').fullmatch
_whole_number = re.compile(r"([0-9]{1,16})(?:[.,]0{1,2}|\.0{4,})?").fullmatch


def to_csv(raw: bytes | None) -> str:
    """Bytes and control characters become hex. An apostrophe marks what would be taken for something else."""
    if not raw:
        return ""
    text = decode(raw)
    if is_ordinary(text):
        return text
    if _is_unsafe(text):
        return f"\\x{raw.hex()}"
    return f"'{text}" if _is_misread(text) else text


def from_csv(cell: str) -> bytes | None:
    if not cell or cell in NULLS:
        return None
    if _is_not_utf8(cell):
        raise ValueError("is not UTF-8: name the file's encoding with --encoding")
    if cell[0] == "'" and _is_misread(cell[1:]):
        return cell[1:].encode()
    if _is_rounded(cell):
        raise ValueError("looks like a number that a spreadsheet has rounded: format the column as text")
    if formula := _quoted_formula(cell):
        return formula[1].encode() or None
    return from_json(cell)


def to_json(raw: bytes | None) -> str | None:
    if raw is None:
        return None
    text = decode(raw)
    return f"\\x{raw.hex()}" if _is_not_utf8(text) or _is_hex(text) else text


def from_json(text: str) -> bytes | None:
    return bytes.fromhex(text[2:]) if _is_hex(text) else encode(text) or None


def has_stray_spaces(cell: str) -> bool:
    return cell != cell.strip() and not cell.startswith("'")


def to_quantity(cell: str) -> int:
    """1,000 and 1.000 are refused, because each is one in some countries and a thousand in others."""
    if len(cell) == 1 and "0" <= cell <= "9":
        return int(cell)
    if not (match := _whole_number(cell.strip())) or int(match[1]) > _MOST_UNITS:
        raise ValueError(f"{cell!r} is not a whole number in plain digits, from 0 to {_MOST_UNITS}")
    return int(match[1])
