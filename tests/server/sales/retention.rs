//! `RETAIN`.

use crate::support::steps::{numbered, prepare};
use crate::support::{Pair, play};

#[test]
fn settled_orders_and_restock_ids_are_forgotten_and_totals_stay() {
    play(
        "SECKILL.CREATE s 10 LIMIT 3 RETAIN 20 STREAM out
         SECKILL.DECR s BUYER b ORDER held HOLD 600000
         SECKILL.RESTOCK s 5 r
         SECKILL.DECR s 2 BUYER b ORDER sold
         SECKILL.DECR s BUYER c ORDER expired HOLD 1
         SECKILL.CANCEL s unknown
         SECKILL.INFO s ..> {stock 15 available 12 held 1 sold 2 orders 1}
         replica: SECKILL.SCAN s 0 COUNT 100 => ['0' [{order held}]]
         SECKILL.BUYER s b => {held 1 sold 2 orders [{order held}]}
         SECKILL.DECR s BUYER b => [LIMIT 12 0]
         SECKILL.REFUND s sold => [NOTFOUND 0]
         XLEN out => 4
         SECKILL.RESTOCK s 5 r ..> [OK 17 5]
         SECKILL.CONFIRM s held => [OK 1]
         SECKILL.INFO s ..> {held 0 sold 3 orders 0}
         DEBUG RELOAD
         SECKILL.DECR s BUYER b => [LIMIT 17 0]
         SECKILL.DECR s BUYER d ORDER sold => [OK 16 1]",
    );
}

#[test]
fn nothing_is_forgotten_without_retain_or_before_its_time() {
    play(
        "SECKILL.CREATE forever 9 ; SECKILL.CREATE long 9 RETAIN 600000 ; SECKILL.CREATE brief 9 RETAIN 10
         SECKILL.CREATE removed 9 RETAIN 10 ; SECKILL.DECR removed ORDER o ; SECKILL.ALTER removed RETAIN 0
         SECKILL.MDECR 3 forever long brief 1 1 1 ORDER o
         SECKILL.ORDER brief o ..> nil
         SECKILL.INFO forever ; SECKILL.INFO long ; SECKILL.INFO removed => [{orders 1} {orders 1} {orders 1}]
         SECKILL.ALTER forever RETAIN 10 ; SECKILL.ALTER long RETAIN 10 ; RENAME long moved
         SECKILL.INFO forever ; SECKILL.INFO moved ..> [{orders 0} {orders 0}]
         info seckill_scheduled_tasks ..> 0",
    );
}

#[test]
fn a_change_starts_an_orders_time_again() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 9 ; SECKILL.DECR s ORDER o\npass 1500");
    let changed_ms = pair.client().now_ms();
    pair.play(
        "SECKILL.REFUND s o ; SECKILL.ALTER s RETAIN 1500 ; DEBUG RELOAD
         SECKILL.INFO s ..> {orders 0 now $forgotten}",
    );
    assert!(pair.number("forgotten") >= changed_ms + 1500);
}

#[test]
fn a_scan_goes_on_after_a_reload_and_a_failover_though_orders_were_forgotten() {
    let mut pair = Pair::start();
    pair.play("SECKILL.CREATE s 9999 RETAIN 1");
    let mut client = pair.client();
    prepare(&mut client, numbered(3000, "SECKILL.DECR s ORDER old#"));
    for number in 0..50 {
        prepare(&mut client, numbered(100, &format!("SECKILL.DECR s ORDER {number}-# HOLD 600000")));
        prepare(&mut client, numbered(7, &format!("SECKILL.DECR s ORDER between-{number}-#")));
    }
    pair.play("SECKILL.INFO s ..> {orders 5000}");
    let (mut cursor, mut seen) = ("0".to_owned(), Vec::new());
    for upheaval in ["DEBUG RELOAD", "failover"].into_iter().cycle() {
        let page = pair.client().call(format!("SECKILL.SCAN s {cursor} COUNT 950"));
        seen.extend(page[1].items().iter().map(|order| order.field("order").text()));
        cursor = page[0].text();
        if cursor == "0" {
            break;
        }
        pair.play(upheaval);
    }
    assert!(seen.into_iter().eq((0..5000).map(|number| format!("{}-{}", number / 100, number % 100))));
}
