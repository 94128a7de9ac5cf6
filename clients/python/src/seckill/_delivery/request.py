"""One call's command, and what has happened to it over all its attempts."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from .._arguments import Argument
from .._errors import LostWritesError, SeckillError, ServerError, UnavailableError, UnknownOutcomeError
from .._runtime import Bell
from .failure import NO_REPLY, Failure
from .routes import Server

Command = Sequence[Argument]


class Request:
    """A write has an `id`, by which its caller can repeat it. Any other command has none."""

    # A purchase that can share a BATCH has the batch's options here, and its own four arguments as its command.
    batch: tuple[Argument, ...] | None = None
    # Makes the command afresh for each attempt.
    rebuild: Callable[[], Command] | None = None
    # A write that would take effect again is resent only while it is `unmade`.
    resend: Literal["always", "unmade", "never"] = "always"

    # Only the lane's sender moves a request on from `flying`, and it may do so after the caller has left.
    state: Literal["new", "queued", "flying", "answered", "failed", "withdrawn"] = "new"
    reply: Any = None
    failure: Failure | None = None
    may_have_run = False
    sent_at = 0.0
    # The server that ASK named for the next attempt.
    asked: Server | None = None

    def __init__(self, key: bytes, command: Command, id: str | None, until: float, bell: Bell) -> None:
        self.key = key
        self.command = command
        self.id = id
        self.until = until
        self.bell = bell

    def stop(self) -> None:
        """Ends the caller's wait, from any thread."""
        self.until = 0
        self.bell.ring()

    def land(self, outcome: object, *, may_have_run: bool = False) -> None:
        if isinstance(outcome, Failure):
            self.failure = outcome
            self.may_have_run |= may_have_run or outcome.may_have_run
            self.state = "failed"
        else:
            self.reply = outcome
            self.state = "answered"

    def can_be_resent(self) -> bool:
        if not self.failure or self.failure.code == "ASK":
            return self.resend == "always" or not self.may_have_run
        if self.resend == "unmade":
            return self.failure.is_transient and not self.may_have_run
        return self.failure.is_transient and self.resend == "always"

    def error(self) -> SeckillError:
        reason = str(self.failure or NO_REPLY)
        error: SeckillError
        if self.may_have_run and self.id is not None:
            error = UnknownOutcomeError(self.id, reason)
        elif self.failure and not self.failure.is_transient:
            error = (LostWritesError if self.failure.code == "LOSTWRITES" else ServerError)(reason)
        else:
            error = UnavailableError(reason)
        error.__cause__ = self.failure and self.failure.__cause__
        return error
