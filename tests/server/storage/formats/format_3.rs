//! What the files of format 3 hold.

use harness::Client;

use super::Format;
use super::looking::{assert_info, assert_replies, backlog, orders};

pub const FORMAT: Format = Format {
    folder: "format-3",
    locks: &["lock"],
    sales: &["sale", "daily", "hall", "vouchers"],
    assert_shown,
    assert_hidden,
};

fn assert_shown(client: &mut Client) {
    assert_info(client, "lock", "token holder entries 1");
    assert_info(client, "sale", "available 4 held 3 sold 3 stream events backlog 2");
    assert_eq!(
        orders(client, "sale", &["order", "state", "buyer", "quantity", "ordered", "data", "deadline"]),
        "paid sold ann 2 1 nil nil, imported held bob 3 4 note 2082758400000, plain sold nil 1 1 nil nil"
    );
    assert_info(client, "daily", "sold 3 limit 3 period 315360000000 renews 2082585600000");
    assert_info(client, "hall", "kind seats available 3 held 2 sold 2 lost 1");
    assert_eq!(
        orders(client, "hall", &["order", "state", "units"]),
        "swapped sold [A3], held held [B1 B2], late expired [A2]"
    );
    assert_info(client, "vouchers", "kind codes available 1 held 1 sold 1 lost 1");
    assert_replies(
        client,
        &[
            (
                "UNITS hall 0 COUNT 9",
                "[0 [[A1 free nil] [A2 free nil] [A3 sold swapped] [B1 held held] [B2 held held] [B3 lost nil] \
                 [B4 free nil] [B5 sold nil]]]",
            ),
            ("UNITS vouchers 0", "[0 [[K1 lost nil] [nil held held] [K3 sold imported] [nil free nil]]]"),
        ],
    );
}

/// Rows, ids, secret codes and each buyer's use of the period show only when they are used.
fn assert_hidden(client: &mut Client) {
    assert_eq!(backlog(client, "sale", 2), ["held order paid quantity 1", "sold order plain quantity 1"]);
    assert_eq!(
        backlog(client, "hall", 4),
        [
            "sold order forgotten quantity 1 units B5",
            "sold order swapped quantity 1 units A1",
            "amended order swapped quantity 1 delta 0 id swap from sold units A3",
            "held order held quantity 3 units B1\nB2\nB3",
        ]
    );
    assert_replies(
        client,
        &[
            ("DECR daily 2 BUYER ann", "[LIMIT 17 0]"),
            ("DECR daily 3 BUYER bob", "[LIMIT 17 0]"),
            ("DECR daily 1 BUYER ann", "[OK 16 1]"),
            ("ADDUNITS hall A UNITS 3 A1 A2 A3", "[OK 3 0]"),
            ("AMEND hall swapped 0 swap DROP 1 A1 PICK 1 A3", "[OK 1 0]"),
            ("REFUND hall swapped", "[OK 1]"),
            ("CANCEL hall held", "[OK 2]"),
            ("DECR hall 4 ORDER across TOGETHER", "[SOLDOUT 6 0 []]"),
            ("CONFIRM hall late", "[OK 1]"),
            ("DECR hall 2 ORDER pair TOGETHER", "[OK 3 2 [B1 B2]]"),
            ("CONFIRM vouchers held", "[OK 1]"),
            ("DECR vouchers ORDER held", "[OK 1 0 [K2]]"),
            ("DECR vouchers ORDER last", "[OK 0 1 [K4]]"),
        ],
    );
}
