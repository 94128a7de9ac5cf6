"""Which errors pass, and after which of them a write may have been made."""

import random

from redis import exceptions

_MAY_HAVE_RUN = {"UNBLOCKED", "UNREPLICATED"}
_TRANSIENT = _MAY_HAVE_RUN | {
    "ASK", "BUSY", "CLUSTERDOWN", "LOADING", "MASTERDOWN", "MISCONF", "MOVED", "NOREPLICAS", "READONLY", "TRYAGAIN",
}  # fmt: skip
_CODES = _TRANSIENT | {"BUSYGROUP", "CROSSSLOT", "DENIED", "LOSTWRITES", "NOGROUP", "NOPROTO", "WRONGTYPE"}
# redis-py takes the first word off ERR, and off the errors that have a class. Subclasses come first.
_CODE_OF_CLASS = {
    exceptions.MovedError: "MOVED",
    exceptions.AskError: "ASK",
    exceptions.TryAgainError: "TRYAGAIN",
    exceptions.MasterDownError: "MASTERDOWN",
    exceptions.ClusterDownError: "CLUSTERDOWN",
    exceptions.ClusterCrossSlotError: "CROSSSLOT",
    exceptions.BusyLoadingError: "LOADING",
    exceptions.ReadOnlyError: "READONLY",
    exceptions.OutOfMemoryError: "OOM",
    exceptions.NoPermissionError: "NOPERM",
    exceptions.AuthenticationError: "NOAUTH",
}
NO_REPLY = "no reply in time"


class Failure(Exception):
    """Why one attempt brought no reply. `code` is the server's first word, or empty if the connection failed."""

    def __init__(self, cause: BaseException, *, sent: bool) -> None:
        message = str(cause) or NO_REPLY
        word = message.partition(" ")[0]
        is_full = "max number of clients" in message
        self.code = next((code for kind, code in _CODE_OF_CLASS.items() if isinstance(cause, kind)), "")
        if not self.code and (is_full or isinstance(cause, exceptions.ResponseError)):
            self.code = word if word in _CODES else "ERR"
        super().__init__(f"{self.code} {message}" if self.code not in ("", word) else message)
        self.__cause__ = cause
        self.is_transient = is_full or not self.code or self.code in _TRANSIENT
        self.may_have_run = sent and (not self.code or self.code in _MAY_HAVE_RUN)


def backoff(failures: int) -> float:
    """Doubles from 4 to 256 ms, less up to a half at random, so that a crowd spreads out."""
    return 0.004 * 2.0 ** min(failures, 6) * random.uniform(0.5, 1)
