"""The blocking API beside forks, gevent, signals and the interpreter's exit."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import wait_until


def run_program(socket, body, prelude=""):
    start = f"{prelude}import os, threading, redis, seckill\n"
    start += f"shop = seckill.Seckill(redis.Redis(unix_socket_path={socket!r}), deadline=60)\n"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1] / "src"), *sys.path])}
    subprocess.run([sys.executable, "-c", start + body], env=environment, check=True, timeout=60)


def test_a_sale_made_before_a_fork_works_on_both_sides(shop, socket):
    program = """
sale = shop.sale("s")
sale.create(1000)
sale.buy()
child = os.fork()
assert all(sale.buy() for _ in range(100))
assert not child or os.wait()[1] == 0
"""
    run_program(socket, program)
    assert shop.sale("s").info().sold == 201


def test_a_lease_stays_with_the_parent(socket):
    program = """
with shop.lock("l") as lease:
    child = os.fork()
    if child:
        assert os.wait()[1] == 0
        assert shop.lock_info("l").token == lease.token
"""
    run_program(socket, program)


GEVENT_PROGRAM = """
import asyncio, gevent
sale = shop.sale("s")
sale.create(1000, stream="events")

def order(number):
    with shop.lock(f"l{number % 3}") as lease:
        assert sale.buy(lock=lease) and sale.buy()
    # Django's ORM refuses to work if this finds a loop.
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return
    raise AssertionError("an event loop is running")

gevent.joinall([gevent.spawn(order, number) for number in range(50)], raise_error=True)

stop, seen = threading.Event(), []
shop.consume_batches("events", "g", lambda events: (seen.extend(events), len(seen) == 100 and stop.set()), cancel=stop)

with shop.lock("l", ttl=600):
    with gevent.Timeout(0.2, False), shop.lock("l", ttl=600):
        raise AssertionError("the lock was granted twice")
shop.close()
"""


def test_greenlets_share_the_library_and_see_no_event_loop(shop, socket):
    run_program(socket, GEVENT_PROGRAM, prelude="import gevent.monkey; gevent.monkey.patch_all()\n")
    assert (shop.sale("s").info().sold, shop.lock_info("l")) == (100, None)


def test_a_worker_can_turn_to_gevent_after_its_fork(shop, socket):
    """This is what gunicorn does with --preload."""
    program = """
shop.lock_info("l")
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
import gevent.monkey; gevent.monkey.patch_all()
"""
    run_program(socket, program + GEVENT_PROGRAM)
    assert shop.sale("s").info().sold == 100


def test_a_thread_that_outlives_the_main_one_can_buy(shop, socket):
    program = """
shop.sale("s").create(1)
threading.Thread(target=lambda: (threading.main_thread().join(), shop.sale("s").buy())).start()
"""
    run_program(socket, program)
    assert shop.sale("s").info().sold == 1


def test_an_interrupted_waiter_leaves_the_queue(shop):
    def interrupt():
        wait_until(lambda: shop.lock_info("l").waiters == 1)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)

    signal.signal(signal.SIGUSR1, signal.default_int_handler)
    with shop.lock("l", ttl=600):
        threading.Thread(target=interrupt).start()
        with pytest.raises(KeyboardInterrupt), shop.lock("l", ttl=600):
            pytest.fail("the lock was granted twice")
        wait_until(lambda: shop.lock_info("l").waiters == 0)
    assert shop.lock_info("l") is None


def test_the_blocks_own_error_wins_over_a_loss(shop, client):
    with pytest.raises(ZeroDivisionError), shop.lock("l"):
        client.delete("l") / 0
