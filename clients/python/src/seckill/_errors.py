"""What the library raises. A refusal, such as sold out, is a result and not an error."""


class SeckillError(Exception):
    """The base of the library's errors."""


class ServerError(SeckillError):
    """The server rejected the command, and nothing changed."""

    @property
    def code(self) -> str:
        """The first word of the server's error, such as `ERR`, `WRONGTYPE` or `OOM`."""
        return str(self).partition(" ")[0]


class LostWritesError(ServerError):
    """The server may have lost writes, and refuses this one. The message says how to go on. Nothing changed."""


class UnavailableError(SeckillError):
    """No server took the command before its deadline, or the library is closed. Nothing changed."""


class UnknownOutcomeError(SeckillError):
    """The write may have been made. Repeat it with the same id to find out."""

    def __init__(self, id: str, reason: str) -> None:
        super().__init__(id, reason)
        self.id = id
        """The order id. A write that has none gives its own id, version, token or key."""

    def __str__(self) -> str:
        return f"the outcome of {self.id!r} is unknown: {self.args[1]}"


class LockBusyError(SeckillError):
    """The lock was not granted within `wait`."""


class LockLostError(SeckillError):
    """The lock was lost, or could not be shown to be held before its lease ended."""
