//! `SETSTOCK`, and the shortfall that a low count leaves.

use crate::support::{Pair, play, play_every_way};

#[test]
fn a_count_does_not_put_missing_units_on_sale() {
    play(
        "SECKILL.CREATE s 10
         MULTI ; times 6 SECKILL.DECR s ORDER o# HOLD 500 ; SECKILL.SETSTOCK s 3 1 ; SECKILL.INFO s ; EXEC \
             => [_ _ _ _ [_ [OK 0 3] {stock 6 available 0 held 6 shortfall 3}]]
         replica: SECKILL.INFO s ..> {stock 3 available 3 held 0 shortfall 0}",
    );
}

#[test]
fn a_count_does_not_undo_live_sales() {
    play_every_way(
        "SECKILL.SETSTOCK s 10 7 ~> [NOTFOUND 0 0]
         SECKILL.CREATE s 8 STREAM out ; SECKILL.DECR s 4
         SECKILL.INFO s => {version nil lost 0 shortfall 0}
         SECKILL.SETSTOCK s 10 7 => [OK 6 0]
         SECKILL.SETSTOCK s 10 7 => [OK 6 0]
         SECKILL.SETSTOCK s 12 6 ~> [STALE 6 0]
         SECKILL.SETSTOCK s 10 6 ~> [STALE 6 0]
         SECKILL.SETSTOCK s 12 7 ~> [CONFLICT 6 0]
         replica: SECKILL.INFO s => {stock 10 available 6 sold 4 version 7}
         XLEN out => 1
         SECKILL.SETSTOCK s 9007199254740991 9007199254740991 => [OK 9007199254740987 0]
         SECKILL.RESTOCK s 1 r ~> ERR",
    );
}

#[test]
fn restock_adds_to_the_total_and_a_repeated_count_does_not_undo_it() {
    play_every_way(
        "SECKILL.CREATE s 5 ; SECKILL.DECR s 5
         SECKILL.SETSTOCK s 0 1 => [OK 0 5]
         SECKILL.RESTOCK s -1 down ~> [SOLDOUT 0 0]
         SECKILL.RESTOCK s 3 first => [OK 0 3]
         SECKILL.INFO s => {stock 5 shortfall 2}
         SECKILL.RESTOCK s 3 second => [OK 1 3]
         SECKILL.SETSTOCK s 0 1 => [OK 1 0]
         SECKILL.SETSTOCK s 6 1 ~> [CONFLICT 1 0]
         SECKILL.SETSTOCK s 5 2 => [OK 0 0]",
    );
}

#[test]
fn the_total_includes_lost_units() {
    play_every_way(
        "SECKILL.CREATE s 10 ; SECKILL.DECR s 4 ORDER o ; SECKILL.AMEND s o -3 a NORESTOCK
         SECKILL.SETSTOCK s 10 1 => [OK 6 0]
         SECKILL.SETSTOCK s 2 2 => [OK 0 2]
         SECKILL.REFUND s o NORESTOCK => [OK 1]
         SECKILL.INFO s => {stock 0 available 0 lost 4 shortfall 2}",
    );
}

#[test]
fn no_order_ends_for_a_shortfall_and_units_that_come_back_pay_it_off_first() {
    let mut pair = Pair::start();
    pair.play(
        "SECKILL.CREATE s 8 ; times 4 SECKILL.DECR s 2 ORDER o# HOLD 600000 ; SECKILL.SETSTOCK s 4 1
         SECKILL.DECR s ~> [SOLDOUT 0 0]
         SECKILL.AMEND s o1 1 a ~> [SOLDOUT 2 0]
         SECKILL.EXTEND s o1 900000 => [OK _]
         SECKILL.CONFIRM s o1 => [OK 2]",
    );
    for (change, taken, available, shortfall) in
        [("AMEND s o1 -1 a", 7, 0, 3), ("CANCEL s o2", 5, 0, 1), ("REFUND s o3", 3, 1, 0)]
    {
        pair.play(&format!(
            "SECKILL.{change}
             replica: SECKILL.INFO s => {{stock {} available {available} shortfall {shortfall}}}",
            taken + available
        ));
    }
}
