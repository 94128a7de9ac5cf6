"""Merges concurrent purchases of one sale into SECKILL.BATCH.

Each sale has one batch in flight. Purchases gather behind it, so a lone caller waits for nobody, and batches grow
with the load.
"""

import asyncio
import re
from time import monotonic
from typing import Any

from ._arguments import Argument
from ._delivery import Delivery, Failure
from ._link import Link
from ._transport import Attempt

_LARGEST_BATCH = 1024
_CULPRIT = re.compile(r"(\S+) purchase (\d+): (.*)", re.DOTALL)

Lane = tuple[bytes, tuple[Argument, ...]]
"""A sale's key, and the options that a whole batch shares."""


class _Purchase(Delivery):
    __slots__ = ("arguments", "attempt", "reply")

    def __init__(self, arguments: tuple[Argument, ...], order: str, until: float, reply: asyncio.Future[Any]) -> None:
        super().__init__(order, until)
        self.arguments = arguments
        self.reply = reply
        self.attempt: Attempt | None = None

    def give_up(self) -> None:
        if not self.reply.done():
            if self.attempt and self.attempt.abandon():
                self.may_have_run = True
            self.reply.set_exception(self.error())


class Merger:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._waiting: dict[Lane, list[_Purchase]] = {}

    async def buy(self, lane: Lane, arguments: tuple[Argument, ...], order: str) -> Any:
        self._link.check_open()
        loop = asyncio.get_running_loop()
        purchase = _Purchase(arguments, order, monotonic() + self._link.deadline, loop.create_future())
        timer = loop.call_later(self._link.deadline, purchase.give_up)
        self._queue(lane).append(purchase)
        try:
            return await purchase.reply
        finally:
            timer.cancel()

    def _queue(self, lane: Lane) -> list[_Purchase]:
        queue = self._waiting.get(lane)
        if queue is None:
            queue = self._waiting[lane] = []
            self._link.spawn(self._drain(lane, queue))
        return queue

    async def _drain(self, lane: Lane, queue: list[_Purchase]) -> None:
        try:
            while queue:
                batch = [purchase for purchase in queue[:_LARGEST_BATCH] if not purchase.reply.done()]
                del queue[:_LARGEST_BATCH]
                if batch:
                    await self._send(lane, batch)
                await asyncio.sleep(0)  # Those just answered may buy again, and join the next batch.
        finally:
            del self._waiting[lane]

    async def _send(self, lane: Lane, batch: list[_Purchase]) -> None:
        key, options = lane
        command: list[Argument] = ["SECKILL.BATCH", key, *options, "PURCHASES", len(batch)]
        attempt = Attempt(key, command)
        for purchase in batch:
            command += purchase.arguments
            purchase.attempt = attempt
        try:
            replies = await self._link.send(attempt, max(purchase.until for purchase in batch))
        except Failure as failure:
            self._recover(lane, batch, failure)
            return
        for purchase, reply in zip(batch, replies, strict=True):
            if not purchase.reply.done():
                purchase.reply.set_result(reply)

    def _recover(self, lane: Lane, batch: list[_Purchase], failure: Failure) -> None:
        for purchase in batch:
            purchase.attempt = None
        culprit = _CULPRIT.fullmatch(str(failure))
        if culprit and not failure.may_have_run:
            failure.args = (f"{culprit[1]} {culprit[3]}",)
            blameless, batch = batch, [batch.pop(int(culprit[2]) - 1)]
            self._queue(lane)[:0] = blameless
        for purchase in batch:
            purchase.record(failure)
            if not failure.is_transient:
                purchase.give_up()
        if failure.is_transient:
            pause = batch[0].pause()
            self._link.spawn(self._resend(lane, [each for each in batch if each.has_time_after(pause)], pause))

    async def _resend(self, lane: Lane, batch: list[_Purchase], pause: float) -> None:
        await asyncio.sleep(pause)
        self._queue(lane)[:0] = batch
