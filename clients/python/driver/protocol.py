"""What both conformance drivers share. clients/conformance/README.md describes the protocol."""

import asyncio
import concurrent.futures
import dataclasses
import json
import sys
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace
from typing import Any

import seckill

Request = dict[str, Any]
_EPOCH = datetime.fromtimestamp(0, UTC)
_MILLISECOND = timedelta(milliseconds=1)
_writing = threading.Lock()


def make_client(module: Any, request: Request) -> Any:
    """Makes the user's client from `redis` or `redis.asyncio`."""
    host, port = "127.0.0.1", request["port"]
    options = {"protocol": request["resp"]}
    if "timeout" in request:
        options["socket_timeout"] = request["timeout"] / 1000
    if request["topology"] == "sentinel":
        return module.Sentinel([(host, port)], **options).master_for("shop")
    if request["topology"] == "cluster":
        return module.RedisCluster(host=host, port=port, **options)
    if "pool" in request:
        pool = module.BlockingConnectionPool(host=host, port=port, max_connections=request["pool"], **options)
        return module.Redis.from_pool(pool)
    return module.Redis(host=host, port=port, **options)


def call(shop: Any, request: Request) -> Any:
    """Makes a plain call. On the asyncio API, its result is still to be awaited."""
    op, order = request["op"], request.get("order")
    if op == "stock":
        return shop.stock(*request["keys"])
    if op == "lockinfo":
        return shop.lock_info(request["key"])
    if "keys" in request:
        target, op = shop.cart(*request["keys"]), op.removeprefix("m")
    else:
        target = shop.sale(request["key"])
    restock = not request.get("norestock")
    match op:
        case "create":
            return target.create(request["stock"], **_settings(request["settings"]))
        case "alter":
            return target.alter(**_settings(request["settings"]))
        case "restock":
            return target.restock(request["delta"], id=request["id"])
        case "setstock":
            return target.set_stock(request["total"], version=request["version"])
        case "buy":
            options = _options(request, "buyer", "order", "hold", "queue", "data")
            if "lock" in request:
                options["lock"] = SimpleNamespace(**request["lock"])
            return target.buy(request.get("quantities", request.get("quantity")), **options)
        case "confirm" | "cancel" | "order":
            return getattr(target, op)(order)
        case "refund":
            return target.refund(order, restock=restock)
        case "extend":
            return target.extend(order, request["ms"] / 1000)
        case "amend":
            return target.amend(order, request.get("deltas", request.get("delta")), id=request["id"], restock=restock)
        case "info":
            return target.info()
        case "buyer":
            return target.buyer(request["buyer"])
    raise ValueError(f"no such op: {op}")


def lock_options(request: Request) -> dict[str, Any]:
    options = _options(request, "ttl", "wait", "keep")
    if "shared" in request:
        options.update(shared=True, permits=request["shared"] or None)
    return options


def reader_options(request: Request) -> dict[str, Any]:
    return _options(request, "stream", "group", "consumer", "idle", "trim", "replicas")


def _options(request: Request, *names: str) -> dict[str, Any]:
    return {name: _native(name, request[name]) for name in names if request.get(name) is not None}


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _native(name, value) if value else None for name, value in settings.items()}


def _native(name: str, value: Any) -> Any:
    if name in {"hold", "retain", "late", "ttl", "wait", "keep", "idle"}:
        return value / 1000
    return _EPOCH + value * _MILLISECOND if name in {"start", "end"} else value


def lua_purchase(client: Any, request: Request, name: str) -> Any:
    """The rival's purchase. Its reply, once awaited on the asyncio API, goes to `lua_status`."""
    command = request["sha"], 1, request["key"], 1, name, name
    if "replicas" not in request:
        return client.evalsha(*command)
    return client.pipeline(transaction=False).evalsha(*command).wait(request["replicas"], 1000).execute()


def lua_status(reply: Any) -> str:
    return lua_status(reply[0]) if isinstance(reply, list) else str(reply.decode())


def expect_ok(status: str) -> None:
    if status != "OK":
        raise RuntimeError(f"a purchase answered {status}")


def note_event(request: Request, event: seckill.Event) -> None:
    write(request, note="event", event=event.type, **{"from": event.previous}, **dataclasses.asdict(event))


def write_error(request: Request, error: BaseException) -> None:
    kinds = {
        seckill.UnknownOutcomeError: "unknown",
        seckill.LockLostError: "lost",
        asyncio.CancelledError: "cancelled",
        concurrent.futures.CancelledError: "cancelled",
    }
    write(request, error=kinds.get(type(error), "failed"), message=repr(error), id=getattr(error, "id", None))


def write(request: Request, /, **fields: object) -> None:
    line = json.dumps({"seq": request["seq"], **fields}, default=_plain)
    with _writing:
        sys.stdout.write(line + "\n")
        sys.stdout.flush()


def _plain(value: Any) -> object:
    if isinstance(value, datetime):
        value -= _EPOCH
    if isinstance(value, timedelta):
        return value // _MILLISECOND
    return value.decode() if isinstance(value, bytes) else dataclasses.asdict(value)
