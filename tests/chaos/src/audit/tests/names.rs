use std::collections::BTreeSet;

use crate::audit::Check::{self, *};
use crate::audit::{Findings, names};
use crate::books::{Books, Event, Unit};
use crate::history::{Call, Order, Verb, Wish};

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// An event is its name, its order and its names. A unit is its name, its state and its order, with `-` for nil.
fn books(sale: &str, events: &[&str], units: &[&str]) -> Books {
    let event = |line: &&str| {
        let words = words(line);
        let (name, order, names) = (words[0].clone(), words[1].clone(), words[2..].to_vec());
        Event { name, order, quantity: names.len().max(1) as i64, names, ..Event::default() }
    };
    let unit = |line: &&str| {
        let words = words(line);
        let optional = |index: usize| Some(words[index].clone()).filter(|word| word != "-");
        Unit { name: optional(0), state: words[1].clone(), order: optional(2) }
    };
    let (events, units) = (events.iter().map(event).collect(), units.iter().map(unit).collect());
    Books { sale: sale.into(), events, units, ..Books::default() }
}

/// The hold `a`, whose purchase was answered with those names.
fn told(books: &Books, wish: Wish, names: &str) -> [Order; 1] {
    let (status, names) = ("OK".into(), words(names));
    let calls = vec![Call { verb: Verb::Buy, status, moved: true, names, asked: 0, answered: 1 }];
    [Order { sales: vec![books.sale.clone()], id: "a".into(), hold_ms: 100, wish, calls, ..Order::default() }]
}

#[track_caller]
fn trips(books: &Books, orders: &[Order], expected: &[Check]) {
    let mut findings = Findings::default();
    names::audit(books, orders, &mut findings);
    let tripped: BTreeSet<_> = findings.0.iter().map(|finding| finding.check).collect();
    assert_eq!(tripped, expected.iter().copied().collect(), "{:#?}", findings.0);
}

#[test]
fn a_seat_has_one_live_order_at_a_time() {
    let hall = |events| books("seats", events, &["1 sold b"]);
    trips(&hall(&["held a 1", "expired a 1", "sold b 1", "refunded a 1"]), &[], &[]);
    trips(&hall(&["held a 1", "sold b 1"]), &[], &[NameTakenTwice]);
    trips(&hall(&["held a 1", "expired a 1", "held b 1", "sold a 1", "sold b 1"]), &[], &[NameTakenTwice]);
}

#[test]
fn a_swap_frees_the_dropped_seat() {
    trips(&books("seats", &["sold a 1", "amended a 2", "sold b 1"], &["1 sold b", "2 sold a"]), &[], &[]);
    trips(&books("seats", &["sold a 1", "amended a 2"], &["1 sold a", "2 free -"]), &[], &[NamesDiffer]);
}

#[test]
fn a_code_is_never_sold_again() {
    trips(&books("codes", &["sold a x", "refunded a x"], &["x lost -"]), &[], &[]);
    trips(&books("codes", &["sold a x", "refunded a x", "sold b x"], &["x sold b"]), &[], &[NameTakenTwice]);
}

#[test]
fn an_unpaid_code_is_shown_nowhere() {
    let unpaid = books("codes", &["held a", "expired a"], &["- free -"]);
    trips(&unpaid, &told(&unpaid, Wish::Any, ""), &[]);
    trips(&unpaid, &told(&unpaid, Wish::Any, "x"), &[CodeShown]);
    trips(&books("codes", &["held a x", "expired a"], &["- free -"]), &[], &[CodeShown]);
    trips(&books("codes", &[], &["x free -"]), &[], &[CodeShown]);
}

#[test]
fn a_buyer_gets_the_seats_that_were_asked_for_and_told() {
    let hall = books("seats", &["held a r/1 r/3", "expired a r/1 r/3"], &[]);
    trips(&hall, &told(&hall, Wish::Pick(words("r/3 r/1")), "r/1 r/3"), &[]);
    trips(&hall, &told(&hall, Wish::Pick(words("r/1 r/2")), "r/1 r/3"), &[NamesDiffer]);
    trips(&hall, &told(&hall, Wish::Together, "r/1 r/3"), &[NamesDiffer]);
    trips(&hall, &told(&hall, Wish::Any, "r/1 r/2"), &[NamesDiffer]);
}
