"""The way from a call to its server and back.

A call makes a `Request` and gives it to the `Link`, which asks `Routes` for the key's server and puts the request in
that server's lane. The lane's sender takes all that have gathered, and sends them as one pipeline on one of the
library's `Connections`. A pipeline of writes ends in SECKILL.SYNC. Each caller then gets its reply or a `Failure`, and
joins a lane again if the failure passes.
"""

from .connections import Session
from .failure import Failure, backoff
from .link import Link
from .request import Request

__all__ = ["Failure", "Link", "Request", "Session", "backoff"]
