//! The auditor: pure functions from the clients' records and the final books to what is wrong with them.

mod locks;
mod orders;
mod stream;
#[cfg(test)]
mod tests;

use crate::books::Books;
use crate::history::History;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// Buyers were told that they own more units than had been supplied.
    Oversold,
    /// One buyer was told that they own more than the limit.
    OverLimit,
    /// An acknowledged purchase, payment, cancellation or refund did not last.
    LostOrder,
    /// An order or a restock took effect again.
    TakenTwice,
    /// The sale's totals disagree with its orders, or with the supplier's records.
    Unbalanced,
    /// The stream does not replay to the sale's orders.
    StreamDiffers,
    TwoHolders,
    /// A holder was denied within its lease.
    LostLock,
    FenceDidNotRise,
}

#[derive(Debug)]
pub struct Finding {
    pub check: Check,
    pub detail: String,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, check: Check, detail: String) {
        self.0.push(Finding { check, detail });
    }
}

pub fn audit(history: &History, sales: &[Books]) -> Vec<Finding> {
    let mut findings = Findings::default();
    for books in sales {
        orders::audit(history, books, &mut findings);
        stream::audit(books, &mut findings);
    }
    locks::audit(&history.tenures, &mut findings);
    findings.0
}
