"""Output that shows users' text as text."""

import re
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from rich.console import Console
from rich.progress import Progress


def encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def printable(text: str) -> str:
    """Writes the bytes of control characters, and bytes that are not UTF-8, as `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(it if it.isprintable() else "".join(f"\\x{byte:02x}" for byte in encode(it)) for it in text)


def label(text: str) -> str:
    """Like `printable`, but two different texts never give the same result."""
    return printable(text.replace("\\", "\\\\"))


def shell_word(text: str) -> str:
    return shlex.quote(text) if text.isprintable() else "$'" + label(text).replace("'", "\\'") + "'"


def without_passwords(text: str) -> str:
    """Hides the secrets of any URL in `text`. One that was typed in the wrong place is echoed by usage errors."""
    return re.sub(r"(password=)\S+", r"\1***", re.sub(r"://.*@", "://***@", text))


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)


def say(line: str = "", style: str | None = None) -> None:
    if style:
        out.print(printable(line), style=style, soft_wrap=True)
    else:  # A diff can have a million lines, which rich would take minutes over.
        print(printable(line))


def note(line: str) -> None:
    err.print(printable(line), soft_wrap=True)


class Advance(Protocol):
    def __call__(self, steps: int, /) -> None: ...


@contextmanager
def progress(description: str, total: int | None, is_shown: bool = True) -> Iterator[Advance]:
    """Shows a bar on standard error, if that is a terminal."""
    if not (is_shown and err.is_terminal):
        yield lambda steps: None
        return
    with Progress(console=err, transient=True, redirect_stdout=out.is_terminal) as bar:
        task = bar.add_task(description, total=total)
        yield lambda steps: bar.advance(task, steps)
