//! What the files of format 1 hold.

use harness::{Client, wait_until};

use super::Format;

pub const FORMAT: Format = Format {
    folder: "format-1",
    locks: &["lock"],
    sales: &["sale", "brief"],
    assert_shown: |client| {
        assert_lock_is_whole(client);
        assert_sales_are_whole(client);
    },
    assert_hidden: assert_hidden_state_is_whole,
};

fn assert_lock_is_whole(client: &mut Client) {
    let lock = client.call("SECKILL.INFO lock");
    assert_eq!(
        ["token", "fence", "entries"].map(|name| lock.field(name).to_string()),
        ["holder", "1798222009011696", "2"]
    );
}

fn assert_sales_are_whole(client: &mut Client) {
    let sale = "[type sale state paused stock 90 available 77 held 1 sold 12 orders 6 buyers 4 limit 9 start 1767225600000 \
                end 221845392000000 hold 315360000000 retain 315360000000 stream events backlog 10 now";
    let brief = "[type sale state open stock 5 available 4 held 0 sold 1 orders 0 buyers 0 limit nil start nil end nil \
                 hold nil retain 1 stream nil backlog 0 now";
    for (key, start) in [("sale", sale), ("brief", brief)] {
        let info = client.call(format!("SECKILL.INFO {key}")).to_string();
        let unused =
            "late nil lost 0 shortfall 0 version nil queue 0 queued 0 maxqueue nil commitment nil seed nil";
        assert!(info.starts_with(start) && info.contains(unused), "{info}");
    }
    let orders = [
        "[order held state held buyer ann quantity 1 created 1798222009522 deadline 2113582009522 data nil ordered 1 late nil position nil units nil]",
        "[order sold state sold buyer ann quantity 3 created 1798222009522 deadline nil data nil ordered 3 late nil position nil units nil]",
        "[order cancelled state cancelled buyer bob quantity 4 created 1798222009522 deadline nil data nil ordered 4 late nil position nil units nil]",
        "[order refunded state refunded buyer bob quantity 5 created 1798222009524 deadline nil data nil ordered 5 late nil position nil units nil]",
        "[order expired state expired buyer cy quantity 6 created 1798222009524 deadline nil data nil ordered 6 late nil position nil units nil]",
        "[order early state cancelled buyer nil quantity 0 created 1798222009725 deadline nil data nil ordered 0 late nil position nil units nil]",
    ];
    assert_eq!(client.call("SECKILL.SCAN sale 0"), format!("[0 [{}]]", orders.join(" ")));
    assert_eq!(
        client.call("SECKILL.BUYER sale ann"),
        format!("[held 1 sold 5 orders [{} {}] queued 0]", orders[1], orders[0])
    );
    assert_eq!(client.call("SECKILL.BUYER sale di"), "[held 0 sold 7 orders [] queued 0]");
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
