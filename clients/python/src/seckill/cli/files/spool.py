"""Where a file's rows wait between being checked and being sent."""

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def open_spool(schema: str) -> sqlite3.Connection:
    """SQLite keeps a database without a name in an unlinked temporary file, and only a small cache in memory."""
    spool = sqlite3.connect("")
    spool.executescript(f"PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000; {schema}")
    return spool


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
