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
    if "database" in request:
        options["db"] = request["database"]
    if request["topology"] == "sentinel":
        return module.Sentinel([(host, each) for each in request.get("sentinels", [port])], **options).master_for(
            "shop"
        )
    if request["topology"] == "cluster":
        if request.get("readonly"):
            options["read_from_replicas"] = True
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
    if op == "unlock":
        return shop.unlock(*request["keys"], token=request["token"])
    if op == "renew":
        return shop.renew(*request["keys"], **_options(request, "token", "ttl"))
    if op == "recover":
        return shop.recover(request["key"])
    if "keys" in request:
        target, op = shop.cart(*request["keys"]), op.removeprefix("m")
    else:
        target = (shop.counter if op == "take" else shop.sale)(request["key"])
    if "within" in request:
        target = target.within(request["within"] / 1000)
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
            options = _options(request, "buyer", "order", "hold", "queue", "data", "pick", "together")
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
            delta = request.get("deltas", request.get("delta"))
            return target.amend(order, delta, restock=restock, **_options(request, "id", "drop", "pick"))
        case "take":
            return target.take(request["quantity"])
        case "addunits":
            return target.add_units(request["names"], id=request["id"])
        case "seatmap":
            return target.seat_map()
        case "import":
            options = _options(request, "buyer", "deadline", "ordered", "data", "pick")
            return target.import_order(order, request["state"], request["quantity"], **options)
        case "info":
            return target.info()
        case "buyer":
            return target.buyer(request["buyer"])
    raise ValueError(f"no such op: {op}")


def lock_options(request: Request) -> dict[str, Any]:
    options = _options(request, "ttl", "wait", "keep", "longest")
    if "shared" in request:
        options.update(shared=True, permits=request["shared"] or None)
    return options


def reader_options(request: Request) -> dict[str, Any]:
    options = _options(request, "group", "consumer", "idle", "trim", "tries")
    options.update(stream=request["streams"], dead_letters=request.get("dead"))
    if request.get("report"):
        options["on_error"] = lambda error: write(request, note="trouble", message=str(error))
    return options


def _options(request: Request, *names: str) -> dict[str, Any]:
    return {name: _native(name, request[name]) for name in names if request.get(name) is not None}


def _settings(settings: dict[str, Any]) -> dict[str, Any]:
    return {name: _native(name, value) if value else None for name, value in settings.items()}


def _native(name: str, value: Any) -> Any:
    if name in {"hold", "retain", "late", "ttl", "wait", "keep", "longest", "idle"}:
        return value / 1000
    if name == "period":
        return value["ms"] / 1000, _EPOCH + value["from"] * _MILLISECOND
    return _EPOCH + value * _MILLISECOND if name in {"start", "end", "deadline"} else value


def run_script(client: Any, sha: str, key: str, name: str) -> Any:
    """One of the rival's calls. Its reply, once awaited on the asyncio API, goes to `script_status`."""
    return client.pipeline(transaction=False).evalsha(sha, 1, key, name).wait(1, 1000).execute()


def script_status(replies: Any) -> str:
    return str(replies[0][0].decode())


def expect_ok(status: str) -> None:
    if status != "OK":
        raise RuntimeError(f"a call answered {status}")


def note_events(request: Request, events: seckill.Event | list[seckill.Event]) -> None:
    def fields(event: seckill.Event) -> dict[str, object]:
        return {"event": event.type, "from": event.previous, **dataclasses.asdict(event)}

    if isinstance(events, list):
        write(request, note="events", events=[fields(event) for event in events])
    else:
        write(request, note="event", **fields(events))


def write_result(request: Request, result: object) -> None:
    write(request, ok=result.hex() if isinstance(result, bytes) else result)


def write_error(request: Request, error: BaseException) -> None:
    kinds = {
        seckill.UnknownOutcomeError: "unknown",
        seckill.LockLostError: "lost",
        seckill.LostWritesError: "lostwrites",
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
