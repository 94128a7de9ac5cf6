"""export, diff and import."""

import csv
import io
import json
import random
import subprocess

import pytest
from harness import COMMAND, Server, Site

HEADER = "order,state,quantity,buyer\n"
AWKWARD = [
    *(b"007", b"=1+1", b"+86 1", b"-1", b"@a", b"\t=1", b"'=1", b"'a", b" a ", b" ", b"NULL", b"\\N", b"\\x41"),
    *(b"1.2E+15", b"1.2e+15", b"1.2e15", "a\n\ufeffb".encode()),
    *(b'="a"', b'a,"b"', b"a\nb", b"a\r\nb", b"\x1b[2J", b"\xff\x00", "张三".encode(), "\u202e1".encode()),
]


def fill(server: Server) -> None:
    """Makes an order in each state."""
    server.call("SECKILL.CREATE sale 4 HOLD 3600000")
    for order in "cancelled", "refunded", "sold", "held":
        server.call(f"SECKILL.DECR sale 1 BUYER ann ORDER {order} DATA note")
    for words in "CANCEL sale cancelled", "CONFIRM sale refunded", "REFUND sale refunded", "CONFIRM sale sold":
        server.call(f"SECKILL.{words}")
    server.call("SECKILL.AMEND sale held 1 more")
    server.call("SECKILL.IMPORT sale expired expired 1")
    server.call("SECKILL.CANCEL sale never-bought")
    server.call("SECKILL.DECR sale 3 ORDER queued QUEUE")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_an_export_restores_a_sale_and_importing_twice_changes_nothing(
    site: Site, server: Server, options: list[str]
) -> None:
    fill(server)
    file = site.file(server.run("export", "sale", *options).ok())
    assert server.run("diff", "sale", file).ok() == "No order differs.\n"

    server.call("SECKILL.CREATE copy 4")
    summary = "7 orders: 6 added, 1 queued and left out.\n"
    dry = server.run("import", "copy", file, "--dry-run").ok()
    assert dry == f"Dry run, so nothing was sent. {summary}copy would have 1 unit available.\n"
    assert server.sale("copy")["orders"] == 0
    assert server.run("import", "copy", file).ok() == f"{summary}copy has 1 unit available.\n"
    assert "6 unchanged" in server.run("import", "copy", file).ok()
    assert [server.sale("copy")[name] for name in ("sold", "held")] == [1, 2]
    assert server.run("diff", "copy", file).out.endswith("only in the file (queued, quantity 3)\n1 order differs.\n")


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_any_bytes_come_back_unchanged_and_are_never_a_formula(site: Site, server: Server, options: list[str]) -> None:
    pick = random.Random(1)
    pieces = [*AWKWARD, b"'", b'"', b";", b"\\", b"|", b"---", "\u2028".encode(), "\ufeff".encode(), b"\xc2\x85"]
    values = {*AWKWARD, *(b"".join(pick.choices(pieces, k=pick.randint(1, 3))) for _ in range(700))}
    server.call("SECKILL.CREATE sale 1000")
    server.call("SECKILL.CREATE copy 1000")
    for value in sorted(values):
        server.call("SECKILL.DECR sale ORDER", value, "BUYER", value, "DATA", value)

    text = server.run("export", "sale", *options).ok()
    assert "\x1b" not in text
    if not options:
        assert not [cell for row in csv.reader(io.StringIO(text)) for cell in row if cell.startswith(tuple("=+-@\t\r"))]
    server.run("import", "copy", site.file(text)).ok()
    assert server.sale("copy")["orders"] == len(values)
    for value in values:
        assert server.call("SECKILL.ORDER copy", value).count(value) == 3, value


def test_an_exported_row(server: Server) -> None:
    server.call("SECKILL.CREATE sale 5")
    server.call("SECKILL.IMPORT sale 007 held 2 BUYER ann DEADLINE 2099-01-01T08:00:00.250+08:00 ORDERED 3")
    row = json.loads(server.run("export", "sale", "--json").ok())
    created = row.pop("created")
    deadline = "2099-01-01T00:00:00.250Z"
    assert row == {
        "order": "007",
        "state": "held",
        "buyer": "ann",
        "quantity": 2,
        "deadline": deadline,
        "ordered": 3,
        "data": None,
    }
    assert server.run("export", "sale").ok() == (
        f"order,state,buyer,quantity,created,deadline,ordered,data\n007,held,ann,2,{created},{deadline},3,\n"
    )


def test_diff_lists_each_difference_but_not_a_cancel_without_units(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 9")
    for order in "same", "changed", "\x1b[2J":
        server.call("SECKILL.DECR sale BUYER ann ORDER", order)
    server.call("SECKILL.CANCEL sale early")
    file = site.file(HEADER + "same,sold,1,ann\nchanged,refunded,2,ann\nextra,sold,1,bob\nother,cancelled,0,\n")
    result = server.run("diff", "sale", file)
    assert result.status == 1
    assert result.out.splitlines() == [
        "changed (line 3): state is sold in the sale and refunded in the file; "
        "quantity is 1 in the sale and 2 in the file",
        "\\x1b[2J: only in the sale (sold, quantity 1)",
        "extra (line 4): only in the file (sold, quantity 1)",
        "3 orders differ.",
    ]


def test_import_reports_old_rows_other_buyers_and_a_shortfall(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 4")
    for order in "abc":
        server.call(f"SECKILL.DECR sale BUYER ann ORDER {order}")
    rows = "a,expired,1,ann\nb,sold,1,bob\nc,refunded,1,ann\nd,sold,5,cy\n"
    result = server.run("import", "sale", site.file(HEADER + rows))
    assert result.status == 1
    assert result.out.splitlines() == [
        "a (line 2) is left as it is: state is sold in the sale and expired in the file",
        "b (line 3) is refused: buyer is ann in the sale and bob in the file",
        "4 orders: 1 added, 1 changed, 1 further on in the sale, 1 refused.",
        "sale has a shortfall: 3 units more than its total are promised.",
    ]


@pytest.mark.parametrize("last", ["z,paid,1,ann", "z,held,1,ann", "z,sold,1.5,ann", "o0,sold,2,ann"])
def test_a_mistake_on_the_last_line_sends_nothing(site: Site, server: Server, last: str) -> None:
    server.call("SECKILL.CREATE sale 5000")
    rows = "".join(f"o{number},sold,1,ann\n" for number in range(1200))
    assert "line 1202: " in server.run("import", "sale", site.file(f"{HEADER}{rows}{last}\n")).problem()
    assert server.calls("seckill.import") == 0


def test_a_sale_with_a_limit_needs_the_buyers(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 5 LIMIT 1")
    file = site.file("order,state,quantity,user_id\na,sold,1,ann\n")
    assert "--column buyer=HEADING" in server.run("import", "sale", file).problem()
    server.run("import", "sale", file, "--column", "buyer=user_id").ok()
    assert server.call("SECKILL.DECR sale BUYER ann")[0] == b"LIMIT"


def test_a_full_server_ends_an_import_that_can_be_run_again(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 5")
    file = site.file(HEADER + "a,sold,1,ann\n")
    server.call("CONFIG SET maxmemory 1")
    assert "maxmemory" in server.run("import", "sale", file).problem()
    server.call("CONFIG SET maxmemory 0")
    assert "1 added" in server.run("import", "sale", file).ok()


def test_a_key_that_is_no_sale(server: Server) -> None:
    server.call("SET counter 1")
    server.call("SECKILL.LOCK lock 600000")
    for key in "counter", "lock", "missing":
        assert f"{key} is not a sale" in server.run("export", key).problem()


def test_pipes(server: Server) -> None:
    server.call("SECKILL.CREATE sale 9000")

    def shell(script: str) -> str:
        environment = {"SECKILL_URL": server.url, "seckill": COMMAND}
        done = subprocess.run(script, shell=True, env=environment, capture_output=True, text=True, check=True)
        assert not done.stderr
        return done.stdout

    assert "9,000 added" in shell('(echo id,state,qty; seq -f %g,sold,1 9000) | "$seckill" import sale -')
    assert shell('"$seckill" export sale | head -n 1').startswith("order,")
    assert shell('"$seckill" export sale | "$seckill" diff sale -') == "No order differs.\n"
