"""doctor and recover."""

import io
import re
import subprocess

import pytest
from harness import Result, Server, Site, wait_until


def findings(result: Result) -> list[str]:
    found = re.findall(r"^(.*)\n  Risk: .+\n  Fix:  .+$", result.out, re.MULTILINE)
    assert result.status == bool(found), result
    return found


def run_the_fixes(result: Result) -> None:
    for command in re.findall(r"^  Fix: .*?(redis-cli -h 127.0.0.1 -p .*)$", result.out, re.MULTILINE):
        subprocess.run(["bash", "-c", command], check=True, capture_output=True)


def test_a_lone_server_has_no_aof_and_no_replica(server: Server) -> None:
    assert findings(server.run("doctor")) == [
        f"{server.name} has no append-only file (AOF).",
        f"{server.name} has no replica.",
    ]


def test_the_printed_commands_fix_the_findings_of_a_replica_too(site: Site) -> None:
    primary, replica = site.pair("appendonly yes")
    assert findings(primary.run("doctor")) == []
    wrong = {
        "maxmemory-policy": "allkeys-lru",
        "min-replicas-to-write": "1",
        "seckill.after-loss": "continue",
        "seckill.replica-grace": "5",
        "seckill.wait-replicas": "0",
    }
    for name, value in wrong.items():
        replica.call("CONFIG SET", name, value)
    result = primary.run("doctor")
    assert sorted(finding.split()[:3] for finding in findings(result)) == [[replica.name, "has", it] for it in wrong]
    run_the_fixes(result)
    assert findings(replica.run("doctor")) == []


def test_a_replica_without_the_module(site: Site) -> None:
    primary = site.server("appendonly yes")
    replica = site.server("appendonly yes", f"replicaof 127.0.0.1 {primary.port}", module=False)
    replica.wait_for_copy()
    assert findings(primary.run("doctor")) == [f"{replica.name} does not have the seckill module."]


def test_streams_whose_readers_are_missing_behind_or_dead(server: Server) -> None:
    def about_streams(*options: str) -> str:
        return "".join(findings(server.run("doctor", *options))[2:])

    server.call("SECKILL.CREATE sale 20000 STREAM events")
    server.call("SECKILL.DECR sale ORDER a")
    assert "has no consumer group, and 1 unread event" in about_streams()
    server.call("XGROUP CREATE events db 0")
    assert "no live reader" in about_streams()
    entry = server.client.xreadgroup("db", "worker", {"events": ">"})[0][1][0][0]
    assert about_streams() == ""
    wait_until(lambda: "no live reader, and 1 unread event" in about_streams("--behind", "0.01"))
    server.call("XACK events db", entry)
    assert about_streams("--behind", "0") == ""
    server.call("EVAL", "for i = 1, 10000 do redis.call('SECKILL.DECR', KEYS[1], 'ORDER', i) end", 1, "sale")
    assert "far behind, with 10,000 unread events" in about_streams()


def test_a_fix_keeps_an_odd_name_as_one_word(server: Server) -> None:
    stream = "it's \x1b[2J; $HOME"
    server.call("SECKILL.CREATE sale 5 STREAM", stream)
    server.call("SECKILL.DECR sale ORDER a")
    result = server.run("doctor")
    assert "\x1b" not in result.out
    run_the_fixes(result)
    assert len(server.client.xinfo_groups(stream)) == 1


def test_the_runbook_after_lost_writes(site: Site, server: Server, monkeypatch: pytest.MonkeyPatch) -> None:
    server.call("SECKILL.CREATE sale 2")
    server.call("SAVE")
    server.call("SECKILL.DECR sale 2 ORDER a")
    database = site.file(server.run("export", "sale").ok())
    assert server.run("recover").ok() == "No primary is stopped.\n"
    server.kill()
    server.start()

    assert f"{server.name} has lost writes." in findings(server.run("doctor"))
    assert re.search(r"sale +stopped", server.run("top", "--once", "--interval", "0.1").ok())
    assert server.run("diff", "sale", database).status == 1
    server.run("import", "sale", database).ok()
    for refusal in "n\n", "":
        monkeypatch.setattr("sys.stdin", io.StringIO(refusal))
        result = server.run("recover")
        assert (result.status, "has lost writes" in result.out, server.calls("seckill.recover")) == (1, True, 0)
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    assert "has recovered" in server.run("recover").ok()
    assert server.call("SECKILL.DECR sale ORDER b")[0] == b"SOLDOUT"


def test_after_lost_writes_the_only_advice_is_to_promote_the_replica(site: Site) -> None:
    primary, replica = site.pair("seckill.replica-grace 600000")
    primary.call("SECKILL.CREATE sale 2")
    primary.kill()
    primary.start()
    result = replica.run("doctor")
    assert [it for it in findings(result) if "AOF" not in it] == [f"{primary.name} has lost writes."]
    assert "REPLICAOF NO ONE" in result.out


def test_lost_locks_are_not_lost_orders(server: Server) -> None:
    server.call("SECKILL.LOCK lock 600000")
    server.kill()
    server.start()
    (finding,) = (it for it in findings(server.run("doctor")) if "lost" in it)
    assert "may have lost locks" in finding
    server.run("recover", "--yes").ok()
    assert server.call("SECKILL.LOCK lock 1000")


def test_a_missing_replica(site: Site) -> None:
    primary, replica = site.pair("appendonly yes", "seckill.replica-grace 600000")
    primary.call("SECKILL.CREATE sale 2")
    replica.kill()
    wait_until(lambda: f"{primary.name} is waiting for 1 missing replica." in findings(primary.run("doctor")))
    primary.run("recover", "--yes").ok()
    assert primary.call("SECKILL.DECR sale")[0] == b"OK"


def test_an_evicted_sale(server: Server) -> None:
    server.call("SECKILL.CREATE sale 2")
    server.call("CONFIG SET maxmemory-policy allkeys-random maxmemory 1")
    wait_until(lambda: not server.call("EXISTS sale"))
    server.call("CONFIG SET maxmemory 0")
    assert "has evicted 1 sale" in server.run("doctor").out
    server.run("recover", "--yes").ok()
    assert "has evicted" not in server.run("doctor").out
