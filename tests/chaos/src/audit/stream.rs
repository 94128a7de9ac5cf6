//! The stream, replayed. Each event must be one that the sale's rules allowed just then, and together they must
//! lead to what the sale stores.

use std::collections::BTreeSet;

use super::ledger::Ledger;
use super::stock::Supplied;
use super::{Check, Findings, draw, queue};
use crate::books::{Books, Event};
use crate::history::Micros;
use crate::shop::{BUYER_LIMIT, LATE_MS};

pub fn replay(books: &Books, supplied: &Supplied, findings: &mut Findings) -> Ledger {
    let mut ledger = Ledger::of(&books.sale);
    let mut last_step = Micros::MIN;
    for event in &books.events {
        let mut report = |check| findings.add(check, format!("in the stream of {}: {event:?}", books.sale));
        let totals = supplied.around(event.at);
        // A command reads the clock once, so another time means that the last command had finished.
        if event.at != last_step && queue::is_stalled(&ledger, books, last_step, totals) {
            report(Check::Stranded);
        }
        if books.start.is_some_and(|start| last_step < start && start <= event.at) {
            draw::rank(&mut ledger, books);
        }
        last_step = event.at;
        match ledger.line_after(event) {
            Ok(line) => {
                broken_rule(&ledger, event, totals).into_iter().for_each(&mut report);
                queue::broken_rule(&ledger, books, event, totals).into_iter().for_each(&mut report);
                ledger.write(&event.order, line);
                if ledger.buyers[&event.buyer] > BUYER_LIMIT {
                    report(Check::OverLimit);
                }
            }
            Err(check) => report(check),
        }
    }
    if queue::is_stalled(&ledger, books, Micros::MAX, &[supplied.in_the_end()]) {
        findings.add(Check::Stranded, format!("{} ended with {:?} waiting", books.sale, ledger.queue));
    }
    compare(&ledger, books, findings);
    ledger
}

fn broken_rule(ledger: &Ledger, event: &Event, totals: &[i64]) -> Option<Check> {
    if totals.iter().all(|&total| ledger.taken_by(event) > ledger.totals(total).available) {
        return Some(Check::Oversold);
    }
    let line = ledger.lines.get(&event.order)?;
    let overdue = line.deadline.map(|deadline| event.at - deadline);
    match (line.entry.state.as_str(), event.name.as_str()) {
        ("held", "expired") if overdue.is_none_or(|overdue| overdue < 0) => Some(Check::LostOrder),
        ("expired", "sold") if overdue.is_none_or(|overdue| overdue > LATE_MS * 1000) => {
            Some(Check::SoldTooLate)
        }
        _ => None,
    }
}

fn compare(ledger: &Ledger, books: &Books, findings: &mut Findings) {
    let sale = &books.sale;
    for id in books.orders.keys().chain(ledger.lines.keys()).collect::<BTreeSet<_>>() {
        let (replayed, stored) = (ledger.lines.get(id).map(|line| &line.entry), books.orders.get(id));
        if replayed != stored {
            findings.add(
                Check::StreamDiffers,
                format!("{id} of {sale} replays to {replayed:?}, but is {stored:?}"),
            );
        }
    }
    let places: Vec<_> = (1..).zip(ledger.queue.iter().cloned()).collect();
    if places != books.queue {
        let detail = format!("the queue of {sale} replays to {places:?}, but is {:?}", books.queue);
        findings.add(Check::StreamDiffers, detail);
    }
    let lost: i64 = ledger.lines.values().map(|line| line.lost).sum();
    if lost != books.totals.lost {
        findings.add(Check::Unbalanced, format!("{sale} has {} lost units, not {lost}", books.totals.lost));
    }
}
