"""Sentinel, a cluster, TLS, passwords, and servers that do not answer."""

import signal
import subprocess

import pytest
import redis
from harness import COMMAND, Server, Site, running, seckill, wait_until

from seckill.cli.problems import Problem
from seckill.cli.sale import Sale
from seckill.cli.servers import Servers

ONCE = "top", "--once", "--interval", "0.1"
ORDERS = "order,state,quantity\na,sold,1\n"


def problems_of_every_subcommand(site: Site, url: str) -> set[str]:
    file = str(site.file(ORDERS))
    commands = [("doctor",), ONCE, ("export", "sale"), ("recover",), ("metrics", "--port", "0")]
    commands += [(name, "sale", file) for name in ("diff", "import", "add-units")]
    return {seckill(url, *command).problem() for command in commands}


def test_a_stopped_server(site: Site, server: Server) -> None:
    server.kill()
    (problem,) = problems_of_every_subcommand(site, server.url)
    assert f"{server.name} cannot be reached" in problem


def test_a_frozen_server(server: Server) -> None:
    server.process.send_signal(signal.SIGSTOP)
    assert "does not answer in time" in seckill(f"{server.url}?socket_timeout=0.2", "doctor").problem()


def test_a_server_without_the_module(site: Site) -> None:
    (problem,) = problems_of_every_subcommand(site, site.server(module=False).url)
    assert "does not have the seckill module" in problem


def test_passwords_work_and_are_never_printed(site: Site) -> None:
    server = site.server("requirepass p@ss/hunter2", password="p@ss/hunter2")
    for credentials in "", ":hunter2@", "nobody:hunter2@":
        (problem,) = problems_of_every_subcommand(site, f"redis://{credentials}{server.name}")
        assert "refuses the password" in problem
        assert "hunter2" not in problem
    url = f"redis://:p%40ss%2Fhunter2@{server.name}"
    result = seckill(url, "doctor")
    assert (result.status, "hunter2" in result.out) == (1, False)
    for misplaced in [url], ["doctor", url], ["diff", "sale", url], ["export", url]:
        assert "hunter2" not in seckill(url, *misplaced).problem()


@pytest.mark.parametrize(
    "url", ["host:6379", "redis://:hunter2/x@host", "redis://:1#hunter2@host", "redis://host?hunter2=1", "redis://["]
)
def test_a_malformed_url_is_not_quoted(url: str) -> None:
    with pytest.raises(Problem, match="the URL is not valid") as raised:
        Servers(url, None, None)
    assert "hunter2" not in str(raised.value)


def test_the_user_that_the_manual_gives_for_watching(site: Site, server: Server) -> None:
    rights = "+info +scan +seckill.info +xinfo +xlen +xrange +xpending +cluster|nodes +cluster|info +config|get"
    server.call(f"ACL SETUSER watch on >secret %R~* {rights}")
    server.call("SECKILL.CREATE sale 5 STREAM events")
    server.call("SECKILL.DECR sale ORDER b")
    url = f"redis://watch:secret@{server.name}"
    assert "1 sale on 1 server" in seckill(url, *ONCE).ok()
    assert "refuses" not in seckill(url, "doctor").out
    assert "refuses this user" in seckill(url, "import", "sale", site.file(ORDERS)).problem()


def test_a_socket_and_another_database(site: Site) -> None:
    server = site.server("unixsocket s", db=3)
    server.call("SECKILL.CREATE sale 5")
    assert "1 sale on" in seckill(f"unix://{server.folder}/s?db=3", *ONCE).ok()
    assert "1 sale on" in seckill(f"{server.url}/3", *ONCE).ok()
    assert "0 sales on" in server.run(*ONCE).ok()


def test_tls_with_a_password_reaches_the_replica_too(site: Site) -> None:
    key, cert = site.folder / "key", site.folder / "cert"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -days 1"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", cert], check=True, capture_output=True)
    primary, replica = site.pair(
        *("port 0", "tls-port {port}", "tls-replication yes", "appendonly yes", "requirepass pw", "masterauth pw"),
        *(f"tls-key-file {key}", f"tls-cert-file {cert}", f"tls-ca-cert-file {cert}"),
        connection_class=redis.SSLConnection,
        password="pw",
        ssl_ca_certs=cert,
        ssl_certfile=cert,
        ssl_keyfile=key,
    )
    primary.call("SECKILL.CREATE sale 5")
    url = f"rediss://:pw@{primary.name}?ssl_certfile={cert}&ssl_keyfile={key}"
    assert "0 findings on 2 servers" in seckill(f"{url}&ssl_ca_certs={cert}", "doctor").ok()
    seckill(f"{url}&ssl_ca_certs={cert}", "import", "sale", site.file(ORDERS)).ok()
    assert replica.sale("sale")["sold"] == 1
    assert "certificate verify failed" in seckill(url, "doctor").problem()
    assert "cannot be reached" in seckill(f"redis://:pw@{primary.name}", "doctor").problem()


def test_sentinel_with_its_own_password_and_a_failover_during_an_import(site: Site) -> None:
    primary, replica = site.pair("appendonly yes", "requirepass pw", "masterauth pw", password="pw")
    sentinel = site.sentinel(primary, "sentinel auth-pass shop pw", "requirepass other", password="other")
    url, own = f"redis://:pw@{sentinel.name}", ("--sentinel-password", "other")
    assert "refuses the password" in seckill(url, "doctor").problem()
    assert "watches shop" in seckill(url, *own, "--service", "typo", "doctor").problem()
    assert "0 findings on 2 servers" in seckill(url, *own, "doctor").ok()

    primary.call("SECKILL.CREATE sale 9000")
    file = site.file("order,state,quantity\n" + "".join(f"{number},sold,1\n" for number in range(5000)))
    # The frozen replica holds the import up at its first SYNC.
    replica.process.send_signal(signal.SIGSTOP)
    with running(COMMAND, "--url", url, *own, "import", "sale", file, stdout=subprocess.PIPE) as importing:
        wait_until(lambda: primary.sale("sale")["sold"])
        primary.kill()
        replica.process.send_signal(signal.SIGCONT)
        wait_until(lambda: fail_over(sentinel))
        assert b"4,000 units available" in importing.communicate(timeout=60)[0]
        assert importing.returncode == 0
    assert replica.sale("sale")["sold"] == 5000
    assert f"{primary.name} cannot be reached" in seckill(url, *own, "doctor").out


def fail_over(sentinel: Server) -> bool:
    try:
        return bool(sentinel.call("SENTINEL FAILOVER shop"))
    except redis.ResponseError:
        return False


def test_a_sentinel_without_a_password_and_a_named_user(site: Site) -> None:
    primary, _ = site.pair("appendonly yes", "user ops on >pw ~* +@all")
    url = f"redis://ops:pw@{site.sentinel(primary).name}"
    assert "0 findings on 2 servers" in seckill(url, "--sentinel-password", "none", "doctor").ok()


def test_a_cluster_from_any_node(site: Site) -> None:
    *primaries, replica = site.cluster()
    keys = "{b}sale", "{c}sale", "{a}sale"
    file = site.file(ORDERS)
    for primary, key in zip(primaries, keys, strict=True):
        primary.call(f"SECKILL.CREATE {key} 5 STREAM {key}:events")
        replica.run("import", key, file).ok()
        assert primary.sale(key)["sold"] == 1
        primaries[0].run("diff", key, file).ok()
    assert "3 sales on 4 servers" in replica.run(*ONCE).ok()
    report = replica.run("doctor").out
    assert (report.count("has no append-only"), report.count("has no replica")) == (4, 2)

    # A sale that moves to another node meanwhile is followed there.
    moving = Sale(Servers(replica.url, None, None), b"{c}sale")
    source, target = primaries[1:]
    slot, target_id = source.call("CLUSTER KEYSLOT {c}"), target.call("CLUSTER MYID")
    target.call(f"CLUSTER SETSLOT {slot} IMPORTING", source.call("CLUSTER MYID"))
    source.call(f"CLUSTER SETSLOT {slot} MIGRATING", target_id)
    source.call("MIGRATE 127.0.0.1", target.port, "", 0, 60000, "KEYS", *source.client.scan_iter())
    for primary in target, source, primaries[0]:
        primary.call(f"CLUSTER SETSLOT {slot} NODE", target_id)
    assert [order[b"order"] for page in moving.order_pages() for order in page] == [b"a"]

    crashed = primaries[2]
    crashed.kill()
    table = replica.run(*ONCE).ok()
    assert "1 sale on 4 servers" in table
    assert f"{crashed.name} cannot be reached" in table
    assert f"{crashed.name} cannot be reached" in replica.run("export", keys[2]).problem()
    crashed.start()
    assert f"{crashed.name} has lost writes" in replica.run("recover", "--yes").ok()
    assert [node.calls("seckill.recover") for node in (*primaries, replica)] == [0, 0, 1, 0]
