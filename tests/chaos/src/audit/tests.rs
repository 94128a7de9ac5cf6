//! A sound little sale passes, and each fault that is planted in it trips just the checks that it should.

use std::collections::BTreeSet;

use super::Check::{self, *};
use super::audit;
use crate::books::{Books, Entry};
use crate::history::{Call, History, Micros, Order, Restock, Tenure, Verb};
use crate::shop::{BUYER_LIMIT, OPENING_STOCK};

const SECOND: Micros = 1_000_000;
const PAID: usize = 0;
const CANCELLED: usize = 1;
const REFUNDED: usize = 2;
const LATE: usize = 3;

struct Case {
    history: History,
    books: Books,
}

impl Case {
    /// Four orders that end in four ways, a restock, single units until all are sold, and three holders.
    fn sound() -> Self {
        let (sale, stock) = ("sale".to_owned(), OPENING_STOCK + 1);
        let restock = Restock { sale: sale.clone(), id: "r".into(), units: 1, asked: 0, added_again: false };
        let tenures = (0..3).map(|n| Tenure {
            lock: "lock".into(),
            token: format!("t{n}"),
            fence: 10 + n,
            from: 2 * n * SECOND,
            until: (2 * n + 1) * SECOND,
            denied: None,
        });
        let history = History { orders: Vec::new(), restocks: vec![restock], tenures: tenures.collect() };
        let books =
            Books { sale, stock, available: 0, held: 0, sold: stock, orders: [].into(), events: Vec::new() };
        let mut case = Self { history, books };
        case.add(1500, &[(Verb::Confirm, "OK"), (Verb::Buy, "OK")], &["held", "extended", "sold"]);
        case.add(1500, &[(Verb::Cancel, "OK"), (Verb::Buy, "CANCELLED")], &["held", "cancelled"]);
        case.add(0, &[(Verb::Refund, "OK")], &["sold", "refunded"]);
        case.add(500, &[(Verb::Confirm, "EXPIRED")], &["held", "expired"]);
        (1..stock).for_each(|_| case.add(0, &[], &["sold"]));
        case
    }

    /// An order of one unit. Its calls are a second apart, and come after those of all earlier orders.
    fn add(&mut self, hold_ms: i64, later_calls: &[(Verb, &str)], events: &[&str]) {
        let number = self.history.orders.len();
        let calls = [(Verb::Buy, "OK")].iter().chain(later_calls).zip(0..).map(|(&(verb, status), step)| {
            let asked = (10 * number as Micros + step) * SECOND;
            Call { verb, status: status.into(), took: step == 0, asked, answered: asked + 1 }
        });
        let (sale, id, buyer) = (self.books.sale.clone(), format!("o{number}"), format!("b{number}"));
        for &event in events {
            let entry = Entry { state: event.into(), buyer: buyer.clone(), quantity: 1 };
            self.books.events.push((id.clone(), entry.clone()));
            self.books.orders.insert(id.clone(), entry);
        }
        self.history.orders.push(Order { sale, id, buyer, quantity: 1, hold_ms, calls: calls.collect() });
    }

    /// Rewrites an order in the sale and in the stream alike, as a server that lost a write would have it.
    fn end_as(&mut self, order: usize, state: &str) {
        let id = &self.history.orders[order].id;
        let stored = self.books.orders.get_mut(id).unwrap();
        let change = i64::from(state == "sold") - i64::from(stored.state == "sold");
        stored.state = state.into();
        self.books.sold += change;
        self.books.available -= change;
        self.books.events.retain(|(event_id, _)| event_id != id);
        for state in ["held", state] {
            self.books.events.push((id.clone(), Entry { state: state.into(), ..stored.clone() }));
        }
    }
}

#[track_caller]
fn assert_caught(plant: impl FnOnce(&mut Case), expected: &[Check]) {
    let mut case = Case::sound();
    plant(&mut case);
    let findings = audit(&case.history, &[case.books]);
    let tripped: BTreeSet<_> = findings.iter().map(|finding| finding.check).collect();
    assert_eq!(tripped, expected.iter().copied().collect(), "{findings:#?}");
}

#[test]
fn a_sound_run_passes() {
    assert_caught(|_| {}, &[]);
}

#[test]
fn a_forgotten_order_whose_unit_is_sold_again() {
    let plant = |case: &mut Case| {
        case.books.orders.remove("o0");
        case.books.events.retain(|(id, _)| id != "o0");
        case.add(0, &[], &["sold"]);
    };
    assert_caught(plant, &[Oversold, LostOrder]);
}

#[test]
fn a_unit_sold_before_it_was_supplied_or_returned() {
    assert_caught(|case| case.history.restocks[0].asked = 9999 * SECOND, &[Oversold]);
    assert_caught(|case| case.history.orders[REFUNDED].calls[1].asked = 9999 * SECOND, &[Oversold]);
}

#[test]
fn a_buyer_past_the_limit() {
    let give_to_one_buyer = |case: &mut Case, units: i64| {
        for order in case.history.orders.iter_mut().rev().take(units as usize) {
            let events =
                case.books.events.iter_mut().filter(|(id, _)| *id == order.id).map(|(_, event)| event);
            events
                .chain(case.books.orders.get_mut(&order.id))
                .for_each(|entry| entry.buyer = "greedy".into());
            order.buyer = "greedy".into();
        }
    };
    assert_caught(|case| give_to_one_buyer(case, BUYER_LIMIT), &[]);
    assert_caught(|case| give_to_one_buyer(case, BUYER_LIMIT + 1), &[OverLimit]);
}

#[test]
fn a_lost_payment_cancellation_or_refund() {
    assert_caught(|case| case.end_as(PAID, "expired"), &[LostOrder]);
    for order in [CANCELLED, REFUNDED] {
        assert_caught(|case| case.end_as(order, "sold"), &[LostOrder, Unbalanced]);
    }
}

#[test]
fn an_order_that_ended_in_a_way_that_nobody_asked_for() {
    assert_caught(|case| case.end_as(PAID, "refunded"), &[LostOrder]);
    assert_caught(|case| case.end_as(LATE, "cancelled"), &[LostOrder]);
    assert_caught(|case| case.history.orders[PAID].buyer = "another".into(), &[LostOrder]);
}

#[test]
fn an_order_that_was_unknown_for_a_while_or_expired_early() {
    assert_caught(|case| case.history.orders[PAID].calls[2].status = "SOLDOUT".into(), &[LostOrder]);
    assert_caught(|case| case.history.orders[LATE].hold_ms = 5000, &[LostOrder]);
}

#[test]
fn a_resend_that_takes_effect_again() {
    assert_caught(|case| case.history.orders[PAID].calls[2].took = true, &[TakenTwice]);
    assert_caught(|case| case.history.restocks[0].added_again = true, &[TakenTwice]);
    assert_caught(|case| case.books.events.push(case.books.events[0].clone()), &[TakenTwice]);
}

#[test]
fn totals_that_do_not_add_up() {
    assert_caught(|case| case.books.available += 1, &[Unbalanced]);
    assert_caught(|case| case.books.sold -= 1, &[Unbalanced]);
    assert_caught(|case| case.history.restocks[0].units += 1, &[Unbalanced]);
}

#[test]
fn an_event_that_is_missing_misplaced_wrong_or_invented() {
    assert_caught(|case| drop(case.books.events.pop()), &[StreamDiffers]);
    assert_caught(|case| case.books.events.swap(0, 1), &[StreamDiffers]);
    assert_caught(|case| case.books.events[2].1.quantity = 2, &[StreamDiffers]);
    assert_caught(
        |case| case.books.events.push(("ghost".into(), case.books.events[0].1.clone())),
        &[StreamDiffers],
    );
}

#[test]
fn two_holders_of_one_lock() {
    assert_caught(|case| case.history.tenures[0].until = 2 * SECOND + 1, &[TwoHolders]);
    assert_caught(|case| case.history.tenures[0].until = 2 * SECOND, &[]);
    let of_another_lock = |case: &mut Case| {
        case.history.tenures.push(Tenure { lock: "other".into(), ..case.history.tenures[0].clone() });
    };
    assert_caught(of_another_lock, &[]);
}

#[test]
fn a_holder_denied_within_its_lease() {
    assert_caught(|case| case.history.tenures[0].denied = Some(SECOND), &[LostLock]);
    assert_caught(|case| case.history.tenures[0].denied = Some(SECOND + 1), &[]);
}

#[test]
fn a_fence_that_falls_or_repeats() {
    assert_caught(|case| case.history.tenures[2].fence = 9, &[FenceDidNotRise]);
    assert_caught(|case| case.history.tenures[2].fence = 11, &[FenceDidNotRise]);
}
