"""top, and what a terminal shows."""

import os
import pty
import re
import select
import signal
import subprocess
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import COMMAND, Server, Site, running, wait_until

from seckill.cli.servers import Servers
from seckill.cli.watch import Watcher

ONCE = "top", "--once", "--interval", "0.1"


@contextmanager
def on_terminal(
    server: Server, *arguments: str | Path
) -> Iterator[tuple["subprocess.Popen[bytes]", Callable[[], str]]]:
    """Gives the process, and a function for all that it has shown so far."""
    ours, theirs = pty.openpty()
    shown = bytearray()

    def screen() -> str:
        while select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 65536))
        return re.sub(r"\x1b\[[\d;]*m", "", shown.decode(errors="replace"))

    environment = {"TERM": "xterm", "COLUMNS": "120", "SECKILL_URL": server.url, "PATH": os.defpath}
    # A test run in the background ignores Ctrl-C, and would pass that on.
    command = "env", "--default-signal=INT", COMMAND
    try:
        with running(*command, *arguments, stdout=theirs, stderr=theirs, env=environment) as process:
            yield process, screen
    finally:
        os.close(ours)
        os.close(theirs)


def test_the_table(server: Server) -> None:
    server.call("SECKILL.CREATE phones 20 STREAM events")
    server.call("SECKILL.DECR phones 10 ORDER a")
    server.call("SECKILL.DECR phones 6 ORDER b HOLD 3600000")
    server.call("SECKILL.DECR phones 5 ORDER c QUEUE HOLD 3600000")
    server.call("SECKILL.CREATE", b"[red]\x1b[2J\xff", 1, "PAUSE")
    assert [line.split() for line in server.run(*ONCE).ok().splitlines()[2:]] == [
        ["Sale", "State", "Stock", "Sold", "Held", "Avail", "Sold/s", "Queue", "Unread"],
        ["[red]\\x1b[2J\\xff", "paused", "·" * 20, "0", "0", "1", "0", "0", "-"],
        ["phones", "open", "█" * 10 + "▒" * 6 + "·" * 4, "10", "6", "4", "0", "1", "3"],
    ]
    assert "1 more beyond --max-sales" in server.run(*ONCE, "--max-sales", "1").ok()
    server.call("CONFIG RESETSTAT")
    assert "typo is not a sale" in server.run(*ONCE, "phones", "typo").ok()
    assert server.calls("scan") == 0


def test_the_live_table_shows_a_rate_and_outlasts_a_restart(server: Server) -> None:
    server.call("SECKILL.CREATE phones 1000000")
    with on_terminal(server, "top", "--interval", "0.1") as (process, screen):
        rate = r"phones +open +\S+ +\d+ +0 +[\d,]+ +[1-9]"
        wait_until(lambda: server.call("SECKILL.DECR phones") and re.search(rate, screen()))
        server.kill()
        wait_until(lambda: "cannot be reached" in screen())
        server.start()
        server.call("SECKILL.CREATE tickets 5")
        wait_until(lambda: "tickets" in screen())
        process.send_signal(signal.SIGINT)
        wait_until(lambda: screen() and process.poll() is not None)
        assert (process.returncode, "Traceback" in screen()) == (130, False)


def test_a_terminal_gets_a_progress_bar_and_no_codes(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 0 CODES")
    with on_terminal(server, "add-units", "sale", site.file("SECRET\n")) as (_, screen):
        wait_until(lambda: re.search("Adding.*━.*1 added", screen(), re.DOTALL))
    server.call("SECKILL.DECR sale ORDER o")
    with on_terminal(server, "export", "sale") as (_, screen):
        wait_until(lambda: "Codes are not shown" in screen())
        assert ("o,sold" in screen(), "SECRET" in screen()) == (True, False)


def test_a_refresh_reads_a_few_pages_of_a_large_keyspace_and_finds_a_new_sale_in_time(server: Server) -> None:
    server.call("EVAL", "for i = 1, 50000 do redis.call('SET', i, i) end", 0)
    server.call("SECKILL.CREATE old 1")
    servers, watcher = Servers(server.url, None, None), Watcher(10, clock=iter(range(1000)).__next__)
    assert [sale.key for sale in watcher.refresh(servers.survey())] == [b"old"]
    server.call("SECKILL.CREATE new 1")
    for _ in range(30):
        before = server.calls("scan")
        keys = [sale.key for sale in watcher.refresh(servers.survey())]
        assert server.calls("scan") - before <= 2
        assert b"old" in keys
    assert keys == [b"new", b"old"]
    assert server.calls("keys") == 0
