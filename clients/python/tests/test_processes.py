"""The blocking API beside forks, signals and the interpreter's exit."""

import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import wait_until


def run_program(socket, body):
    start = f"import os, threading, redis, seckill; shop = seckill.Seckill(redis.Redis(unix_socket_path={socket!r}))\n"
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1] / "src")}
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
