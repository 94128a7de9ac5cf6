"""Real servers on loopback, and the command run against them."""

import io
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import redis

from seckill.cli import main

ROOT = Path(__file__).parents[4]
MODULE = os.environ.get("SECKILL_MODULE", str(ROOT / "target/release/libseckill.so"))
SERVER = os.environ.get("REDIS_SERVER", "redis-server")
COMMAND = str(Path(sys.executable).with_name("seckill"))


def wait_until(condition: Callable[[], object]) -> None:
    until = time.monotonic() + 60
    while True:
        with suppress(redis.ConnectionError, OSError):
            if condition():
                return
        assert time.monotonic() < until, "it did not happen within a minute"
        time.sleep(0.05)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def running(*command: str | Path, **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@dataclass
class Result:
    status: int
    out: str
    err: str

    def problem(self) -> str:
        """The one line of a run that could not do its work."""
        assert self.status == 2, self
        assert re.fullmatch(r"seckill: .*\n", self.err), self
        return self.err

    def ok(self) -> str:
        assert self.status == 0, self
        return self.out


def seckill(url: str, *arguments: str | Path) -> Result:
    """Runs the command in this process, which saves starting Python."""
    buffers = io.BytesIO(), io.BytesIO()
    out, err = (io.TextIOWrapper(buffer, "utf-8", write_through=True) for buffer in buffers)
    argv = ["seckill", "--url", url, *map(str, arguments)]
    with redirect_stdout(out), redirect_stderr(err), patch("sys.argv", argv):
        try:
            main()
        except SystemExit as end:
            return Result(int(end.code or 0), *(buffer.getvalue().decode() for buffer in buffers))
    raise AssertionError("it gave no exit status")


class Server:
    """`{port}` in a setting stands for the server's port. `client` has the options of the tests' own client."""

    def __init__(self, folder: Path, settings: list[str], flags: list[str], client: dict[str, Any]) -> None:
        self.port = free_port()
        self.name = f"127.0.0.1:{self.port}"
        self.url = f"redis://{self.name}"
        self.folder = folder / str(self.port)
        self.folder.mkdir()
        usual = ["bind 127.0.0.1", "port {port}", f"dir {self.folder}", "logfile log"]
        (self.folder / "conf").write_text("\n".join(usual + settings).replace("{port}", str(self.port)) + "\n")
        self._flags = flags
        self._client = redis.ConnectionPool(host="127.0.0.1", port=self.port, protocol=2, **client)
        self.client: Any = redis.Redis(connection_pool=self._client)
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen([SERVER, self.folder / "conf", *self._flags])
        wait_until(lambda: self.process.poll() is not None or self.client.ping())
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self._client.disconnect()

    def call(self, words: str, *more: str | bytes | int) -> Any:
        return self.client.execute_command(*words.split(), *more)

    def sale(self, key: str | bytes) -> dict[str, Any]:
        reply = self.call("SECKILL.INFO", key)
        return dict(zip(map(bytes.decode, reply[::2]), reply[1::2], strict=True))

    def calls(self, command: str) -> int:
        return int(self.client.info("commandstats").get(f"cmdstat_{command}", {}).get("calls", 0))

    def run(self, *arguments: str | Path) -> Result:
        return seckill(self.url, *arguments)

    def wait_for_copy(self) -> None:
        wait_until(lambda: self.client.info("replication").get("master_link_status") == "up")


class Site(ExitStack):
    """Starts servers and writes files in one folder, and stops the servers at the end."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def _start(self, settings: list[str], flags: list[str], client: dict[str, Any]) -> Server:
        server = Server(self.folder, settings, flags, client)
        self.callback(server.kill)
        return server

    def server(self, *settings: str, module: bool = True, **client: Any) -> Server:
        # The longer wait keeps a busy machine from making a replica count as missing.
        loaded = [f"loadmodule {MODULE}", "seckill.wait-timeout 20000"] if module else []
        return self._start(['save ""', "repl-diskless-sync-delay 0", *loaded, *settings], [], client)

    def pair(self, *settings: str, **client: Any) -> tuple[Server, Server]:
        primary = self.server(*settings, **client)
        replica = self.server(*settings, f"replicaof 127.0.0.1 {primary.port}", **client)
        replica.wait_for_copy()
        wait_until(lambda: primary.client.info("replication")["slave0"]["state"] == "online")
        return primary, replica

    def sentinel(self, primary: Server, *settings: str, **client: Any) -> Server:
        sentinel = self._start([f"sentinel monitor shop 127.0.0.1 {primary.port} 1", *settings], ["--sentinel"], client)
        wait_until(lambda: [it for it in sentinel.client.sentinel_slaves("shop") if it["master-link-status"] == "ok"])
        return sentinel

    def cluster(self, *settings: str) -> list[Server]:
        """Three primaries, which have the tags {b}, {c} and {a}, and a replica of the first."""
        buses = [free_port() for _ in range(4)]
        nodes = [self.server("cluster-enabled yes", f"cluster-port {bus}", *settings) for bus in buses]
        for epoch, (node, slots) in enumerate(zip(nodes, ["0 5460", "5461 10922", "10923 16383"], strict=False), 1):
            node.call(f"CLUSTER ADDSLOTSRANGE {slots}")
            node.call("CLUSTER SET-CONFIG-EPOCH", epoch)
        for at, node in enumerate(nodes):
            for other, bus in zip(nodes[:at], buses, strict=False):
                node.call("CLUSTER MEET 127.0.0.1", other.port, bus)
        first = nodes[0].call("CLUSTER MYID")
        wait_until(lambda: first in nodes[3].call("CLUSTER NODES"))
        nodes[3].call("CLUSTER REPLICATE", first)
        nodes[3].wait_for_copy()
        wait_until(lambda: all(b"state:ok" in node.call("CLUSTER INFO") for node in nodes))
        wait_until(lambda: all(b"slave" in node.call("CLUSTER NODES") for node in nodes))
        return nodes

    def file(self, content: str | bytes) -> Path:
        path = self.folder / f"file-{len(list(self.folder.iterdir()))}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path
