"""What the logic needs from asyncio or from threads."""

from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class Bell(Protocol):
    """Wakes one waiter. A ring that comes early is kept for the next wait."""

    def ring(self) -> None: ...

    async def wait(self, seconds: float) -> None: ...


class Timer(Protocol):
    def cancel(self) -> None: ...


class Runtime(Protocol):
    def bell(self) -> Bell: ...

    def spawn(self, work: Coroutine[Any, Any, object]) -> None:
        """Starts work that outlives its caller."""

    def call_later(self, seconds: float, action: Callable[[], object]) -> Timer:
        """`action` must not wait."""

    async def sleep(self, seconds: float) -> None:
        """With 0, it lets the tasks that are ready run first."""

    async def to_end(self, work: Coroutine[Any, Any, T]) -> T:
        """Lets `work` finish before a cancellation is raised."""

    async def result(self, call: Any) -> Any:
        """Gives the result of a call of redis-py, which its asyncio classes leave to be awaited."""

    def time_limit(self, seconds: float | None) -> AbstractAsyncContextManager[object]:
        """Bounds calls of redis-py, together with `connection_options`."""

    def connection_options(self, seconds: float | None) -> dict[str, object]:
        """The settings of a connection that has this time limit and never resends."""

    async def disconnect(self, connection: Any) -> None:
        """Closes a connection without waiting for its server."""
