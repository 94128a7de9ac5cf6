"""One server, and its raw replies."""

from collections.abc import Callable, Sequence
from typing import Any

import hiredis  # type: ignore[import-not-found, unused-ignore]
import redis

from .._results import as_map, decode
from .problems import Problem, explain
from .terminal import shell_word

Command = Sequence[str | bytes | int]

# redis-py's own packing would take a third of an import's time.
_pack: Callable[..., bytes] = hiredis.pack_command


def as_text_map(reply: list[bytes]) -> dict[str, str]:
    return {name: decode(value) for name, value in as_map(reply).items()}


def parts(value: str) -> dict[str, str]:
    """Reads a field of INFO such as `ip=10.0.0.2,port=6379`."""
    return dict(part.partition("=")[::2] for part in value.split(","))


class NodeProblem(Problem):
    """A server cannot be reached, or refuses a command."""


class Node:
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        self.pool = redis.ConnectionPool(**options)
        self.name: str = options.get("path") or f"{options['host']}:{options['port']}"

    def problem(self, error: Exception) -> NodeProblem:
        text = f"{self.name} {explain(error)}"
        # A server that lacks AUTH repeats its arguments.
        password = self.options.get("password")
        return NodeProblem(text.replace(f"'{password}'", "'***'") if password else text)

    def pipeline(self, commands: Sequence[Command]) -> list[Any]:
        """Gives each command's reply. An error reply is a `redis.ResponseError` in the list."""
        try:
            connection: Any = self.pool.get_connection()
            try:
                connection.send_packed_command([b"".join(map(_pack, map(tuple, commands)))])
                return [_read(connection) for _ in commands]
            finally:
                self.pool.release(connection)
        except redis.RedisError as error:
            raise self.problem(error) from error

    def checked(self, reply: Any) -> Any:
        if isinstance(reply, redis.ResponseError):
            raise self.problem(reply) from reply
        return reply

    def call(self, *command: str | bytes | int) -> Any:
        return self.checked(self.pipeline([command])[0])

    def info(self, *sections: str) -> dict[str, str]:
        """Reads INFO. Each module's line is named after it, as in `module:seckill`."""
        fields = {}
        for line in decode(self.call("INFO", *sections)).splitlines():
            name, colon, value = line.partition(":")
            if colon:
                fields[f"module:{parts(value)['name']}" if name == "module" else name] = value
        return fields

    def redis_cli(self, *words: str) -> str:
        """The shell command that sends `words` to this server, without its credentials."""
        options = self.options
        address = ["-s", options["path"]] if "path" in options else ["-h", options["host"], "-p", str(options["port"])]
        tls = ["--tls"] if options.get("connection_class") is redis.SSLConnection else []
        database = ["-n", str(options["db"])] if options.get("db") else []
        return " ".join(map(shell_word, ["redis-cli", *address, *tls, *database, *words]))


def _read(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        return error
