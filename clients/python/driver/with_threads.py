"""The conformance driver for the blocking API: a thread for each request."""

import json
import sys
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from queue import SimpleQueue
from threading import Event, Thread
from time import monotonic
from typing import Any

import protocol
import redis
from protocol import Request

import seckill
from seckill import LockBusyError, Seckill

libraries: dict[str, tuple[Any, Seckill]] = {}
running: dict[int, tuple[Event, SimpleQueue[str]]] = {}


def perform(request: Request, cancel: Event, words: SimpleQueue[str]) -> object:
    if request["op"] == "connect":
        client = protocol.make_client(redis, request)
        libraries[request["client"]] = client, Seckill(client, deadline=request["deadline"] / 1000)
        return None
    client, shop = libraries[request["client"]]
    match request["op"]:
        case "close":
            shop.close()
            return client.close()
        case "orders":
            return list(shop.sale(request["key"]).orders(request.get("state")))
        case "units":
            return list(shop.sale(request["key"]).units())
        case "lock":
            return hold(shop, request, cancel, words)
        case "read":
            options = {"handler": partial(handle, request, words), "cancel": cancel, **protocol.reader_options(request)}
            if "batch" in request:
                shop.consume_batches(size=request["batch"], **options)
            else:
                shop.consume(**options)
            return None
        case "load":
            caller = partial(buy, client, shop, request, monotonic() + request["ms"] / 1000)
            with ThreadPoolExecutor(request["callers"]) as threads:
                return sum(threads.map(caller, range(request["callers"])))
    return protocol.call(shop, request)


def hold(shop: Seckill, request: Request, cancel: Event, words: SimpleQueue[str]) -> bool:
    options = protocol.lock_options(request)
    try:
        with shop.lock(*request["keys"], **options, cancel=cancel, on_lost=lambda: words.put("lost")) as lease:
            protocol.write(request, note="held", token=lease.token, fence=lease.fence)
            while (word := words.get()) == "reenter":
                with lease.reenter() as inner:
                    fence = inner.fence
                protocol.write(request, note="reentered", fence=fence)
            if word == "cancel":
                raise CancelledError
    except LockBusyError:
        return False
    return True


def handle(request: Request, words: SimpleQueue[str], events: seckill.Event | list[seckill.Event]) -> None:
    protocol.note_events(request, events)
    if words.get() != "done":
        raise RuntimeError("told to fail")


def buy(client: Any, shop: Seckill, request: Request, until: float, caller: int) -> int:
    key = request["keys"][caller % len(request["keys"])]
    sale, count = shop.sale(key), 0
    while monotonic() < until:
        name = f"{request['prefix']}-{caller}-{count}"
        if "scripts" in request:
            for sha in request["scripts"]:
                protocol.expect_ok(protocol.script_status(protocol.run_script(client, sha, key, name)))
        else:
            protocol.expect_ok(sale.buy(buyer=name, order=name).status)
            protocol.expect_ok(sale.confirm(name).status)
        count += 1
    return count


def answer(request: Request) -> None:
    try:
        protocol.write_result(request, perform(request, *running[request["seq"]]))
    except Exception as error:
        protocol.write_error(request, error)
    finally:
        del running[request["seq"]]


def main() -> None:
    for line in sys.stdin:
        request = json.loads(line)
        if "tell" not in request:
            running[request["seq"]] = Event(), SimpleQueue()
            Thread(target=answer, args=[request], daemon=True).start()
        elif listener := running.get(request["seq"]):
            cancel, words = listener
            if request["tell"] == "cancel":
                cancel.set()
            words.put(request["tell"])


main()
