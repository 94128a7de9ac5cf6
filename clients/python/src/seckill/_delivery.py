"""The rules of resending: which failures pass, how long to pause, and what the caller hears in the end."""

import random
from time import monotonic

from redis.exceptions import AuthenticationError, AuthorizationError, ClusterError, MaxConnectionsError

from ._errors import SeckillError, ServerError, UnavailableError, UnknownOutcomeError

_MAY_HAVE_RUN = {"UNBLOCKED", "UNREPLICATED"}
_TRANSIENT = _MAY_HAVE_RUN | {"BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "NOREPLICAS", "READONLY", "TRYAGAIN"}
# An attempt that starts closer than this to the deadline would only turn a clear failure into an unknown outcome.
_LAST_MOMENT = 0.05


class Failure(Exception):
    """Why one attempt brought no reply."""

    def __init__(self, cause: Exception, sent: bool) -> None:
        code: str | None = getattr(cause, "status_code", None)
        message = str(cause) or "no reply in time"
        # redis-py takes the code off the errors that it knows.
        super().__init__(f"{code} {message}" if code and not message.startswith(code) else message)
        self.__cause__ = cause
        if code:
            self.is_transient = code in _TRANSIENT or "max number of clients" in message
            self.may_have_run = code in _MAY_HAVE_RUN
        else:
            self.is_transient = not isinstance(cause, AuthenticationError | AuthorizationError)
            self.may_have_run = sent and not isinstance(cause, ClusterError | MaxConnectionsError)


class Delivery:
    """What has happened to a command over all its attempts. A write has an `id`, and a read has none."""

    __slots__ = ("failure", "id", "may_have_run", "tries", "until")

    def __init__(self, id: str | None, until: float) -> None:
        self.id = id
        self.until = until
        self.tries = 0
        self.may_have_run = False
        self.failure: Failure | None = None

    def record(self, failure: Failure) -> None:
        self.tries += 1
        self.may_have_run |= failure.may_have_run
        self.failure = failure

    def pause(self) -> float:
        return min(0.005 * 2.0 ** min(self.tries, 6), 0.25) * random.uniform(0.5, 1)

    def has_time_after(self, pause: float) -> bool:
        return monotonic() + pause + _LAST_MOMENT < self.until

    def error(self) -> SeckillError:
        reason = str(self.failure or "no reply in time")
        error: SeckillError
        if self.may_have_run and self.id is not None:
            error = UnknownOutcomeError(self.id, reason)
        elif self.failure and not self.failure.is_transient:
            error = ServerError(reason)
        else:
            error = UnavailableError(reason)
        error.__cause__ = self.failure and self.failure.__cause__
        return error
