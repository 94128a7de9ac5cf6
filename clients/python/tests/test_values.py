"""Python's values on their way to the server and back."""

import threading
from datetime import UTC, datetime, timedelta

import pytest
import redis
import redis.asyncio
from conftest import wait_until

import seckill
import seckill.asyncio


@pytest.mark.parametrize(
    ("mistake", "kind", "cause"),
    [
        (lambda shop: shop.sale("s").buy(True), TypeError, "quantity"),
        (lambda shop: shop.sale("s").buy(1.5), TypeError, "quantity"),
        (lambda shop: shop.sale("s").buy(2**53), ValueError, "quantity"),
        (lambda shop: shop.sale("s").buy(order=""), ValueError, "order"),
        (lambda shop: shop.sale("s").buy(buyer=7), TypeError, "buyer"),
        (lambda shop: shop.sale("s").buy(buyer="张" * 86), ValueError, "buyer"),
        (lambda shop: shop.sale("s").buy(data=b""), ValueError, "data"),
        (lambda shop: shop.sale("s").buy(hold=float("nan")), ValueError, "hold"),
        (lambda shop: shop.sale("s").buy(hold=-0.0001), ValueError, "hold"),
        (lambda shop: shop.sale("s").create(1, start=datetime(2099, 1, 1)), TypeError, "time zone"),
        (lambda shop: shop.sale("s").create(1, limt=1), TypeError, "limt"),
        (lambda shop: shop.sale("s").create(0, kind="rooms"), ValueError, "kind"),
        (lambda shop: shop.sale("s").buy(pick="A1"), TypeError, "list of names"),
        (lambda shop: shop.sale("s").add_units([""], id="row"), ValueError, "unit's name"),
        (lambda shop: shop.sale("s").within(0), ValueError, "deadline"),
        (lambda shop: shop.lock("l", tll=1).__enter__(), TypeError, "tll"),
        (lambda shop: shop.consume([], "g", print), ValueError, "one stream"),
        (lambda shop: shop.consume("e", "g", print, tries=3), ValueError, "dead_letters"),
        (lambda shop: shop.consume("e", "g", print, tries=3, dead_letters="e"), ValueError, "dead_letters"),
        (lambda shop: shop.consume("e", "g", print, replicas=1), TypeError, "replicas"),
        (lambda shop: shop.cart("a", "a"), ValueError, "different"),
        (lambda shop: shop.cart("a", "b").buy([1]), ValueError, "each of the 2"),
        (lambda shop: shop.lock("l", ttl=0).__enter__(), ValueError, "ttl"),
        (lambda shop: shop.lock("l", shared=True, keep=1).__enter__(), ValueError, "exclusive"),
        (lambda shop: seckill.Seckill(redis.asyncio.Redis(unix_socket_path="none")), TypeError, "seckill.asyncio"),
        (lambda shop: seckill.asyncio.Seckill(redis.Redis(unix_socket_path="none")), TypeError, "redis.asyncio"),
    ],
)
def test_a_mistake_names_its_cause(shop, client, mistake, kind, cause):
    with pytest.raises(kind, match=cause):
        mistake(shop)
    assert client.dbsize() == 0


def test_settings_come_back_as_they_went(shop):
    sale, end = shop.sale("s"), datetime(9999, 1, 1, 0, 0, 0, 123000, UTC)
    assert sale.create(5, end=end, hold=1.1, retain=timedelta(days=2), late=0.0001, limit=2)
    sale.alter(limit=None)
    info = sale.info()
    assert (info.end, info.limit, info.paused) == (end, None, False)
    assert (info.hold, info.retain, info.late) == (timedelta(seconds=1.1), timedelta(2), timedelta(milliseconds=1))


@pytest.mark.parametrize(
    "options",
    [{"protocol": 2}, {"decode_responses": True}, {"single_connection_client": True}, {"db": 3}],
    ids=str,
)
def test_bytes_survive_the_clients_settings(socket, options):
    with redis.Redis(unix_socket_path=socket, **options) as client, seckill.Seckill(client) as shop:
        sale = shop.sale("s")
        sale.create(1)
        client.execute_command("SECKILL.DECR", "s", "ORDER", b"\xff", "HOLD", 600_000, "DATA", b"\x00\xfe")
        [order] = sale.orders()
        assert order.data == b"\x00\xfe"
        assert sale.confirm(order.order).units == 1


def test_a_connection_that_was_closed_while_idle_does_not_make_a_take_unknown(shop, client):
    client.set("stock", 2)
    assert shop.counter("stock").take()
    client.config_set("timeout", 1)
    wait_until(lambda: len(client.client_list()) == 1)
    assert shop.counter("stock").take().available == 0


def test_an_entry_that_is_no_event_does_not_stop_the_reader(shop, client):
    client.xadd("events", {"note": "not from a sale"})
    shop.sale("s").create(1, stream="events")
    shop.sale("s").buy(order="o")
    stop, errors = threading.Event(), []
    options = {"tries": 1, "dead_letters": "dead", "on_error": errors.append, "cancel": stop}
    shop.consume("events", "g", lambda event: stop.set(), **options)
    assert ["not a sale's event" in str(error) for error in errors] == [True]
    assert (client.xlen("dead"), client.xpending("events", "g")["pending"]) == (1, 0)


def test_only_a_success_is_true(shop):
    shop.sale("s").create(1)
    assert [bool(shop.sale("s").buy()) for _ in range(2)] == [True, False]


def test_errors_say_whether_anything_changed(shop, socket, tmp_path):
    with shop.lock("l"), pytest.raises(seckill.ServerError) as caught:
        shop.sale("l").info()
    assert caught.value.code == "WRONGTYPE"

    shop.sale("limited").create(1, limit=1)
    with pytest.raises(seckill.ServerError, match="BUYER") as caught:
        shop.sale("limited").buy()
    assert caught.value.code == "ERR"

    stranger = redis.Redis(unix_socket_path=socket, username="nobody", password="wrong")
    with seckill.Seckill(stranger, deadline=600) as refused, pytest.raises(seckill.ServerError):
        refused.sale("s").buy()

    absent = redis.Redis(unix_socket_path=str(tmp_path / "none"))
    with seckill.Seckill(absent, deadline=0.2) as away, pytest.raises(seckill.UnavailableError):
        away.sale("s").buy()

    shop.close()
    with pytest.raises(seckill.UnavailableError, match="closed"):
        shop.sale("s").buy()
