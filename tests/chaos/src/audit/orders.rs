//! Each order: what its buyer was told, against what the sale stores and what its events add up to.

use std::collections::BTreeSet;

use super::ledger::Ledger;
use super::told::Told;
use super::{Check, Findings};
use crate::books::{Books, Entry};

pub fn audit(books: &Books, ledger: &Ledger, told: &[&Told], findings: &mut Findings) {
    for told in told.iter().filter(|told| told.order.is_acknowledged()) {
        let (stored, line) = (books.orders.get(&told.order.id), ledger.lines.get(&told.order.id));
        let amendments: Vec<_> = told.amendments.iter().map(usize::to_string).collect();
        let has_its_changes = line.is_none_or(|line| line.lost == told.lost && line.amendments == amendments);
        if !(stored.is_some_and(|stored| is_kept(told, stored)) && has_its_changes) {
            findings.add(Check::LostOrder, format!("{:?} ended as {stored:?} after {line:?}", told.order));
        }
    }

    // A purchase whose first reply was lost can have expired by the time that it is resent.
    let made = told.iter().map(|told| told.order);
    let made = made.filter(|order| order.is_acknowledged() || order.calls[0].status == "EXPIRED");
    let made: BTreeSet<_> = made.map(|order| &order.id).collect();
    for (id, stored) in books.orders.iter().filter(|(id, _)| !made.contains(id)) {
        findings.add(Check::InventedOrder, format!("{id} of {} is {stored:?}", books.sale));
    }
}

fn is_kept(told: &Told, stored: &Entry) -> bool {
    let order = told.order;
    told.final_states().contains(&stored.state.as_str())
        && (&stored.buyer, &stored.data) == (&order.buyer, &order.data)
        && (stored.ordered, stored.quantity) == (order.quantity, told.quantity)
}
