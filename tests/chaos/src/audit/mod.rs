//! The auditor: pure functions from the clients' records and the final books to what is wrong with them.

mod carts;
mod draw;
mod ledger;
mod locks;
mod names;
mod orders;
mod queue;
mod stock;
mod stream;
#[cfg(test)]
mod tests;
mod told;
mod watched;

use crate::books::Books;
use crate::history::History;
use stock::Supplied;
use told::Told;
pub use watched::longest_pause;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    /// Buyers were told that they own, or the stream shows them taking, more units than had been supplied.
    Oversold,
    /// One buyer had more than the limit.
    OverLimit,
    /// Something acknowledged about an order did not last, or its hold ended early.
    LostOrder,
    /// The sale has an order that was refused, or that nobody made.
    InventedOrder,
    /// An order, an amendment or a change of stock took effect again.
    TakenTwice,
    /// The sale's totals disagree with its orders, or with the supplier's records.
    Unbalanced,
    /// The stream does not replay to the sale's orders and their places in the queue.
    StreamDiffers,
    /// The lines of a cart went different ways.
    SplitCart,
    /// An expired order was sold after its time for a late payment.
    SoldTooLate,
    /// Someone took units that were due to an order ahead in the queue.
    OutOfTurn,
    /// Units stayed available although the order whose turn it was could take them.
    Stranded,
    QueueTooLong,
    /// A draw's seed was shown early, or is not the one that its commitment was made to.
    BrokenCommitment,
    /// A seat had two live orders, or a seat or a code was taken after it had been sold for good.
    NameTakenTwice,
    /// A reply, an event or the list of units showed a code that had not been paid for.
    CodeShown,
    /// The replies, the events and the list of units disagree on an order's seats or codes.
    NamesDiffer,
    /// An exclusive holder had company.
    TwoHolders,
    /// A semaphore had more holders than its `max`.
    TooManyHolders,
    /// A token held only some of the locks that it took as one.
    HalfLocked,
    /// A holder was denied within its lease.
    LostLock,
    FenceDidNotRise,
    /// A reader saw an event that the final stream lacks.
    UndoneEvent,
    /// A shop sold nothing for longer than the grace and the failover explain.
    LongPause,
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
    let told: Vec<_> = history.orders.iter().map(|order| Told::of(order, &mut findings)).collect();
    for books in sales {
        let told: Vec<_> = told.iter().filter(|told| told.order.sales.contains(&books.sale)).collect();
        let supplied = Supplied::to(&books.sale, history);
        let ledger = stream::replay(books, &supplied, &mut findings);
        stock::audit(books, &supplied, &told, &mut findings);
        orders::audit(books, &ledger, &told, &mut findings);
        names::audit(books, &history.orders, &mut findings);
    }
    carts::audit(&history.orders, sales, &mut findings);
    draw::audit(&history.raffles, sales, &mut findings);
    locks::audit(&history.tenures, &mut findings);
    watched::audit(history, sales, &mut findings);
    findings.0
}
