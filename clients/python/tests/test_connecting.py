"""The library's own connections need the client's settings. Each server wants TLS, a certificate and a password."""

import asyncio
import os
import subprocess
from contextlib import ExitStack, suppress
from socket import create_server

import pytest
import redis
import redis.asyncio
from conftest import MODULE, wait_until

import seckill
import seckill.asyncio

HOST = "127.0.0.1"
KINDS = pytest.mark.parametrize("kind", ["single", "sentinel", "cluster"])


def free_port():
    with create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def connect(tmp_path_factory):
    """Makes a client of some kind, from `redis` or `redis.asyncio`."""
    folder = tmp_path_factory.mktemp("tls")
    key, cert = str(folder / "key"), str(folder / "cert")
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
    names = "-addext", f"subjectAltName=IP:{HOST}"
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", cert], check=True, capture_output=True)
    secure = {"password": "secret", "ssl": True, "ssl_ca_certs": cert, "ssl_certfile": cert, "ssl_keyfile": key}

    def start(*settings, arguments=()):
        port = free_port()
        common = f"bind {HOST}", "port 0", f"tls-port {port}", f"dir {folder}", "requirepass secret"
        files = f"tls-key-file {key}", f"tls-cert-file {cert}", f"tls-ca-cert-file {cert}"
        file = folder / f"{port}.conf"
        file.write_text("\n".join([*common, *files, *settings]))
        server = stack.enter_context(
            subprocess.Popen([os.environ.get("REDIS_SERVER", "redis-server"), file, *arguments])
        )
        stack.callback(server.kill)
        client = stack.enter_context(redis.Redis(HOST, port, **secure))

        def answers():
            assert server.poll() is None, "the server did not start"
            with suppress(redis.ConnectionError):
                return client.ping()

        wait_until(answers)
        return port, client

    def connect(package, kind):
        if kind == "sentinel":
            return package.Sentinel([(HOST, sentinel)], sentinel_kwargs=secure, **secure).master_for("shop")
        if kind == "cluster":
            return package.RedisCluster(host=HOST, port=node, **secure)
        return package.Redis(host=HOST, port=primary, **secure)

    with ExitStack() as stack:
        data = 'save ""', f"loadmodule {MODULE}"
        primary, _ = start(*data)
        monitor = f"sentinel monitor shop {HOST} {primary} 1", "sentinel auth-pass shop secret"
        sentinel, _ = start(*monitor, "tls-replication yes", arguments=["--sentinel"])
        bus = "tls-cluster yes", f"cluster-port {free_port()}", f"cluster-announce-ip {HOST}"
        node, client = start(*data, "cluster-enabled yes", *bus)
        client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        wait_until(lambda: client.cluster("INFO")["cluster_state"] == "ok")
        yield connect


@KINDS
def test_tls_and_the_password_apply(connect, kind):
    with connect(redis, kind) as client, seckill.Seckill(client, deadline=60) as shop:
        sale = shop.sale(f"threads-{kind}")
        sale.create(2)
        assert sale.buy().available == 1


@KINDS
def test_tls_and_the_password_apply_under_asyncio(connect, kind):
    async def main():
        async with connect(redis.asyncio, kind) as client, seckill.asyncio.Seckill(client, deadline=60) as shop:
            sale = shop.sale(f"asyncio-{kind}")
            await sale.create(2)
            assert (await sale.buy()).available == 1
        if kind == "sentinel":
            await client.connection_pool.sentinel_manager.sentinels[0].aclose()

    asyncio.run(main())
