//! Stock and orders: what the buyers were told, against what was supplied and what the sale stores.

use std::collections::BTreeMap;

use super::{Check, Findings};
use crate::books::{Books, Entry};
use crate::history::{History, Micros, Order, Restock, Verb};
use crate::shop::{BUYER_LIMIT, OPENING_STOCK};

pub fn audit(history: &History, books: &Books, findings: &mut Findings) {
    let orders: Vec<_> = history.orders.iter().filter(|order| order.sale == books.sale).collect();
    let restocks: Vec<_> = history.restocks.iter().filter(|restock| restock.sale == books.sale).collect();
    check_ownership(&books.sale, &orders, &restocks, findings);
    check_totals(books, &restocks, findings);
    for order in orders.iter().filter(|order| order.acknowledged(Verb::Buy).is_some()) {
        if order.calls[1..].iter().any(|call| call.took) {
            findings.add(Check::TakenTwice, format!("a resend took units: {order:?}"));
        }
        let stored = books.orders.get(&order.id);
        if !(stored.is_some_and(|stored| is_kept(order, stored)) && was_always_known(order)) {
            findings.add(Check::LostOrder, format!("{order:?} ended as {stored:?}"));
        }
    }
    for restock in restocks.iter().filter(|restock| restock.added_again) {
        findings.add(Check::TakenTwice, format!("a resend added units: {restock:?}"));
    }
}

/// Uses the clients' records alone. Stock counts from when it was first offered, and a buyer owns units from the
/// acknowledgement until they first ask for a refund, so that no delay can cause a false alarm.
fn check_ownership(sale: &str, orders: &[&Order], restocks: &[&Restock], findings: &mut Findings) {
    let supplied = restocks.iter().map(|restock| (restock.asked, -restock.units));
    let changes = orders.iter().flat_map(|order| ownership(order)).chain(supplied).collect();
    let excess = peak(changes) - OPENING_STOCK;
    if excess > 0 {
        findings.add(Check::Oversold, format!("{sale} by {excess}"));
    }

    let mut buyers = BTreeMap::<_, Vec<_>>::new();
    for order in orders {
        buyers.entry(&order.buyer).or_default().extend(ownership(order));
    }
    for (buyer, changes) in buyers {
        let most = peak(changes);
        if most > BUYER_LIMIT {
            findings.add(Check::OverLimit, format!("{buyer} owned {most} of {sale}"));
        }
    }
}

fn ownership(order: &Order) -> Vec<(Micros, i64)> {
    let Some(sold_at) = order.sold_at() else { return Vec::new() };
    let returned = order.asked(Verb::Refund).map(|asked| (asked, -order.quantity));
    [(sold_at, order.quantity)].into_iter().chain(returned).collect()
}

/// The highest that a running sum gets.
fn peak(mut changes: Vec<(Micros, i64)>) -> i64 {
    changes.sort_unstable();
    let sums = changes.iter().scan(0, |sum, (_, change)| {
        *sum += change;
        Some(*sum)
    });
    sums.max().unwrap_or(0)
}

fn check_totals(books: &Books, restocks: &[&Restock], findings: &mut Findings) {
    let supplied = OPENING_STOCK + restocks.iter().map(|restock| restock.units).sum::<i64>();
    let units =
        |state| books.orders.values().filter(|order| order.state == state).map(|order| order.quantity).sum();
    let (held, sold): (i64, i64) = (units("held"), units("sold"));
    let expected = [supplied, supplied - held - sold, held, sold];
    let stated = [books.stock, books.available, books.held, books.sold];
    if stated != expected || books.available < 0 {
        let detail =
            format!("{} has stock, available, held and sold {stated:?}, not {expected:?}", books.sale);
        findings.add(Check::Unbalanced, detail);
    }
}

/// Whether the stored order is one that the acknowledged calls can have led to.
fn is_kept(order: &Order, stored: &Entry) -> bool {
    let was_asked = |verb| order.asked(verb).is_some();
    let is_acknowledged = |verb| order.acknowledged(verb).is_some();
    let is_sold = order.sold_at().is_some();
    let state_fits = match stored.state.as_str() {
        "sold" => {
            (is_sold || was_asked(Verb::Confirm))
                && !is_acknowledged(Verb::Cancel)
                && !is_acknowledged(Verb::Refund)
        }
        "refunded" => was_asked(Verb::Refund),
        "cancelled" => !is_sold && was_asked(Verb::Cancel),
        "expired" => !is_sold,
        // The books are read after the last deadline, so nothing is still held.
        _ => false,
    };
    state_fits && stored.buyer == order.buyer && stored.quantity == order.quantity
}

/// Whether every later answer knew the order, and none called its hold expired before its time.
fn was_always_known(order: &Order) -> bool {
    // A millisecond less, since the server counts in whole ones.
    let earliest_deadline = order.calls[0].asked + (order.hold_ms - 1) * 1000;
    order.calls.iter().all(|call| match call.status.as_str() {
        "OK" | "SOLD" | "CANCELLED" | "REFUNDED" => true,
        "EXPIRED" => call.answered >= earliest_deadline,
        _ => false,
    })
}
