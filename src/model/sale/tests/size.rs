//! The store with many orders, and with few.

use super::shop::*;
use crate::codec::limits::{MAX_UNITS, NEVER};
use crate::codec::payload::{Persistent, reloaded};
use crate::model::sale::effect::SaleEffect;
use crate::model::sale::state::Extras;
use crate::model::sale::{Sale, SettingsChange, Settlement, State};
use crate::model::status::Status;

#[test]
fn an_order_takes_under_100_bytes_however_many_each_buyer_has() {
    const COUNT: u64 = 250_000;
    for (orders_each, most_bytes) in [(1, 64), (2, 99), (COUNT, 64)] {
        let mut shop = Shop::new(MAX_UNITS, SettingsChange::default());
        for number in 0..COUNT {
            shop.now_ms = START_MS + number / 100;
            shop.buy(number, number / orders_each, held_for(600_000));
        }
        let bytes = shop.sale.heap_bytes() as u64 / COUNT;
        assert!(bytes <= most_bytes, "{bytes} bytes with {orders_each} orders for each buyer");
    }
}

#[test]
fn a_sale_with_one_hold_takes_little_more_than_its_ids() {
    let mut shop =
        Shop::new(10, SettingsChange { limit: Some(2), retain_ms: Some(1), ..SettingsChange::default() });
    shop.buy(1, 1, held_for(600_000));
    let bytes = [size_of::<Sale>(), shop.sale.heap_bytes()];
    assert!(bytes[0] <= 224 && bytes[1] <= 64, "{bytes:?}");
    assert!(size_of::<Extras>() <= 128, "what only some sales need belongs in a box");
}

#[test]
fn a_large_draw_takes_under_100_bytes_an_entry_and_is_served_and_ended_in_short_steps() {
    const COUNT: u64 = 120_000;
    let (start_ms, end_ms) = (Some(START_MS + 10), Some(START_MS + 20));
    let change = SettingsChange { limit: Some(1), start_ms, end_ms, draw: true, ..SettingsChange::default() };
    let mut shop = Shop::new(5000, change);
    (0..COUNT).for_each(|number| assert_eq!(shop.buy(number, number, queueing(1)).status, Status::Queued));
    let bytes = shop.sale.heap_bytes() as u64 / COUNT;
    assert!(bytes < 95, "{bytes} bytes");

    shop.now_ms = START_MS + 10;
    assert_eq!(shop.do_all_due_work(), 1 + 64);
    assert_eq!((shop.sale.totals().sold, shop.sale.queue_len()), (5000, COUNT - 5000));
    let early =
        (0..COUNT / 2).filter(|&number| shop.sale.order(&order_id(number)).unwrap().state == State::Sold);
    assert!((2350..2650).contains(&early.count()), "being early is no help");

    shop.now_ms = START_MS + 20;
    assert_eq!(shop.do_all_due_work(), 64);
    assert_eq!((shop.sale.queue_len(), shop.sale.next_due_ms(shop.now_ms)), (0, NEVER));
}

/// With a search that passed over the large orders one by one, this would take a billion steps.
#[test]
fn orders_too_large_to_serve_keep_their_places_while_those_behind_them_are_served() {
    const COUNT: u64 = 30_000;
    let mut shop = Shop::new(0, SettingsChange::default());
    (0..COUNT).for_each(|number| _ = shop.buy(number, number, queueing(65_536)));
    (COUNT..2 * COUNT).for_each(|number| _ = shop.buy(number, number, queueing(1)));
    assert_eq!(shop.writer().restock(b"more", COUNT as i64).unwrap().available, COUNT - 64);
    assert_eq!(shop.buy(2 * COUNT, 0, held_for(0)).status, Status::SoldOut, "nobody overtakes");
    shop.do_all_due_work();
    assert_eq!((shop.sale.totals().sold, shop.sale.queue_len()), (COUNT, COUNT));
    shop.settle(5, Settlement::Cancel);
    assert_eq!(shop.sale.position(&shop.sale.order(&order_id(COUNT - 1)).unwrap()), Some(COUNT - 1));
}

#[test]
fn a_large_sale_survives_a_snapshot_and_expires_in_bounded_steps() {
    let mut shop = Shop::new(20_000, SettingsChange::default());
    (0..20_000).for_each(|number| _ = shop.buy(number, number % 7, held_for(1 + number * 7919 % 1000)));
    shop.sale = reloaded(&shop.sale);
    assert!(all_orders(&shop.sale, 1000).iter().map(|order| order.id.to_vec()).eq((0..20_000).map(order_id)));
    assert_eq!(shop.sale.buyer_orders(&buyer_id(3)).count(), 100);
    for (after_ms, available, due_ms) in [(500, 10_000, START_MS + 501), (1000, 20_000, NEVER)] {
        shop.now_ms = START_MS + after_ms;
        assert_eq!(shop.do_all_due_work(), 64);
        assert_eq!((shop.sale.available(), shop.sale.next_due_ms(shop.now_ms)), (available, due_ms));
    }
}

#[test]
fn retention_keeps_memory_flat_behind_a_hold_that_never_ends_and_an_order_from_the_future() {
    let mut shop = Shop::new(MAX_UNITS, SettingsChange { retain_ms: Some(200), ..SettingsChange::default() });
    shop.buy(0, 0, held_for(1 << 31));
    shop.now_ms += 1 << 30;
    shop.buy(1, 1, held_for(0));
    let mut bytes = Vec::new();
    for number in 2..60_000 {
        shop.now_ms = START_MS + number / 10;
        shop.buy(number, number / 3, held_for(number % 2 * 20));
        shop.do_all_due_work();
        bytes.extend((number % 100 == 0).then(|| shop.sale.heap_bytes()));
    }
    let (early, late) = (bytes[..100].iter().max().unwrap(), bytes[500..].iter().max().unwrap());
    assert!(*late < early + early / 8, "{early} bytes grew to {late}");
    for after_ms in [10_000, 20_000] {
        shop.now_ms = START_MS + after_ms;
        shop.do_all_due_work();
    }
    let sale = &shop.sale;
    assert_eq!((sale.order_count(), sale.buyer_count(), sale.totals().sold), (2, 2, 30_000));
    assert!(sale.heap_bytes() < early / 4, "{} bytes are left", sale.heap_bytes());
}

#[test]
fn a_scan_gives_each_lasting_order_once_while_others_come_and_go_and_the_server_restarts() {
    let mut shop = Shop::new(MAX_UNITS, SettingsChange::default());
    (0..3000).for_each(|number| _ = shop.buy(number, number, held_for(0)));
    let (mut cursor, mut seen) = (0, Vec::new());
    for round in 0.. {
        let (next, orders) = shop.sale.scan(cursor, 50, None);
        seen.extend(orders.iter().map(|order| order.id.to_vec()));
        if next == 0 {
            break;
        }
        (cursor, shop.sale) = (next, reloaded(&shop.sale));
        for number in (round * 100..round * 100 + 100).filter(|&number| number < 2000) {
            shop.sale.apply(&SaleEffect::ForgetOrder(&order_id(number))).unwrap();
        }
        (0..10).for_each(|number| _ = shop.buy(3000 + round * 10 + number, 0, held_for(0)));
    }
    seen.retain(|id| (order_id(2000)..order_id(3000)).contains(id));
    assert_eq!(seen, (2000..3000).map(order_id).collect::<Vec<_>>());
}
