"""The conformance driver for the asyncio API: a task for each request."""

import asyncio
import json
import sys
from time import monotonic
from typing import Any

import protocol
import redis.asyncio
from protocol import Request

from seckill import Event, LockBusyError
from seckill.asyncio import Seckill

libraries: dict[str, tuple[Any, Seckill]] = {}
running: dict[int, tuple[asyncio.Task[object], asyncio.Queue[str]]] = {}


async def perform(request: Request, words: asyncio.Queue[str]) -> object:
    if request["op"] == "connect":
        client = protocol.make_client(redis.asyncio, request)
        libraries[request["client"]] = client, Seckill(client, deadline=request["deadline"] / 1000)
        return None
    client, shop = libraries[request["client"]]
    match request["op"]:
        case "close":
            await shop.close()
            return await client.aclose()
        case "orders":
            return [order async for order in shop.sale(request["key"]).orders(request.get("state"))]
        case "units":
            return [unit async for unit in shop.sale(request["key"]).units()]
        case "lock":
            return await hold(shop, request, words)
        case "read":
            await read(shop, request, words)
            return None
        case "load":
            until = monotonic() + request["ms"] / 1000
            callers = (buy(client, shop, request, caller, until) for caller in range(request["callers"]))
            return sum(await asyncio.gather(*callers))
    return await protocol.call(shop, request)


async def hold(shop: Seckill, request: Request, words: asyncio.Queue[str]) -> bool:
    try:
        async with shop.lock(*request["keys"], **protocol.lock_options(request)) as lease:
            protocol.write(request, note="held", token=lease.token, fence=lease.fence)
            while await words.get() == "reenter":
                async with lease.reenter() as inner:
                    fence = inner.fence
                protocol.write(request, note="reentered", fence=fence)
    except LockBusyError:
        return False
    return True


async def read(shop: Seckill, request: Request, words: asyncio.Queue[str]) -> None:
    async def handle(events: Event | list[Event]) -> None:
        protocol.note_events(request, events)
        if await words.get() == "fail":
            raise RuntimeError("told to fail")

    if "batch" in request:
        await shop.consume_batches(handler=handle, size=request["batch"], **protocol.reader_options(request))
    else:
        await shop.consume(handler=handle, **protocol.reader_options(request))


async def buy(client: Any, shop: Seckill, request: Request, caller: int, until: float) -> int:
    key = request["keys"][caller % len(request["keys"])]
    sale, count = shop.sale(key), 0
    while monotonic() < until:
        name = f"{request['prefix']}-{caller}-{count}"
        if "scripts" in request:
            for sha in request["scripts"]:
                protocol.expect_ok(protocol.script_status(await protocol.run_script(client, sha, key, name)))
        else:
            protocol.expect_ok((await sale.buy(buyer=name, order=name)).status)
            protocol.expect_ok((await sale.confirm(name)).status)
        count += 1
    return count


def start(request: Request) -> None:
    def answer(task: asyncio.Task[object]) -> None:
        del running[request["seq"]]
        try:
            protocol.write_result(request, task.result())
        except (Exception, asyncio.CancelledError) as error:
            protocol.write_error(request, error)

    words: asyncio.Queue[str] = asyncio.Queue()
    task = asyncio.create_task(perform(request, words))
    running[request["seq"]] = task, words
    task.add_done_callback(answer)


async def main() -> None:
    lines = asyncio.StreamReader(limit=2**24)
    await asyncio.get_running_loop().connect_read_pipe(lambda: asyncio.StreamReaderProtocol(lines), sys.stdin)
    async for line in lines:
        request = json.loads(line)
        if "tell" not in request:
            start(request)
        elif request["seq"] in running:
            task, words = running[request["seq"]]
            if request["tell"] == "cancel":
                task.cancel()
            else:
                words.put_nowait(request["tell"])


asyncio.run(main())
