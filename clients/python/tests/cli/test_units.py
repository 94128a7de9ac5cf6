"""add-units, and the orders of seats and codes."""

import pytest
from harness import Server, Site

SEATS = "row,name\nA,A1\nA,A2\nB,B1\nB,B2\nB,B3\n"


def test_seats_keep_their_rows_and_are_added_once(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE hall 0 SEATS")
    assert "5 seats: 5 added, 0 already" in server.run("add-units", "hall", site.file(SEATS)).ok()
    assert "6 seats: 1 added, 5 already" in server.run("add-units", "hall", site.file(SEATS + "C,C1\n")).ok()
    assert "line 2: the sale has 2 of" in server.run("add-units", "hall", site.file(SEATS + "A,A3\n")).problem()
    assert server.call("SECKILL.DECR hall 3 ORDER o TOGETHER")[3] == [b"B1", b"B2", b"B3"]


def test_codes_are_added_once_even_if_the_file_has_grown(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE codes 0 CODES")
    codes = "".join(f"{number:06}\n" for number in range(5000))
    assert "5,000 added" in server.run("add-units", "codes", site.file(codes)).ok()
    assert " 0 added, 5,000 already" in server.run("add-units", "codes", site.file(codes)).ok()
    assert " 1 added, 5,000 already" in server.run("add-units", "codes", site.file(f"Code\n{codes}new\n")).ok()
    assert server.sale("codes")["available"] == 5001
    assert server.call("SECKILL.DECR codes ORDER o")[3] == [b"000000"]


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [
        ("CODES", "SECRET\nOTHER\nSECRET\n", "line 3: this code is also on line 1"),
        ("CODES", "Spring vouchers\nSECRET\n", "line 1: it may be a title"),
        ("CODES", "K1\nSECRET,10\n", "line 2: it has 2 cells"),
        ("CODES", "K1\n" + "SECRET" * 30, "line 2: the code has 180 bytes"),
        ("CODES", "serial\nSECRET1\n", "line 1: it may be a heading"),
        ("CODES", "code,value\nSECRET,5\nTotal,5\n", "line 3: it looks like a total"),
        ("CODES", "\n", "no units"),
        ("SEATS", "row,seat\nA,1\nB,1\n", "line 3: the seat 1 is also on line 2"),
        ("SEATS", "A1\nA2\n", "no header"),
        ("", SEATS, "have no names"),
    ],
)
def test_a_doubtful_file_adds_nothing(site: Site, server: Server, kind: str, text: str, cause: str) -> None:
    server.call(f"SECKILL.CREATE sale 0 {kind}")
    problem = server.run("add-units", "sale", site.file(text)).problem()
    assert cause in problem
    assert "SECRET" not in problem
    assert server.sale("sale")["stock"] == 0


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize(("kind", "units"), [("SEATS", SEATS), ("CODES", "K1\n=K2\nK3\nK4\nK5\n")])
def test_an_export_restores_who_has_which_unit(
    site: Site, server: Server, kind: str, units: str, options: list[str]
) -> None:
    for key in "sale", "copy":
        server.call(f"SECKILL.CREATE {key} 0 {kind}")
        server.run("add-units", key, site.file(units)).ok()
    server.call("SECKILL.DECR sale 1 ORDER refunded")
    server.call("SECKILL.DECR sale 2 ORDER sold")
    server.call("SECKILL.DECR sale 1 ORDER held HOLD 3600000")
    server.call("SECKILL.REFUND sale refunded")
    file = site.file(server.run("export", "sale", *options).ok())
    dry = server.run("import", "copy", file, "--dry-run").ok()
    assert dry.splitlines()[1].replace("would have", "has") == server.run("import", "copy", file).ok().splitlines()[1]
    server.run("diff", "copy", file).ok()
    assert server.call("SECKILL.UNITS copy 0") == server.call("SECKILL.UNITS sale 0")


def test_a_held_code_never_takes_one_that_a_later_row_has_sold(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 0 CODES")
    server.call("SECKILL.ADDUNITS sale 1 UNITS 3 K1 K2 K3")
    rows = "order,state,quantity,deadline,codes\nheld,held,1,2099-01-01T00:00Z,\nsold,sold,1,,K1\nback,refunded,1,,K2\n"
    assert "3 added" in server.run("import", "sale", site.file(rows)).ok()
    server.call("SECKILL.CONFIRM sale held")
    assert server.call("SECKILL.ORDER sale held")[-1] == [b"K3"]


def test_import_gives_out_seats_that_a_later_row_frees(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE hall 0 SEATS")
    server.run("add-units", "hall", site.file(SEATS)).ok()
    server.call("SECKILL.DECR hall ORDER old PICK 1 A1")
    header = "order,state,quantity,seats\n"
    assert "no seat Z9" in server.run("import", "hall", site.file(header + "new,sold,1,Z9\n")).problem()
    assert "needs its seats" in server.run("import", "hall", site.file(header + "new,sold,1,\n")).problem()
    taken = server.run("import", "hall", site.file(header + "new,sold,1,A1\n"))
    assert (taken.status, "another order has its units" in taken.out) == (1, True)
    moved = site.file(header + 'new,sold,2,"{A1,A2}"\nold,sold,1,B1\n')
    assert "1 added, 1 changed" in server.run("import", "hall", moved).ok()
    server.run("diff", "hall", moved).ok()
