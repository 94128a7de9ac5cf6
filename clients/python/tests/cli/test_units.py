"""add-units, and the orders of seats and codes."""

import random
import string

import pytest
from harness import Server, Site, wait_until

from seckill.cli.files.table import Source
from seckill.cli.files.units import read_codes

SEATS = "row,name\nA,A1\nA,A2\nB,B1\nB,B2\nB,B3\n"
HEADER = "order,state,quantity,units\n"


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
        ("CODES", "name,pin\nSECRET,1234\n", "line 1: it has 2 cells, and not 1: put a header"),
        ("CODES", "Batch1\nSECRET\nCD34EF\n", "line 1: it may be a heading"),
        ("CODES", "code_1\nab12cd\n", "line 1: it may be a heading"),
        ("CODES", "Spring24\nSECRET12\n", "line 1: it may be a heading"),
        ("CODES", "REF\nSECRET1A\nSECRET2B\n", "line 1: it may be a heading"),
        ("CODES", "券码\nSECRET\n", "line 1: it may be a heading"),
        ("CODES", "K1\nSECRET\ufeffK2\n", "line 2: the code is empty, or has a line break or another invisible"),
        ("CODES", "code\nSECRET;5\n", "line 2: it may be several cells"),
        ("CODES", "code;value\nSECRET,5\n", "line 2: it may be several cells"),
        ("CODES", "code\nSECRET\nEnd of report\n", "line 3: it or the first code may be a title or a footer"),
        ("CODES", "code\nSECRET 12 34\nEnd of report\n", "line 3: it or the first code may be a title or a footer"),
        ("CODES", "code\nSECRET\nVoucher\nK2\n", "line 3: it or the first code may be a title"),
        ("CODES", "AB12\nCD34\nCOUPON\nEF56\n", "line 1: it may be a title or a code"),
        ("CODES", "AB12,5\nCOUPON,5\nEF56,5\n", "line 1: it may be a title or a code"),
        ("CODES", "".join(f"K{at}\n" for at in range(60)) + "code\nSECRET\n", "line 61: it may be a title"),
        ("CODES", "code\n1.23457e+11\n", "line 2: the code looks like a number"),
        ("CODES", '{"code":1.23457e+11}\n', "line 1: the code is a number"),
        ("CODES", "code,value\nSECRET,5\nValue,Code\n5,K2\n", "line 3: it is the header in another order"),
        ("CODES", "\n", "no units"),
        ("SEATS", "section,row,seat\nL,A,LA1\n,A,LA2\nR,A,RA1\n,A,RA2\n", "line 3: the section is empty"),
        ("SEATS", "section,row,seat\n,A,LA1\nL,A,LA2\n", "line 2: the section is empty"),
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


def test_orders_that_exchanged_seats_are_told_how(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE hall 0 SEATS")
    server.call("SECKILL.ADDUNITS hall row UNITS 3 A B C")
    server.call("SECKILL.DECR hall ORDER o1")
    server.call("SECKILL.DECR hall ORDER o2")
    file = site.file(HEADER + "o1,sold,1,B\no2,sold,1,A\n")
    assert "import one of them with free seats, and then this file again" in server.run("import", "hall", file).out
    server.run("import", "hall", site.file(HEADER + "o1,sold,1,C\n")).ok()
    assert "2 changed" in server.run("import", "hall", file).ok()
    server.run("diff", "hall", file).ok()


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("AB12\n\ufeffCD34\n", "AB12,CD34"),
        ("\ufeffcode\nAB12\n\ufeffCode\nCD34\nCODE\n", "AB12,CD34"),
        ("Batch1\ncode\nAB12\n", "AB12"),
        ("code\nBatch1\nAB12\nCOUPON\n", "Batch1,AB12,COUPON"),
        ("code\nCOUPON\nAB12\n", "COUPON,AB12"),
        ("name,code\nGift card,AB12\n", "AB12"),
        ("code\n1234 5678\n2345 6789\n", "1234 5678,2345 6789"),
        ('{"code":"A;1"}\n{"code":"b c"}\n', "A;1,b c"),
        (' code\n------\n "AB12\n CD34\n(2 rows)\n', '"AB12,CD34'),
        ("+------+\n| code |\n+------+\n| AB12 |\n+------+\n", "AB12"),
        ("WELCOME\nSAVE10\nSAVE20\n", "WELCOME,SAVE10,SAVE20"),
        ("COUPON10\nFREESHIP\n2FOR1\n", "COUPON10,FREESHIP,2FOR1"),
        ("code_1\ncode_2\n", "code_1,code_2"),
        ("1e5\n2E7\n", "1e5,2E7"),
    ],
)
def test_a_file_adds_its_codes_and_nothing_else(site: Site, server: Server, text: str, codes: str) -> None:
    server.call("SECKILL.CREATE sale 0 CODES")
    server.run("add-units", "sale", site.file(text)).ok()
    assert server.call("SECKILL.DECR sale", server.sale("sale")["stock"], "ORDER", "o")[3] == codes.encode().split(b",")


@pytest.mark.parametrize("letters", [string.ascii_uppercase, string.ascii_letters, "abcdef", ""])
def test_random_codes_need_no_header(site: Site, letters: str) -> None:
    pick = random.Random(1)
    for size in [1, 2, 3, 5, 60] * 40:
        codes = {"".join(pick.choices(letters + string.digits, k=8)): None for _ in range(size)}
        with site.file("\n".join(codes)).open("rb") as file:
            assert read_codes(Source(file)).size == len(codes)


def create(server: Server, kind: str, *keys: str) -> None:
    for key in keys:
        server.call(f"SECKILL.CREATE {key} 0 {kind} LIMIT 9")
        server.call(f"SECKILL.ADDUNITS {key} row UNITS 6 K1 K2 K3 K4 K5 K6")


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize("kind", ["SEATS", "CODES"])
def test_units_without_an_order_stay_off_sale(site: Site, server: Server, kind: str, options: list[str]) -> None:
    create(server, kind, "sale", "copy", "third")
    server.call("SECKILL.ALTER sale RETAIN 1")
    server.call("SECKILL.DECR sale 1 ORDER forgotten BUYER ann")
    wait_until(lambda: not server.call("SECKILL.ORDER sale forgotten"))
    server.call("SECKILL.ALTER sale RETAIN 3600000")
    server.call("SECKILL.DECR sale 2 ORDER shrunk BUYER ann")
    server.call("SECKILL.AMEND sale shrunk -1 less NORESTOCK")
    server.call("SECKILL.DECR sale 1 ORDER refunded BUYER ann")
    server.call("SECKILL.REFUND sale refunded NORESTOCK")
    file = site.file(server.run("export", "sale", *options).ok())
    assert "a unit without an order (line " in server.run("diff", "copy", file).out
    assert "copy would have 2 units" in server.run("import", "copy", file, "--dry-run").ok()
    server.run("import", "copy", file).ok()
    server.run("import", "third", site.file(server.run("export", "copy", *options).ok())).ok()
    database = site.file("order,state,quantity\nshrunk,sold,1\nrefunded,refunded,1\n")
    rows = 5 if kind == "SEATS" else 4
    for key in "sale", "copy", "third":
        server.run("diff", key, file).ok()
        server.run("diff", key, database).ok()
        assert (
            server.run("import", key, file).ok() == f"{rows} orders: {rows} unchanged.\n{key} has 2 units available.\n"
        )
        assert server.call(f"SECKILL.DECR {key} 2 ORDER next BUYER bob")[3] == [b"K5", b"K6"]


def test_an_export_repairs_a_sale_that_missed_an_amendment(site: Site, server: Server) -> None:
    create(server, "CODES", "sale", "behind")
    for key in "sale", "behind":
        server.call(f"SECKILL.DECR {key} 2 ORDER o BUYER ann")
    server.call("SECKILL.AMEND sale o -1 less")
    assert "1 changed, 1 unchanged" in server.run("import", "behind", site.file(server.run("export", "sale").ok())).ok()
    assert server.call("SECKILL.UNITS behind 0") == server.call("SECKILL.UNITS sale 0")


def test_export_tells_of_codes_that_it_cannot_name(server: Server) -> None:
    create(server, "CODES", "sale")
    server.call("SECKILL.DECR sale 3 ORDER o BUYER ann HOLD 3600000")
    server.call("SECKILL.AMEND sale o -2 less NORESTOCK")
    assert "lacks 2 codes" in server.run("export", "sale").err


@pytest.mark.parametrize("state", ["refunded", "sold"])
def test_a_refunded_order_spends_codes_that_a_later_file_names(site: Site, server: Server, state: str) -> None:
    server.call("SECKILL.CREATE sale 0 CODES")
    server.call("SECKILL.ADDUNITS sale 1 UNITS 3 K1 K2 K3")
    server.run("import", "sale", site.file(HEADER + "o,refunded,1,\n")).ok()
    file = site.file(HEADER + "o,refunded,1,K1\n")
    assert "the codes differ" in server.run("diff", "sale", file).out
    later = site.file(f"{HEADER}o,{state},1,K1\n")
    assert server.run("import", "sale", later).ok() == "1 order: 1 changed.\nsale has 2 units available.\n"
    assert "1 unchanged" in server.run("import", "sale", file).ok()
    server.run("diff", "sale", file).ok()
    assert "refunded with other codes" in server.run("import", "sale", site.file(HEADER + "o,refunded,1,K3\n")).out
    assert server.call("SECKILL.DECR sale ORDER next")[3] == [b"K2"]
