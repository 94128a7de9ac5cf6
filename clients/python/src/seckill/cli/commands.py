"""The command line, and how each kind of failure ends the program."""

import codecs
import functools
import io
import os
import sqlite3
import sys
from collections.abc import Callable
from datetime import tzinfo
from typing import Any, NoReturn
from zoneinfo import ZoneInfo

import click

from .add_units import add_units
from .diff import diff
from .doctor import doctor
from .export import export
from .files.orders import OrderFile
from .files.table import Source
from .files.times import DateOrder, TimeReader, read_offset
from .import_ import import_orders
from .metrics import serve
from .problems import Problem
from .recover import recover
from .sale import Sale
from .servers import Servers
from .terminal import note, without_passwords
from .top import top

Callback = Callable[..., Any]


def run() -> NoReturn:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        outcome = seckill.main(prog_name="seckill", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(f"{error.format_message()} (see --help)")
    except (Problem, OSError) as error:
        _fail(str(error))
    except sqlite3.OperationalError as error:
        _fail(f"cannot keep the file's rows in the temporary folder, which TMPDIR names: {error}")
    except click.Abort:
        sys.exit(130)
    sys.exit(1 if outcome is False else 0)


def _fail(line: str) -> NoReturn:
    note(f"seckill: {without_passwords(line)}")
    sys.exit(2)


@click.group(context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.option(
    "--url",
    envvar="SECKILL_URL",
    show_envvar=True,
    default="redis://localhost",
    help="Any server, Sentinel or cluster node, as redis://user:password@host:port/db, rediss:// or unix://.",
)
@click.option(
    "--service", envvar="SECKILL_SERVICE", show_envvar=True, help="Which primary, if Sentinel watches several."
)
@click.option(
    "--sentinel-password",
    envvar="SECKILL_SENTINEL_PASSWORD",
    show_envvar=True,
    help="The Sentinels' password, if the URL's does not fit them. Any word will do if they have none.",
)
@click.version_option(package_name="seckill")
@click.pass_context
def seckill(context: click.Context, url: str, service: str | None, sentinel_password: str | None) -> None:
    """Checks, watches and repairs the sales of the seckill Redis module.

    The exit status is 1 for a finding, a difference or a refusal, and 2 if the work could not be done.
    """
    context.obj = Servers(url, service, sentinel_password)


def _encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError(f"{name} is not an encoding that Python knows") from None
    return "utf-8-sig" if codecs.lookup(name).name == "utf-8" else name


def _heading(text: str) -> tuple[str, str]:
    name, _, heading = text.partition("=")
    if not heading:
        raise ValueError("write it as in buyer=user_id")
    return name.lower(), heading


def _zone(text: str) -> tzinfo:
    try:
        return read_offset(text) or ZoneInfo(text)
    except (KeyError, OSError, ValueError):
        raise ValueError(f"{text} is neither a zone such as Asia/Shanghai nor an offset such as +08:00") from None


def _with_file(command: Callback) -> Callback:
    """Gives `command` the sale and the file that the arguments name."""

    @click.argument("key", type=os.fsencode)
    @click.argument("file", type=click.File("rb"))
    @click.option("--encoding", type=_encoding, metavar="NAME", help="For a file that is not Unicode, such as cp1252.")
    @click.option(
        "--column", type=_heading, multiple=True, metavar="NAME=HEADING", help="The file's name for a column."
    )
    @click.pass_obj
    @functools.wraps(command)
    def opened(
        servers: Servers, /, key: bytes, file: io.BufferedReader, encoding: str | None, column: Any, **more: Any
    ) -> Any:
        return command(Sale(servers, key), Source(file, encoding, dict(column)), **more)

    return opened


def _with_orders(command: Callback) -> Callback:
    """Gives `command` the sale and the file's checked orders."""

    @_with_file
    @click.option(
        "--timezone", type=_zone, metavar="ZONE", help="Of times that have none, such as UTC or Asia/Shanghai."
    )
    @click.option("--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read a date such as 01/02/30.")
    @functools.wraps(command)
    def checked(sale: Sale, source: Source, timezone: tzinfo | None, date_order: DateOrder | None, **more: Any) -> Any:
        return command(sale, OrderFile(source, TimeReader(timezone, date_order), bool(sale.kind)), **more)

    return checked


_max_sales = click.option("--max-sales", type=click.IntRange(1), default=200, help="The most sales to follow.")


@seckill.command("doctor")
@click.option("--behind", type=click.FloatRange(0), default=60, help="Seconds after which an unread event is late.")
@click.pass_obj
def _doctor(servers: Servers, behind: float) -> bool:
    """Check every server, and say how to fix what is unsafe."""
    return doctor(servers, behind)


@seckill.command("top")
@click.argument("keys", nargs=-1, type=os.fsencode, metavar="[KEY]...")
@click.option("--once", is_flag=True, help="Print the table and end.")
@click.option("--interval", type=click.FloatRange(0.1, 3600), default=1, help="Seconds between readings.")
@_max_sales
@click.pass_obj
def _top(servers: Servers, keys: tuple[bytes, ...], once: bool, interval: float, max_sales: int) -> None:
    """Show a live table of the sales, or of those named."""
    top(servers, keys, max_sales, interval, once)


@seckill.command("export")
@click.argument("key", type=os.fsencode)
@click.option("--json", "as_json", is_flag=True, help="Write JSON lines.")
@click.pass_obj
def _export(servers: Servers, key: bytes, as_json: bool) -> None:
    """Write a sale's orders to standard output as CSV."""
    export(Sale(servers, key), as_json)


@seckill.command("diff")
@_with_orders
def _diff(sale: Sale, file: OrderFile) -> bool:
    """List the orders that differ between a sale and a file.

    FILE is CSV or JSON lines with the columns order, state and quantity, or - for standard input.
    """
    return diff(sale, file)


@seckill.command("import")
@_with_orders
@click.option("--dry-run", is_flag=True, help="Say what would change, and send nothing.")
def _import(sale: Sale, file: OrderFile, dry_run: bool) -> bool:
    """Make a sale's orders what a file says they are.

    FILE is as for diff, and all of it is checked first. It is safe to run this twice.
    """
    return import_orders(sale, file, dry_run)


@seckill.command("add-units")
@_with_file
def _add_units(sale: Sale, source: Source) -> None:
    """Add codes or seats to a sale.

    FILE has a code on each line, or the columns row and name for seats. It is safe to run this twice.
    """
    add_units(sale, source)


@seckill.command("recover")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.pass_obj
def _recover(servers: Servers, yes: bool) -> bool:
    """Show why servers have stopped, and let them sell again."""
    return recover(servers, yes)


@seckill.command("metrics")
@click.option("--host", default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=9736, help="The port to listen on.")
@_max_sales
@click.pass_obj
def _metrics(servers: Servers, host: str, port: int, max_sales: int) -> None:
    """Serve Prometheus metrics for every server and sale."""
    serve(servers, host, port, max_sales)
