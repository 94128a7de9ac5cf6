//! Stored or replicated effects that would break a sale are refused, each for its own reason.

use super::shop::*;
use crate::codec::limits::{MAX_DURATION_MS, MAX_QUEUED_QUANTITY, MAX_UNITS};
use crate::codec::payload::{Effect, Persistent, digest};
use crate::codec::wire::{Invalid, Reader};
use crate::model::sale::effect::SaleEffect::{self, *};
use crate::model::sale::order::{Edit, Standing};
use crate::model::sale::totals::StockCount;
use crate::model::sale::units::lists::UnitList;
use crate::model::sale::units::owners::Retirement;
use crate::model::sale::*;

fn order(id: &[u8], state: State, quantity: u64) -> Order<'_> {
    Order::new(id, quantity, Standing::new(state, 1000), START_MS)
}

fn placed(order: Order<'_>) -> SaleEffect<'_> {
    Place(order, UnitList::new())
}

fn moved(id: &[u8], state: State) -> SaleEffect<'_> {
    Move { id, to: Standing::new(state, 1000), units: UnitList::new() }
}

fn amended(id: &[u8], delta: i64) -> SaleEffect<'_> {
    Amend {
        id,
        edit: Edit { id: b"edit", delta, no_restock: false, swap: None },
        at_ms: START_MS,
        units: UnitList::new(),
    }
}

fn restocked(id: &[u8], delta: i64) -> SaleEffect<'_> {
    Restock { id, delta, at_ms: START_MS }
}

/// It has 3 units left, and an order of 4 in each state, whose id is the state's word.
fn sale() -> Sale {
    let mut sale = Shop::new(10, SettingsChange::default()).sale;
    sale.apply(&restocked(b"restock", 1)).unwrap();
    for state in State::ALL {
        sale.apply(&placed(order(state.word().as_bytes(), state, 4))).unwrap();
    }
    sale
}

#[track_caller]
fn assert_refused(effect: SaleEffect, reason: &'static str) {
    let mut damaged = sale();
    assert_eq!(damaged.apply(&effect), Err(Invalid(reason)));
    assert!(digest(&damaged) == digest(&sale()));
}

#[test]
fn no_effect_takes_units_that_are_not_there() {
    let too_many = "more is taken than is in stock";
    assert_refused(placed(order(b"new", State::Held, 4)), too_many);
    assert_refused(placed(order(b"new", State::Sold, 4)), too_many);
    assert_refused(Sell { buyer: None, quantity: 4, at_ms: 0 }, too_many);
    assert_refused(moved(b"queued", State::Sold), too_many);
    assert_refused(amended(b"held", 4), too_many);
    assert_refused(restocked(b"new", -4), "a restock is out of range");
    assert_refused(restocked(b"new", MAX_UNITS as i64 - 10), "a restock is out of range");
    let count = SetStock { total: 0, lost: MAX_UNITS - 7, count: StockCount::default() };
    assert_refused(count, "more is lost than was in stock");
}

#[test]
fn a_new_record_has_a_new_id_and_a_quantity_in_range() {
    let nothing = "a purchase is of nothing";
    assert_refused(Sell { buyer: None, quantity: 0, at_ms: 0 }, nothing);
    assert_refused(placed(Order { ordered: 1, ..order(b"new", State::Sold, 0) }), nothing);
    assert_refused(placed(Order { ordered: 0, ..order(b"new", State::Sold, 1) }), nothing);
    assert_refused(placed(Order { buyer: Some(b"b"), ..order(b"new", State::Cancelled, 0) }), nothing);
    assert_refused(restocked(b"new", 0), "a restock is of nothing");

    let out_of_range = "a queued order is out of range";
    let queued = order(b"new", State::Queued, 1);
    assert_refused(placed(Order { quantity: MAX_QUEUED_QUANTITY + 1, ..queued }), out_of_range);
    assert_refused(placed(Order { stamp_ms: MAX_DURATION_MS + 2, ..queued }), out_of_range);

    assert_refused(placed(order(b"sold", State::Sold, 1)), "an order is there twice");
    assert_refused(restocked(b"restock", 1), "a restock is there twice");
}

#[test]
fn an_order_changes_only_as_its_state_allows() {
    let wrong_move = "an order cannot move to that state";
    assert_refused(moved(b"held", State::Queued), wrong_move);
    assert_refused(moved(b"sold", State::Cancelled), wrong_move);
    assert_refused(moved(b"expired", State::Sold), wrong_move);
    assert_refused(moved(b"refunded", State::Held), wrong_move);
    assert_refused(moved(b"new", State::Sold), "an order is unknown");
    assert_refused(amended(b"cancelled", 1), "an order without units cannot be amended");
    assert_refused(amended(b"sold", -4), "an amendment leaves nothing");
    for pending in [&b"held"[..], b"queued"] {
        assert_refused(ForgetOrder(pending), "a held or queued order cannot be forgotten");
    }
    assert_refused(ForgetRestock(b"sold"), "a restock is unknown");
}

#[test]
fn each_effect_of_a_write_is_checked_after_those_before_it() {
    let sell = Sell { buyer: None, quantity: 2, at_ms: 0 };
    let event = Event::of(EventKind::Sold, &order(b"sold", State::Sold, 4), START_MS);
    let writes: [(&[SaleEffect], &str); 6] = [
        (&[sell.clone(), sell.clone()], "more is taken than is in stock"),
        (&[amended(b"held", 2), sell], "more is taken than is in stock"),
        (&[ForgetOrder(b"sold"), moved(b"sold", State::Refunded)], "an order is unknown"),
        (&[OpenDraw(SEED), OpenDraw(SEED)], "a sale has two draws"),
        (&[OpenDraw(SEED), Draw, Draw], "there is no draw to make"),
        (&[Enqueue(event), Dequeue(1), Dequeue(1)], "more events are sent than are queued"),
    ];
    for (effects, reason) in writes {
        let (mut damaged, mut bytes, mut last_at) = (sale(), Vec::new(), 0);
        for effect in effects {
            last_at = bytes.len();
            effect.write(&mut bytes);
        }
        assert_eq!(damaged.replay_all_or_none(Reader(&bytes)), Err(Invalid(reason)));
        assert!(digest(&damaged) == digest(&sale()), "{reason}");
        assert_eq!(damaged.replay_all_or_none(Reader(&bytes[..last_at])), Ok(()));
    }
}

#[test]
fn no_effect_gives_a_named_unit_twice_or_changes_the_stock_without_names() {
    let with = |id, state, quantity, units: &[u32]| Place(order(id, state, quantity), units.into());
    let row = |id, names| AddUnits { id, names: NameList(names) };
    let mut hall =
        Shop::new(0, SettingsChange { kind: Some(UnitKind::Seats), ..SettingsChange::default() }).sale;
    hall.apply(&row(b"row", b"a\nb\nc\nd")).unwrap();
    hall.apply(&with(b"held", State::Held, 1, &[0])).unwrap();
    let [twice, differ] = ["a unit is taken twice", "an order's units differ from its quantity"];
    let no_names = "the stock of named units changes without names";
    let writes: [(&[SaleEffect], &str); 15] = [
        (&[with(b"new", State::Sold, 1, &[0])], twice),
        (&[with(b"new", State::Sold, 1, &[1]), with(b"next", State::Held, 1, &[1])], twice),
        (&[Retire(Retirement::Lost, [0][..].into())], twice),
        (&[with(b"new", State::Sold, 1, &[4])], "a unit is unknown"),
        (&[with(b"new", State::Sold, 2, &[1])], differ),
        (&[moved(b"held", State::Sold)], differ),
        (&[with(b"new", State::Queued, 1, &[1])], "a queued order has units"),
        (&[with(b"new", State::Queued, 1025, &[])], "an order has too many units"),
        (&[row(b"row", b"e")], "a row is there twice"),
        (&[row(b"new", b"e"), row(b"next", b"f\ne")], "a unit's name is there twice"),
        (&[Sell { buyer: Some(b"b"), quantity: 1, at_ms: 0 }], "named units are sold without an order"),
        (&[restocked(b"new", 1)], no_names),
        (&[SetStock { total: 5, lost: 0, count: StockCount::default() }], no_names),
        (&[NameUnits(UnitKind::Codes)], "a sale that is in use changes its kind"),
        (&[SetPeriod(Period { length_ms: 1, from_ms: 0 })], "a sale that is in use changes its period"),
    ];
    for (effects, reason) in writes {
        let (mut damaged, mut bytes) = (hall.clone(), Vec::new());
        effects.iter().for_each(|effect| effect.write(&mut bytes));
        assert_eq!(damaged.replay_all_or_none(Reader(&bytes)), Err(Invalid(reason)));
        assert!(digest(&damaged) == digest(&hall), "{reason}");
    }
    assert_refused(with(b"new", State::Sold, 1, &[0]), "the sale's units have no names");
}
