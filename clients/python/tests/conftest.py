"""These tests cover what is particular to Python. clients/conformance covers what all the libraries share."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from socket import AF_UNIX
from socket import socket as Socket

import pytest
import redis

import seckill

MODULE = os.environ.get("SECKILL_MODULE", Path(__file__).parents[3] / "target/release/libseckill.so")


def wait_until(condition):
    until = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < until, "it did not happen within a minute"
        time.sleep(0.01)


def is_listening(path):
    with Socket(AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@pytest.fixture
def socket():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "redis.sock")
        options = "--port", "0", "--unixsocket", path, "--dir", folder, "--save", "", "--loadmodule", MODULE
        with subprocess.Popen([os.environ.get("REDIS_SERVER", "redis-server"), *options]) as server:
            try:
                wait_until(lambda: is_listening(path) or server.poll() is not None)
                assert server.poll() is None, "the server did not start"
                yield str(path)
            finally:
                server.kill()


@pytest.fixture
def client(socket):
    with redis.Redis(unix_socket_path=socket) as client:
        yield client


@pytest.fixture
def shop(client):
    with seckill.Seckill(client, deadline=60) as shop:
        yield shop
