//! What a release stored opens whole in every later one.

use std::net::TcpListener;

use harness::{Client, Server, ServerBuilder, project_root, wait_until};

fn stored(name: &str) -> Vec<u8> {
    std::fs::read(project_root().join("tests/fixtures/format-1").join(name)).unwrap()
}

/// Opens the data on a replica, which expires nothing however old the files are by now.
fn open(builder: ServerBuilder, load: impl FnOnce(&mut Client)) -> Server {
    let silent_primary = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = silent_primary.local_addr().unwrap().port();
    let server = builder.set(format!("replicaof 127.0.0.1 {port}")).set("replica-read-only no").start();
    let mut client = server.client();
    load(&mut client);
    assert_lock_is_whole(&mut client);
    assert_sales_are_whole(&mut client);
    client.call("REPLICAOF NO ONE");
    assert_hidden_state_is_whole(&mut client);
    assert!(!server.log().contains("seckill: Refused"), "{}", server.log());
    server
}

fn assert_lock_is_whole(client: &mut Client) {
    let lock = client.call("SECKILL.INFO lock");
    assert_eq!(
        ["token", "fence", "entries"].map(|name| lock.field(name).to_string()),
        ["holder", "1798222009011696", "2"]
    );
    assert_eq!(client.call("PEXPIRETIME lock"), "200000000000000");
}

fn assert_sales_are_whole(client: &mut Client) {
    let sale = "[type sale state paused stock 90 available 77 held 1 sold 12 orders 6 buyers 4 limit 9 start 1767225600000 \
                end 221845392000000 hold 315360000000 retain 315360000000 stream events backlog 10 now";
    let brief = "[type sale state open stock 5 available 4 held 0 sold 1 orders 0 buyers 0 limit nil start nil end nil \
                 hold nil retain 1 stream nil backlog 0 now";
    for (key, start) in [("sale", sale), ("brief", brief)] {
        let info = client.call(format!("SECKILL.INFO {key}")).to_string();
        assert!(info.starts_with(start), "{info}");
    }
    let orders = [
        "[order held state held buyer ann quantity 1 created 1798222009522 deadline 2113582009522]",
        "[order sold state sold buyer ann quantity 3 created 1798222009522 deadline nil]",
        "[order cancelled state cancelled buyer bob quantity 4 created 1798222009522 deadline nil]",
        "[order refunded state refunded buyer bob quantity 5 created 1798222009524 deadline nil]",
        "[order expired state expired buyer cy quantity 6 created 1798222009524 deadline nil]",
        "[order early state cancelled buyer nil quantity 0 created 1798222009725 deadline nil]",
    ];
    assert_eq!(client.call("SECKILL.SCAN sale 0"), format!("[0 [{}]]", orders.join(" ")));
    assert_eq!(
        client.call("SECKILL.BUYER sale ann"),
        format!("[held 1 sold 5 orders [{} {}]]", orders[1], orders[0])
    );
    assert_eq!(client.call("SECKILL.BUYER sale di"), "[held 0 sold 7 orders []]");
}

/// Entries, restock ids and the backlog show only when they are used.
fn assert_hidden_state_is_whole(client: &mut Client) {
    let unlock =
        ["ENTRY outer", "ENTRY inner", ""].map(|entry| format!("SECKILL.UNLOCK lock holder {entry}"));
    assert_eq!(client.pipeline(unlock), ["0", "1", "1"]);
    let setup = ["MULTI", "SECKILL.ALTER sale RETAIN 0", "SECKILL.RESTOCK sale -1 withdrawn", "EXEC"];
    assert_eq!(client.pipeline(setup)[3][1][0], "CONFLICT");
    client.call("SECKILL.ALTER sale STREAM events");
    wait_until("the backlog is out", || client.call("XLEN events").int() >= 10);
    let entries = client.call("XRANGE events - + COUNT 10");
    let events = entries
        .items()
        .iter()
        .map(|entry| format!("{} {}", entry[1].field("event"), entry[1].field("quantity")));
    assert_eq!(
        events.collect::<Vec<_>>().join(", "),
        "held 3, sold 3, held 4, extended 4, cancelled 4, sold 5, refunded 5, held 6, expired 6, sold 7"
    );
}

#[test]
fn an_rdb_of_format_1_opens() {
    let server = open(Server::builder().file("dump.rdb", stored("dump.rdb")), |_| {});
    assert_eq!(server.client().call("GET counter"), "7");
}

#[test]
fn both_kinds_of_aof_of_format_1_open() {
    for name in ["history.aof", "rewritten.aof"] {
        let server =
            open(Server::builder().set("appendonly yes").file("appendonly.aof", stored(name)), |_| {});
        assert_eq!(server.client().call("GET counter"), "7");
    }
}

#[test]
fn dumps_of_format_1_restore() {
    open(Server::builder(), |client| {
        for (key, expiry) in [("lock", "200000000000000"), ("sale", "0"), ("brief", "0")] {
            let dump = stored(&format!("{key}.dump"));
            assert_eq!(
                client.call_args(&[b"RESTORE", key.as_bytes(), expiry.as_bytes(), &dump, b"ABSTTL"]),
                "OK"
            );
        }
    });
}
