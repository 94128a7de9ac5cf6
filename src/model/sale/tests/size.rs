//! The store with many orders.

use super::*;
use crate::model::limits::{MAX_UNITS, NEVER};

fn order_id(number: u64) -> String {
    format!("order-{number:013}")
}

fn buy(sale: &mut Sale, number: u64, buyer: u64, hold_ms: u64, now_ms: u64) {
    let (order, buyer) = (order_id(number), format!("u{buyer:09}"));
    let (order, buyer) = (Some(order.as_bytes()), Some(buyer.as_bytes()));
    let purchase = Purchase { quantity: 1, buyer, order, hold_ms: None, holds_lock: true };
    sale.apply(&purchase.effect(hold_ms, now_ms)).unwrap();
}

fn do_what_is_due(sale: &mut Sale, now_ms: u64) {
    while sale.next_due_ms() <= now_ms {
        let effects = [sale.decide_expiries(None, 1, now_ms), sale.sweep(now_ms)].concat();
        sale.replay(Reader(&effects)).unwrap();
    }
}

#[test]
fn an_order_takes_under_100_bytes_however_many_each_buyer_has() {
    const COUNT: u64 = 250_000;
    for (orders_each, most_bytes) in [(1, 66), (2, 100), (COUNT, 66)] {
        let mut sale = Sale::new(MAX_UNITS, Settings::default());
        (0..COUNT)
            .for_each(|number| buy(&mut sale, number, number / orders_each, 1000, START_MS + number / 100));
        let bytes = sale.heap_bytes() as u64 / COUNT;
        assert!(bytes < most_bytes, "{bytes} bytes with {orders_each} orders for each buyer");
    }
}

#[test]
fn a_large_sale_survives_a_snapshot_and_expires_in_bounded_batches() {
    let mut sale = Sale::new(20_000, Settings::default());
    (0..20_000).for_each(|number| buy(&mut sale, number, number % 7, 1 + number * 7919 % 1000, START_MS));
    let mut sale = reloaded(&sale);
    assert!(
        all_orders(&sale, 1000)
            .iter()
            .map(|order| order.id.to_vec())
            .eq((0..20_000).map(|n| order_id(n).into_bytes()))
    );
    assert_eq!(sale.buyer_orders(b"u000000003").count(), 100);
    assert_eq!(decoded(&sale.decide_expiries(Some(b"u000000003"), 1, START_MS + 1000)).len(), 64);
    do_what_is_due(&mut sale, START_MS + 500);
    assert_eq!((sale.available(), sale.next_due_ms()), (10_000, START_MS + 501));
    do_what_is_due(&mut sale, START_MS + 1000);
    assert_eq!((sale.available(), sale.next_due_ms()), (20_000, NEVER));
}

#[test]
fn retention_keeps_memory_flat_behind_a_hold_that_never_ends_and_an_order_from_the_future() {
    let mut sale = Sale::new(MAX_UNITS, Settings { retain_ms: 200, ..Settings::default() });
    buy(&mut sale, 0, 0, 1 << 30, START_MS);
    buy(&mut sale, 1, 1, 0, START_MS + (1 << 30));
    let mut bytes = Vec::new();
    for number in 2..60_000 {
        let now_ms = START_MS + number / 10;
        buy(&mut sale, number, number / 3, number % 2 * 20, now_ms);
        do_what_is_due(&mut sale, now_ms);
        bytes.extend((number % 100 == 0).then(|| sale.heap_bytes()));
    }
    let (early, late) = (bytes[..100].iter().max().unwrap(), bytes[500..].iter().max().unwrap());
    assert!(*late < early + early / 8, "{early} bytes grew to {late}");
    do_what_is_due(&mut sale, START_MS + 10_000);
    do_what_is_due(&mut sale, START_MS + 20_000);
    assert_eq!((sale.order_count(), sale.buyer_count(), sale.totals().sold), (2, 2, 30_000));
    assert!(sale.heap_bytes() < early / 4, "{} bytes are left", sale.heap_bytes());
}

#[test]
fn a_scan_gives_each_lasting_order_once_while_others_come_and_go() {
    let mut sale = Sale::new(MAX_UNITS, Settings::default());
    (0..3000).for_each(|number| buy(&mut sale, number, number, 0, START_MS));
    let (mut cursor, mut seen) = (0, Vec::new());
    for round in 0.. {
        let (next, orders) = sale.scan(cursor, 50, None);
        seen.extend(orders.iter().map(|order| String::from_utf8(order.id.to_vec()).unwrap()));
        if next == 0 {
            break;
        }
        cursor = next;
        for number in (round * 100..round * 100 + 100).filter(|&number| number < 2000) {
            sale.apply(&SaleEffect::ForgetOrder(order_id(number).as_bytes())).unwrap();
        }
        (0..10).for_each(|number| buy(&mut sale, 3000 + round * 10 + number, 0, 0, START_MS));
    }
    seen.retain(|id| (order_id(2000)..order_id(3000)).contains(id));
    assert_eq!(seen, (2000..3000).map(order_id).collect::<Vec<_>>());
}
