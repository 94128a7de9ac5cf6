//! Seats and codes at size.

use super::shop::*;
use crate::codec::payload::{Persistent, digest, reloaded};
use crate::model::sale::*;
use crate::model::status::Status;

const NAME_BYTES: u64 = 12;

fn name(number: u64) -> String {
    format!("{number:012}")
}

fn shop_of(kind: UnitKind) -> Shop {
    Shop::new(0, SettingsChange { kind: Some(kind), ..SettingsChange::default() })
}

fn add_row(shop: &mut Shop, units: std::ops::Range<u64>) {
    let (id, names) = (name(units.start), units.map(name).collect::<Vec<_>>().join("\n"));
    assert_eq!(
        shop.writer().add_units(id.as_bytes(), NameList(names.as_bytes())).unwrap().status,
        Status::Ok
    );
}

fn names_of(shop: &Shop, order: u64) -> Vec<String> {
    let order = shop.sale.order(&order_id(order)).unwrap();
    shop.sale.names_of(&order).unwrap().map(|name| String::from_utf8(name.to_vec()).unwrap()).collect()
}

#[test]
fn a_free_unit_takes_its_name_and_at_most_24_bytes() {
    for (kind, row_units) in [(UnitKind::Seats, 20), (UnitKind::Codes, 4096)] {
        let mut shop = shop_of(kind);
        for first in (0..150_000).step_by(row_units as usize) {
            add_row(&mut shop, first..first + row_units);
            let count = first + row_units;
            if count >= 2000 {
                let bytes = shop.sale.heap_bytes() as u64 / count;
                assert!(bytes <= NAME_BYTES + 24, "{bytes} bytes for each of {count} {kind:?}");
            }
        }
    }
}

/// With a search that looked at the seats one by one, this would take two billion steps.
#[test]
fn seats_together_are_found_behind_a_hall_of_scattered_ones() {
    const ROWS: u64 = 5000;
    let mut shop = shop_of(UnitKind::Seats);
    for row in 0..ROWS {
        add_row(&mut shop, row * 20..row * 20 + 20);
        let names = (row * 20..row * 20 + 20).step_by(4).map(name).collect::<Vec<_>>().join("\n");
        let choice = Choice::Pick(NameList(names.as_bytes()));
        shop.buy(row, row, Purchase { quantity: 5, choice: Some(&choice), ..Purchase::default() });
    }
    let four = Purchase { quantity: 4, choice: Some(&Choice::Together), ..Purchase::default() };
    (0..20_000).for_each(|_| assert_eq!(shop.buy(ROWS, 0, four).status, Status::SoldOut));
    shop.settle(ROWS - 1, Settlement::Refund { no_restock: false });
    assert_eq!(shop.buy(ROWS, 0, four).status, Status::Ok);
    assert_eq!(names_of(&shop, ROWS), (99_980..99_984).map(name).collect::<Vec<_>>());
    assert!(digest(&reloaded(&shop.sale)) == digest(&shop.sale));
}

#[test]
fn codes_that_were_only_held_are_sold_again_and_expire_in_short_steps() {
    let mut shop = shop_of(UnitKind::Codes);
    (0..5).for_each(|row| add_row(&mut shop, row * 4000..(row + 1) * 4000));
    (0..20_000).for_each(|number| _ = shop.buy(number, number, held_for(number % 2 * 10)));
    shop.sale = reloaded(&shop.sale);
    shop.now_ms += 10;
    assert_eq!((shop.do_all_due_work(), shop.sale.available()), (64, 10_000));
    shop.buy(20_000, 0, Purchase { quantity: 1024, ..Purchase::default() });
    assert_eq!(names_of(&shop, 20_000), (1..2048).step_by(2).map(name).collect::<Vec<_>>());
    assert!(names_of(&shop, 1).is_empty());
}

#[test]
fn a_page_of_a_scan_has_a_bounded_number_of_names() {
    let mut shop = shop_of(UnitKind::Seats);
    (0..5).for_each(|row| add_row(&mut shop, row * 4096..(row + 1) * 4096));
    (0..20).for_each(|number| _ = shop.buy(number, 0, Purchase { quantity: 1024, ..Purchase::default() }));
    assert_eq!((shop.sale.scan(0, 1000, None).1.len(), all_orders(&shop.sale, 1000).len()), (8, 20));
}
