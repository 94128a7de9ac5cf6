//! The queue's rules. Supplies make no events, so a rule counts as broken only if it is for each of the `totals`
//! that the sale can have had.

use super::Check;
use super::ledger::Ledger;
use crate::books::{Books, Event};
use crate::history::Micros;
use crate::shop::MAX_QUEUE;

pub fn broken_rule(ledger: &Ledger, books: &Books, event: &Event, totals: &[i64]) -> Option<Check> {
    let (has_started, has_ended) = (has_started(books, event.at), has_ended(books, event.at));
    let surely = |is_so: &dyn Fn(i64) -> bool| totals.iter().all(|&total| is_so(total));
    let available = |total| ledger.totals(total).available;
    match (ledger.state_of(&event.order), event.name.as_str()) {
        (Some("queued"), "held" | "sold") => {
            let due =
                |total| if has_ended { first_within(ledger, available(total)) } else { next(ledger, total) };
            let is_not_due = |total| due(total).is_none_or(|(order, _)| order != event.order);
            (!has_started || surely(&is_not_due)).then_some(Check::OutOfTurn)
        }
        (Some("queued"), "expired") if !has_ended => Some(Check::LostOrder),
        (Some("queued"), "expired") => {
            surely(&|total| event.quantity <= available(total)).then_some(Check::Stranded)
        }
        (None, "queued") => {
            // Only raffles have a start, and their queues have no bound.
            (books.start.is_none() && ledger.queue.len() >= MAX_QUEUE).then_some(Check::QueueTooLong)
        }
        _ => {
            let taken = ledger.taken_by(event);
            let overtakes = |total| {
                next(ledger, total).is_some() && taken > available(total) - ledger.totals(total).queued
            };
            (taken > 0 && surely(&overtakes)).then_some(Check::OutOfTurn)
        }
    }
}

/// Whether the sale was open at `time` and could have served its next order.
pub fn is_stalled(ledger: &Ledger, books: &Books, time: Micros, totals: &[i64]) -> bool {
    let could_serve =
        |&total| next(ledger, total).is_some_and(|(_, quantity)| quantity <= ledger.totals(total).available);
    has_started(books, time) && !has_ended(books, time) && totals.iter().all(could_serve)
}

/// The first order that the available units and the unpaid holds could still cover.
fn next(ledger: &Ledger, total: i64) -> Option<(&str, i64)> {
    let units = ledger.totals(total);
    first_within(ledger, units.available + units.held - units.shortfall)
}

fn first_within(ledger: &Ledger, units: i64) -> Option<(&str, i64)> {
    let mut orders = ledger.queue.iter().map(|order| (order.as_str(), ledger.lines[order].entry.quantity));
    orders.find(|&(_, quantity)| quantity <= units)
}

fn has_started(books: &Books, time: Micros) -> bool {
    books.start.is_none_or(|start| start <= time)
}

fn has_ended(books: &Books, time: Micros) -> bool {
    books.end.is_some_and(|end| end <= time)
}
