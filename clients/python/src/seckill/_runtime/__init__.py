"""How the library waits, so that one body of logic serves asyncio and threads.

The logic is written as coroutines that wait only through a `Runtime`. On `Loop` they suspend as usual. On `Threads`
every wait blocks instead, so a coroutine runs to its end in one step and needs no event loop.
"""

from .base import Bell, Runtime, Timer
from .loop import Loop
from .threads import Threads, run

__all__ = ["Bell", "Loop", "Runtime", "Threads", "Timer", "run"]
