//! Exact bytes, and limits that random commands do not reach.

use super::shop::*;
use crate::codec::limits::{MAX_AMENDMENTS, MAX_QUEUED_QUANTITY, MAX_UNITS};
use crate::codec::payload::{digest, reloaded};
use crate::model::error::RequestError;
use crate::model::sale::*;
use crate::model::status::Status;

fn amend_by(shop: &mut Shop, delta: i64, id: usize) -> Result<Status, RequestError> {
    let (order, id) = (order_id(0), id.to_string());
    let amendment = Amendment {
        order: &order,
        id: id.as_bytes(),
        deltas: &[delta],
        no_restock: false,
        swap: Swap::default(),
    };
    amend(&mut [Some(shop.writer())], &amendment).map(|outcome| outcome.status)
}

fn notices(shop: &Shop) -> Vec<&str> {
    shop.changes.notices().map(|name| name.to_str().unwrap().strip_prefix("seckill.").unwrap()).collect()
}

#[test]
fn the_first_effects_keep_the_bytes_that_they_were_released_with() {
    let mut shop = Shop::new(5, SettingsChange { limit: Some(2), ..SettingsChange::default() });
    assert_eq!(shop.changes.payload.bytes(), [3, 3, 0, 5, 2, 0, 0, 0, 0, 0, 0]);
    shop.now_ms = 100;
    let purchase = Purchase { quantity: 2, buyer: Some(b"b"), order: Some(b"o"), ..held_for(7) };
    shop.writer().purchase(&purchase).unwrap();
    assert_eq!(shop.changes.payload.bytes(), [3, 4, 0, 5, 1, b'o', 0, 1, b'b', 2, 100, 14]);
    settle(&mut [Some(shop.writer())], b"o", Settlement::Confirm).unwrap();
    assert_eq!(shop.changes.payload.bytes(), [3, 4, 0, 6, 1, b'o', 1, 100]);
}

#[test]
fn an_order_takes_1024_amendments_and_then_only_repeats_and_refunds() {
    let mut shop = Shop::new(MAX_UNITS, SettingsChange::default());
    shop.buy(0, 0, held_for(1000));
    (0..MAX_AMENDMENTS).for_each(|id| assert_eq!(amend_by(&mut shop, 1, id), Ok(Status::Ok)));
    shop.sale = reloaded(&shop.sale);
    assert_eq!(amend_by(&mut shop, -1, MAX_AMENDMENTS), Err(RequestError::TooManyAmendments));
    assert_eq!(amend_by(&mut shop, 1, 0), Ok(Status::Repeat));
    assert_eq!(shop.settle(0, Settlement::Confirm).moved, 1025);
    (MAX_AMENDMENTS..2 * MAX_AMENDMENTS)
        .for_each(|id| assert_eq!(amend_by(&mut shop, -1, id), Ok(Status::Ok)));
    shop.sale = reloaded(&shop.sale);
    assert_eq!(amend_by(&mut shop, -1, 2 * MAX_AMENDMENTS), Err(RequestError::TooManyAmendments));
}

#[test]
fn the_largest_numbers_balance_and_are_stored() {
    let mut shop = Shop::new(MAX_UNITS, SettingsChange::default());
    shop.buy(0, 0, held_for(1000));
    assert_eq!(amend_by(&mut shop, MAX_UNITS as i64, 0), Ok(Status::SoldOut));
    assert_eq!(amend_by(&mut shop, MAX_UNITS as i64 - 1, 0), Ok(Status::Ok));
    assert_eq!(shop.settle(0, Settlement::Refund { no_restock: true }).moved, MAX_UNITS);
    assert_eq!(shop.writer().restock(b"r", 1), Err(RequestError::StockTooLarge));
    shop.writer().set_stock(0, MAX_UNITS).unwrap();
    assert_eq!((shop.sale.lost(), shop.sale.shortfall(), shop.sale.stock()), (MAX_UNITS, MAX_UNITS, 0));
    assert_eq!(shop.buy(1, 1, queueing(MAX_QUEUED_QUANTITY)).status, Status::Queued);
    let too_large = Purchase { order: Some(b"o"), ..queueing(MAX_QUEUED_QUANTITY + 1) };
    assert_eq!(shop.writer().purchase(&too_large), Err(RequestError::QueuedQuantityTooLarge));
    assert!(digest(&reloaded(&shop.sale)) == digest(&shop.sale));
}

#[test]
fn a_draw_shows_its_commitment_at_once_and_its_seed_afterwards() {
    let start_ms = Some(START_MS + 1);
    let mut shop =
        Shop::new(1, SettingsChange { limit: Some(1), start_ms, draw: true, ..SettingsChange::default() });
    let commitment = "4bb06f8e4e3a7715d201d573d0aa423762e55dabd61a2c02278fa56cc6d294e0";
    assert_eq!((shop.sale.commitment().as_deref(), shop.sale.revealed_seed()), (Some(commitment), None));
    shop.now_ms += 1;
    shop.do_all_due_work();
    assert_eq!((shop.sale.revealed_seed(), notices(&shop)), (Some("07".repeat(32)), vec!["draw"]));
}

#[test]
fn each_change_has_its_keyspace_event() {
    let mut shop = Shop::new(2, SettingsChange { late_ms: Some(100), ..SettingsChange::default() });
    assert_eq!(notices(&shop), ["create"]);
    shop.buy(0, 0, held_for(5));
    amend_by(&mut shop, 1, 0).unwrap();
    assert_eq!(notices(&shop), ["amended"]);
    shop.buy(1, 1, queueing(1));
    assert_eq!(notices(&shop), ["queued"]);
    shop.now_ms += 5;
    shop.settle(0, Settlement::Confirm);
    assert_eq!(notices(&shop), ["sold", "expired", "late"]);
    shop.writer().set_stock(9, 1).unwrap();
    assert_eq!(notices(&shop), ["setstock"]);
    shop.writer().restock(b"r", 1).unwrap();
    assert_eq!(notices(&shop), ["restock"]);
}

#[test]
fn a_scan_for_a_rare_state_looks_at_ten_orders_for_each_that_it_may_return() {
    let mut shop = Shop::new(100, SettingsChange::default());
    for order in 0..=30 {
        shop.buy(order, order, if order == 30 { held_for(5) } else { Purchase::default() });
    }
    let (cursor, found) = shop.sale.scan(0, 3, Some(State::Held));
    assert!(cursor != 0 && found.is_empty());
    let (cursor, found) = shop.sale.scan(cursor, 3, Some(State::Held));
    assert_eq!((cursor, found.len()), (0, 1));
    assert_eq!(shop.sale.scan(0, 4, Some(State::Held)).1.len(), 1);
}

#[test]
fn a_purchase_without_an_order_id_has_an_event_without_one() {
    let mut shop = Shop::new(2, SettingsChange { stream: Some(b"events"), ..SettingsChange::default() });
    shop.writer().purchase(&Purchase { buyer: Some(b"b"), ..Purchase::default() }).unwrap();
    let events: Vec<_> =
        shop.changes.events.iter().map(|event| (event.kind, event.order, event.buyer)).collect();
    assert_eq!(events, [(EventKind::Sold, None, Some(&b"b"[..]))]);
}
