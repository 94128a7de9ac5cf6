//! What the files of format 2 hold.

use harness::Client;

use super::Format;
use super::looking::{assert_info, assert_replies, backlog, orders};

pub const FORMAT: Format = Format {
    folder: "format-2",
    locks: &["shared", "kept", "multi-1", "multi-2"],
    sales: &["sale", "line", "ended", "undrawn", "drawn"],
    assert_shown: |client| {
        assert_locks_are_whole(client);
        assert_orders_are_whole(client);
        assert_queues_are_whole(client);
    },
    assert_hidden: |client| {
        assert_backlogs_are_whole(client);
        assert_ids_and_windows_are_whole(client);
        assert_queues_go_on(client);
        assert_holders_are_whole(client);
    },
};

// What the clock and chance gave when the files were written.
const WRITER_FENCE: &str = "1798281341721330";
const READER_FENCE: &str = "1798281341825638";
const KEPT_FENCE: &str = "1798281342424611";
const MULTI_FENCE: &str = "1798281342514644";
const LATE_UNTIL: &str = "2113641339495";
const SERVED_DEADLINE: &str = "2113641340935";
const DRAWN_SEED: &str = "4a0d4071b952e5557f2a5f80789691d02bd2a6eab1a972ddacbbbda39daa9bff";
const DRAWN_ORDERS: &str = "a queued 3, b queued 1, c queued 2, d sold nil, e queued 4";
const UNDRAWN_COMMITMENT: &str = "e74ab7aad9c5c7cde171eaeca7575c45c3f8fb124293fa37f0a5dddcb2a85091";
const UNDRAWN_SEED: &str = "aecb891ae17b05c1bbd8a0a8486abee28cac0ad5961140d4e745745eb576e588";
const UNDRAWN_ORDERS: &str = "a sold nil, b queued 2, c queued 1, d queued 3";

const PLACES: [&str; 3] = ["order", "state", "position"];

fn assert_locks_are_whole(client: &mut Client) {
    assert_info(
        client,
        "shared",
        &format!("token writer fence {WRITER_FENCE} entries 1 mode shared holders 2"),
    );
    assert_info(client, "kept", &format!("token nil fence {KEPT_FENCE} holders 0"));
    for key in ["multi-1", "multi-2"] {
        assert_info(
            client,
            key,
            &format!("token both fence {MULTI_FENCE} entries 1 mode exclusive holders 1"),
        );
    }
}

fn assert_orders_are_whole(client: &mut Client) {
    assert_info(
        client,
        "sale",
        "stock 7 available 0 held 2 sold 5 lost 3 shortfall 2 version 7 late 315360000000",
    );
    assert_eq!(
        orders(client, "sale", &["order", "state", "buyer", "quantity", "ordered", "data", "late"]),
        format!(
            "amended sold ann 4 3 price=5 nil, lost refunded bob 2 2 nil nil, late expired cy 1 1 nil {LATE_UNTIL}, \
             closed expired cy 1 1 nil nil, revived sold cy 1 1 nil nil, batched held di 2 2 note nil"
        )
    );
    let sold = ["ann", "bob", "cy"]
        .map(|buyer| client.call(format!("SECKILL.BUYER sale {buyer}")).field("sold").int());
    assert_eq!(sold, [4, 0, 1]);
}

fn assert_queues_are_whole(client: &mut Client) {
    assert_info(client, "line", "available 1 held 1 queue 2 queued 3 maxqueue 3 backlog 8");
    assert_eq!(
        orders(client, "line", &PLACES),
        "first cancelled nil, served held nil, next queued 1, left cancelled nil, last queued 2"
    );
    assert_eq!(client.call("SECKILL.ORDER line served").field("deadline"), SERVED_DEADLINE);
    assert_eq!(client.call("SECKILL.BUYER line eve").field("queued"), "2");
    assert_eq!(orders(client, "ended", &PLACES), "unserved expired nil");

    assert_info(client, "undrawn", &format!("queue 4 commitment {UNDRAWN_COMMITMENT} seed nil"));
    assert_eq!(orders(client, "undrawn", &PLACES), "a queued nil, b queued nil, c queued nil, d queued nil");
    assert_info(client, "drawn", &format!("sold 1 queue 4 seed {DRAWN_SEED}"));
    assert_eq!(orders(client, "drawn", &PLACES), DRAWN_ORDERS);
}

fn assert_backlogs_are_whole(client: &mut Client) {
    assert_eq!(
        backlog(client, "sale", 14),
        [
            "held order amended quantity 3 data price=5",
            "amended order amended quantity 5 data price=5 delta 2 id more from held",
            "sold order amended quantity 5 data price=5",
            "amended order amended quantity 4 data price=5 delta -1 id broken norestock 1 from sold",
            "sold order lost quantity 2",
            "refunded order lost quantity 2 norestock 1",
            "held order late quantity 1",
            "expired order late quantity 1",
            "held order closed quantity 1",
            "expired order closed quantity 1",
            "held order revived quantity 1",
            "expired order revived quantity 1",
            "sold order revived quantity 1 from expired",
            "held order batched quantity 2 data note",
        ]
    );
    assert_eq!(
        backlog(client, "line", 8),
        [
            "held order first quantity 2",
            "queued order served quantity 1",
            "queued order next quantity 2 data seat",
            "queued order left quantity 1",
            "cancelled order left quantity 1 from queued",
            "queued order last quantity 1",
            "cancelled order first quantity 2",
            "held order served quantity 1 from queued",
        ]
    );
}

fn assert_ids_and_windows_are_whole(client: &mut Client) {
    assert_replies(
        client,
        &[
            ("AMEND sale amended 2 more", "[OK 4 0]"),
            ("AMEND sale amended -1 broken NORESTOCK", "[OK 4 0]"),
            ("AMEND sale amended -1 broken", "[CONFLICT 4 0]"),
            ("REFUND sale lost NORESTOCK", "[OK 0]"),
            ("CANCEL sale batched", "[OK 2]"),
            ("SETSTOCK sale 9 6", "[STALE 0 0]"),
            ("SETSTOCK sale 9 7", "[CONFLICT 0 0]"),
            ("SETSTOCK sale 8 7", "[OK 0 0]"),
            ("SETSTOCK sale 20 8", "[OK 12 0]"),
            ("CONFIRM sale closed", "[EXPIRED 0]"),
            ("CONFIRM sale late", "[OK 1]"),
        ],
    );
}

/// A queued order keeps the hold that it is to have, and a draw keeps its secret seed and its ranking.
fn assert_queues_go_on(client: &mut Client) {
    assert_replies(client, &[("RESTOCK line 2 more", "[OK 0 2]"), ("ALTER undrawn START 0", "OK")]);
    assert_eq!(
        orders(client, "line", &["state", "data"]),
        "cancelled nil, held nil, held seat, cancelled nil, sold nil"
    );
    assert_info(client, "undrawn", &format!("seed {UNDRAWN_SEED}"));
    assert_eq!(orders(client, "undrawn", &PLACES), UNDRAWN_ORDERS);
}

fn assert_holders_are_whole(client: &mut Client) {
    assert_replies(
        client,
        &[
            ("LOCK kept 1000 TOKEN job", "nil"),
            ("MUNLOCK 2 multi-1 multi-2 both ENTRY transfer", "2"),
            ("UNLOCK shared left", "0"),
            ("UNLOCK shared writer", "0"),
            ("UNLOCK shared writer ENTRY reading", "1"),
        ],
    );
    assert_info(client, "shared", &format!("token reader fence {READER_FENCE} entries 2 holders 1"));
    assert!(client.call("SECKILL.INFO shared").field("ttl").int() > 100_000, "the renewal was kept");
}
