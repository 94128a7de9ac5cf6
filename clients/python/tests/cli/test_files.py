"""Files as databases and spreadsheets save them."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from harness import Server, Site

from seckill.cli.files.orders import Order, OrderFile
from seckill.cli.files.table import Source
from seckill.cli.files.times import TimeReader
from seckill.cli.files.units import read_codes
from seckill.cli.problems import Problem

DEADLINE = int(datetime(2099, 3, 24, 15, 6, 7, tzinfo=UTC).timestamp()) * 1000
CLEAN = "order,state,quantity,buyer,deadline\n007,held,2,Zoë,2099-03-24T15:06:07Z\n008,sold,1,,\n"
PSQL = " order | state | quantity | data\n-------+-------+----------+------\n"
BOX = "+---+---+\n| order | state | quantity | data |\n+---+---+\n"
SAVED: dict[str, str | bytes] = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "Excel's UTF-8": "\ufeffsep=,\r\n" + CLEAN.replace("\n", "\r\n"),
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "an old Mac's line ends": CLEAN.replace("\n", "\r"),
    "a title, empty rows and more columns": (
        'Orders; March,,,,,\n,,,,,\nNote,Buyer ID,QTY,Deadline,Status,Order ID\n"a,\nb",Zoë,2.00,3/24/2099 3:06:07 PM,'
        'Held,"=""007"""\n\n,,1,,SOLD,008\n,,,,,\n'
    ),
    "a row's id beside the order's": "id,order_id,state,quantity,buyer,deadline\n1,007,held,2,Zoë,4078047967\n"
    "2,008,sold,1,\\N,\\N\n",
    "psql": " order | state | quantity | buyer |        deadline\n-------+-------+----------+-------+------------\n"
    " 007   | held  |        2 | Zoë   | 2099-03-24 23:06:07+08\n 008   | sold  |        1 |       | \n(2 rows)\n\n",
    "psql -A": CLEAN.replace(",", "|") + "(2 rows)\n",
    "mysql": "+---+---+\n| order | state | quantity | buyer | deadline |\n+---+---+\n"
    "| 007   | held  |        2 | Zoë   | 2099-03-24 15:06:07 |\n| 008   | sold  |        1 | NULL  | NULL |\n"
    "+---+---+\n2 rows in set (0.00 sec)\n",
    "spaces after commas": CLEAN.replace(",", ", "),
    "two files joined": CLEAN.replace("008", "\ufeffOrder,State,Quantity,Buyer,Deadline\n\ufeff008"),
    "mysql --batch": CLEAN.replace(",,", ",NULL,NULL").replace(",", "\t"),
    "JSON lines": '{"order":"007","state":"held","quantity":2,"buyer":"Zoë","deadline":4078047967000}\n\n'
    '{"Buyer":null,"state":"sold","quantity":"1","order":"008"}',
}


def source(site: Site, content: str | bytes) -> Source:
    return Source(site.enter_context(site.file(content).open("rb")))


def read(site: Site, content: str | bytes) -> list[Order]:
    return [order._replace(line=0) for order in OrderFile(source(site, content), TimeReader(UTC), has_names=False)]


@pytest.mark.parametrize("form", SAVED)
def test_each_form_gives_the_same_orders(site: Site, form: str) -> None:
    assert read(site, SAVED[form]) == [
        Order(b"007", "held", 2, "Zoë".encode(), DEADLINE, None, None, None),
        Order(b"008", "sold", 1, b"", None, None, None, None),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        (b"PK\x03\x04\x14\x00", "workbook"),
        ('[\n  {"order": "a"}\n]', "JSON array"),
        ("a,sold,1\n", "no header"),
        ("order,state,quantity,State\n", "line 1: columns 2 and 4 are both the state"),
        (CLEAN.encode("cp1252"), "line 2: the buyer is not UTF-8"),
        (CLEAN + '9,sold,"1,200",,\n', "line 4: the column quantity"),
        (CLEAN + "1.23457E+17,sold,1,,\n", "line 4: the order looks like a number that a spreadsheet has rounded"),
        (CLEAN + "1.23457e+11,sold,1,,\n", "line 4: the order looks like a number"),
        (CLEAN + "1.23457E11,sold,1,,\n", "line 4: the order looks like a number"),
        ("9,sold,1,Ann,x\n" + CLEAN, "line 1: it looks like an order"),
        ('order, state, quantity, data\na, sold, 1, "gift\nb, sold, 1, x\n', "line 2: a quote"),
        ('order, state, quantity, data\na, sold, 1, "abc" d\n', "line 2: a quote"),
        ('order|state|quantity|data\na|sold|1|"gift\nb|sold|1|12"\n(2 rows)\n', "line 2: a quote"),
        ('order\tstate\tquantity\tdata\na\tsold\t1\t"gift\nb\tsold\t1\t12"\n', "line 2: a quote"),
        (BOX + "| a | sold | 1 | a|b |\n", "line 4: it does not fit"),
        (BOX + "| a | sold | 1 | a|b\nc |\n", "line 4: it does not fit"),
        (BOX + "| a | sold | 1 | a\nb |\n", "line 4: it does not fit"),
        (PSQL + " a | sold | 1 | a|\n", "line 3: it does not fit"),
        (CLEAN + "9 ,sold,1,,\n", "line 4: the order starts or ends with a space"),
        (CLEAN + "9,sold,1,Lee, Ann,x\n", "line 4: it has 6 cells"),
        (CLEAN + '9,sold,1,"Ann,\n10,sold,1,,\n', "line 4: a quote"),
        (CLEAN + "9,sold,1", "line 4: the file ends in the middle"),
        (CLEAN + "007,sold,2,Zoë,\n", "line 4: the order 007 is also on line 2"),
        ("sale,order,state,quantity\na,1,sold,1\nb,2,sold,1\n", "line 3: the sale differs"),
        ('{"order":1.5e20,"state":"sold","quantity":1}', "line 1: the order is a number that may have been rounded"),
    ],
)
def test_a_doubtful_file_gets_its_line_and_cause(site: Site, content: str | bytes, cause: str) -> None:
    with pytest.raises(Problem, match=cause):
        read(site, content)


@pytest.mark.parametrize(
    "text",
    [
        *("2099-03-24T15:06:07.000Z", "2099-03-24 10:06:07-05", "2099-03-24 20:36:07 +0530", "2099/3/24 23:06:07"),
        *("24.03.2099 23:06:07", "24/03/2099 23:06:07", "Mar 24, 2099 11:06:07 PM", "2099年3月24日 23:06:07"),
        *("Tue, 24 Mar 2099 15:06:07 GMT", "4078047967", "4078047967000"),
    ],
)
def test_spellings_of_a_time(text: str) -> None:
    assert TimeReader(ZoneInfo("Asia/Shanghai")).read(text) == DEADLINE


@pytest.mark.parametrize(
    ("text", "zone", "cause"),
    [
        ("2099-03-24 15:06", None, "--timezone"),
        ("01/02/2099 15:06", "UTC", "--date-order"),
        ("30-01-15 10:00Z", None, "two digits.*--date-order"),
        ("30-Jan-15 10:00Z", None, "two digits.*--date-order"),
        ("2099-03-24 15:06 CST", "UTC", "not an offset"),
        ("2030-10-27 02:30", "Europe/Berlin", "clocks"),
        ("2099-03-24", "UTC", "time of day"),
        ("72748.62", "UTC", "time of day"),
    ],
)
def test_a_time_with_two_meanings_is_refused(text: str, zone: str | None, cause: str) -> None:
    with pytest.raises(ValueError, match=cause):
        TimeReader(ZoneInfo(zone) if zone else None).read(text)


@pytest.mark.parametrize(
    "content",
    ["007\r\n\r\nK-2 \r\n", "Vouchers\n\nCode\n007\nK-2", "Codes\nvalue;code\n5;007\n5; K-2\n", '"007"\n"K-2"'],
)
def test_forms_of_a_file_of_codes(site: Site, content: str) -> None:
    assert list(read_codes(source(site, content)).new_groups()) == [[b"007", b"K-2"]]


@pytest.mark.parametrize(("header", "edge"), [(PSQL, ""), (BOX, "|")])
def test_a_quote_in_a_ruled_table_is_data(site: Site, server: Server, header: str, edge: str) -> None:
    server.call("SECKILL.CREATE sale 5")
    values = '"gift', "x", '"abc" d', '"e"'
    rows = "".join(f"{edge} o{at} | sold | 1 | {value} {edge}\n" for at, value in enumerate(values))
    assert "4 added" in server.run("import", "sale", site.file(header + rows)).ok()
    for at, value in enumerate(values):
        assert value.encode() in server.call(f"SECKILL.ORDER sale o{at}")


@pytest.mark.parametrize(("order", "text"), [("ymd", "60-01-15"), ("dmy", "15-Jan-60"), ("mdy", "1/15/60")])
def test_a_year_of_two_digits_needs_the_date_order(site: Site, server: Server, order: str, text: str) -> None:
    server.call("SECKILL.CREATE sale 5")
    file = site.file(f"order,state,quantity,deadline\no,held,1,{text} 10:00Z\n")
    assert "--date-order" in server.run("import", "sale", file).problem()
    server.run("import", "sale", file, "--date-order", order).ok()
    assert datetime(2060, 1, 15, 10, tzinfo=UTC).timestamp() * 1000 in server.call("SECKILL.ORDER sale o")


def test_the_options_settle_what_a_file_leaves_open(site: Site, server: Server) -> None:
    server.call("SECKILL.CREATE sale 5")
    file = site.file("Nr;state;qty;deadline\n张;held;1;01/02/2099 08:00\n".encode("gbk"))
    options = "--encoding", "gbk", "--column", "order=Nr", "--date-order", "dmy", "--timezone", "+08:00"
    server.run("import", "sale", file, *options).ok()
    assert datetime(2099, 2, 1, tzinfo=UTC).timestamp() * 1000 in server.call("SECKILL.ORDER sale 张")
    for option in "--encoding", "--column", "--timezone":
        assert option in server.run("import", "sale", file, option, "nonsense").problem()
