//! `CREATE`, `ALTER`, `RESTOCK`, and `DECR` on a sale.

use crate::support::{Pair, play, play_every_way};

#[test]
fn create_makes_a_sale_once() {
    play_every_way(
        "SECKILL.CREATE s 10 => 1
         TYPE s => seckill-s
         PTTL s => -1
         SECKILL.INFO s ~> {type sale state open stock 10 available 10 held 0 sold 0 orders 0 buyers 0}
         SECKILL.INFO s => {backlog 0 limit nil start nil end nil hold nil retain nil stream nil}
         SECKILL.CREATE s 99 LIMIT 1 STREAM out ~> 0
         SECKILL.CREATE empty 0 => 1
         SECKILL.DECR empty ~> [SOLDOUT 0 0]
         SECKILL.CREATE most 9007199254740991 => 1
         SECKILL.DECR most 9007199254740991 BUYER b ORDER o => [OK 0 9007199254740991]
         SECKILL.REFUND most o => [OK 9007199254740991]",
    );
}

#[test]
fn alter_changes_only_what_it_names_and_zero_removes() {
    play_every_way(
        "SECKILL.ALTER s LIMIT 1 STREAM out ~> ERR
         SECKILL.CREATE s 10 LIMIT 2 START 1000000000000 END 4102444800000 HOLD 50 RETAIN 70 STREAM out
         SECKILL.ALTER s PAUSE
         SECKILL.INFO s => {state paused limit 2 hold 50}
         SECKILL.ALTER s LIMIT 3 RESUME => OK
         SECKILL.INFO s => {state open limit 3 hold 50 retain 70 stream out}
         replica: SECKILL.INFO s => {limit 3 start 1000000000000 end 4102444800000 retain 70}
         SECKILL.ALTER s LIMIT 0 START 0 END 0 HOLD 0 RETAIN 0 STREAM '' => OK
         SECKILL.INFO s => {stock 10 limit nil start nil end nil hold nil retain nil stream nil}",
    );
}

#[test]
fn end_must_be_after_start() {
    play_every_way(
        "SECKILL.CREATE s 1 START 2000000000000 END 2000000000000 STREAM out ~> ERR END START
         SECKILL.CREATE s 1 START 2000000000000 END 2000000000001 => 1
         SECKILL.ALTER s LIMIT 1 END 2000000000000 STREAM out ~> ERR END START
         SECKILL.ALTER s START 2000000000001 ~> ERR END START
         SECKILL.ALTER s START 3000000000000 END 0 => OK
         SECKILL.ALTER s END 1000000000000 START 0 => OK",
    );
}

#[test]
fn times_are_unix_milliseconds_or_rfc_3339() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 1");
    for (time, unix_ms) in [
        ("2026-11-11T00:00:00+08:00", 1_794_326_400_000_i64),
        ("2026-11-10T16:00:00Z", 1_794_326_400_000),
        ("2026-11-10t16:00:00z", 1_794_326_400_000),
        ("2026-11-10T10:30:00.250-05:30", 1_794_326_400_250),
        ("100000000000", 100_000_000_000),
        ("253402300799999", 253_402_300_799_999),
    ] {
        pair.play(&format!("SECKILL.ALTER s START {time} => OK\nSECKILL.INFO s => {{start {unix_ms}}}"));
    }
}

#[test]
fn the_first_status_that_applies_is_the_answer() {
    play_every_way(
        "SECKILL.CREATE s 9 LIMIT 2
         SECKILL.LOCK l 600000 TOKEN a
         SECKILL.DECR s BUYER b ORDER expired HOLD 1
         SECKILL.ORDER s expired ..> {state expired}
         SECKILL.DECR s BUYER b ORDER cancelled HOLD 600000
         SECKILL.CANCEL s cancelled
         SECKILL.DECR s BUYER b ORDER refunded
         SECKILL.REFUND s refunded
         SECKILL.DECR s BUYER b ORDER held HOLD 600000
         SECKILL.DECR s BUYER b ORDER sold
         SECKILL.ALTER s PAUSE START 4102444800000

         // Every later reason applies to each of these too.
         SECKILL.DECR s 8 ORDER cancelled LOCK l x ~> ERR BUYER
         SECKILL.DECR s 8 BUYER c ORDER cancelled LOCK l x ~> [CANCELLED 7 0]
         SECKILL.DECR s 8 BUYER c ORDER expired LOCK l x ~> [EXPIRED 7 0]
         SECKILL.DECR s 8 BUYER c ORDER refunded LOCK l x ~> [REFUNDED 7 0]
         SECKILL.DECR s 8 BUYER b ORDER sold LOCK l x ~> [CONFLICT 7 0]
         SECKILL.DECR s BUYER c ORDER held LOCK l x ~> [CONFLICT 7 0]
         SECKILL.DECR s BUYER b ORDER held LOCK l x => [OK 7 0]
         SECKILL.DECR s BUYER b ORDER sold LOCK l x => [OK 7 0]
         SECKILL.DECR s 8 BUYER b ORDER new LOCK l x ~> [NOTOWNER 7 0]
         SECKILL.DECR s 8 BUYER b ORDER new LOCK l a ~> [NOTSTARTED 7 0]
         SECKILL.INFO s => {state notstarted}
         SECKILL.ALTER s START 0 END 1000000000000
         SECKILL.DECR s 8 BUYER b ORDER new ~> [ENDED 7 0]
         SECKILL.INFO s => {state ended}
         SECKILL.ALTER s END 0
         SECKILL.DECR s 8 BUYER b ORDER new ~> [PAUSED 7 0]
         SECKILL.ALTER s RESUME
         SECKILL.DECR s 8 BUYER b ORDER new ~> [LIMIT 7 0]
         SECKILL.ALTER s LIMIT 10
         SECKILL.DECR s 8 BUYER b ORDER new ~> [SOLDOUT 7 0]

         // No refusal was remembered.
         SECKILL.DECR s 7 BUYER b ORDER new LOCK l a => [OK 0 7]
         SECKILL.INFO s => {stock 9 available 0 held 1 sold 8 orders 6 buyers 1}",
    );
}

#[test]
fn a_sale_opens_and_closes_by_the_servers_clock() {
    let mut pair = Pair::start();
    let soon_ms = pair.client().now_ms() + 200;
    pair.play(&format!(
        "SECKILL.CREATE opening 1 START {soon_ms}
         SECKILL.CREATE closing 1 END {soon_ms}
         SECKILL.DECR opening ORDER o ..> [OK 0 1]
         SECKILL.ORDER opening o => {{created {soon_ms}..{}}}
         SECKILL.DECR closing ~> [ENDED 1 0]",
        i64::MAX
    ));
}

#[test]
fn a_limit_counts_held_and_sold_units_for_each_buyer() {
    play_every_way(
        "SECKILL.CREATE s 20
         SECKILL.DECR s 2 => [OK 18 2]
         SECKILL.DECR s BUYER b => [OK 17 1]
         SECKILL.ALTER s LIMIT 4
         SECKILL.DECR s ~> ERR BUYER
         SECKILL.DECR s 5 BUYER c ~> [LIMIT 17 0]
         SECKILL.DECR s 2 BUYER b ORDER held HOLD 600000 => [OK 15 2]
         SECKILL.DECR s 2 BUYER b ~> [LIMIT 15 0]
         SECKILL.DECR s BUYER b ORDER sold => [OK 14 1]
         SECKILL.DECR s BUYER b ~> [LIMIT 14 0]
         SECKILL.DECR s 4 BUYER B => [OK 10 4]
         SECKILL.BUYER s b => {held 2 sold 2}
         SECKILL.CANCEL s held
         SECKILL.REFUND s sold
         SECKILL.DECR s 3 BUYER b => [OK 10 3]
         SECKILL.ALTER s LIMIT 1
         SECKILL.DECR s BUYER b ~> [LIMIT 10 0]
         SECKILL.INFO s => {stock 20 available 10 held 0 sold 10 orders 2 buyers 2}",
    );
}

#[test]
fn a_repeat_changes_nothing_about_its_order() {
    play_every_way(
        "SECKILL.CREATE s 5 STREAM out
         SECKILL.DECR s 2 ORDER o HOLD 600000 => [OK 3 2]
         DEBUG DIGEST => $digest
         events
         SECKILL.DECR s 2 ORDER o HOLD 900000 => [OK 3 0]
         SECKILL.DECR s 2 ORDER o => [OK 3 0]
         events => []
         DEBUG DIGEST => $digest
         SECKILL.DECR s 2 ORDER o BUYER b ~> [CONFLICT 3 0]
         SECKILL.DECR s ORDER named BUYER b => [OK 2 1]
         SECKILL.DECR s ORDER named ~> [CONFLICT 2 0]",
    );
}

#[test]
fn restock_adds_or_withdraws_once_for_each_id() {
    play_every_way(
        "SECKILL.RESTOCK s 5 r1 ~> [NOTFOUND 0 0]
         SECKILL.CREATE s 10
         SECKILL.DECR s 4 ORDER r1
         SECKILL.RESTOCK s 5 r1 => [OK 11 5]
         SECKILL.RESTOCK s 5 r1 => [OK 11 0]
         SECKILL.RESTOCK s 6 r1 ~> [CONFLICT 11 0]
         SECKILL.RESTOCK s -5 r1 ~> [CONFLICT 11 0]
         SECKILL.RESTOCK s -12 r2 ~> [SOLDOUT 11 0]
         SECKILL.RESTOCK s -11 r2 => [OK 0 -11]
         SECKILL.RESTOCK s -11 r2 => [OK 0 0]
         SECKILL.INFO s => {stock 4 available 0 sold 4 orders 1}
         SECKILL.ORDER s r2 => nil
         SECKILL.RESTOCK s 9007199254740988 r3 ~> ERR
         SECKILL.RESTOCK s 9007199254740987 r3 => [OK 9007199254740987 9007199254740987]
         SECKILL.RESTOCK s 9007199254740987 r3 => [OK 9007199254740987 0]",
    );
}

#[test]
fn writes_keep_a_sales_ttl() {
    play(
        "SECKILL.CREATE s 10
         PEXPIREAT s 4102444800000
         SECKILL.DECR s ORDER o HOLD 1 ; SECKILL.ALTER s LIMIT 1 ; SECKILL.RESTOCK s 1 r ; SECKILL.CREATE s 1
         SECKILL.INFO s ..> {held 0}
         PEXPIRETIME s => 4102444800000
         replica: PEXPIRETIME s => 4102444800000",
    );
}
