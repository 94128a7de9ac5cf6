//! A sale: stock, its orders and its buyers.
//!
//! Invariants, which `apply` keeps:
//! - `held + sold <= stock <= MAX_UNITS`, and what is available is the difference.
//! - `held` is the sum of the held orders. `sold` is at least the sum of the sold ones; the rest was
//!   sold without an order, or its order is forgotten. The same goes for each buyer.
//! - Every record in the log is in one index, under an id that no other of its kind has.

mod apply;
mod backlog;
mod buyers;
mod decide;
mod effect;
mod order;
mod retention;
mod settings;
#[cfg(test)]
mod tests;

pub use backlog::{Event, EventKind};
pub use buyers::Totals;
pub use decide::{Decision, Purchase, Settlement};
pub use effect::SaleEffect;
pub use order::{Order, State};
pub use settings::{Settings, SettingsChange};

use super::limits::MAX_BUYER_ORDERS;
use super::store::{Hashed, Index, Log, Position};
use backlog::Backlog;
use buyers::Buyers;
use retention::Sweep;

#[derive(Clone, Default)]
pub struct Sale {
    stock: u64,
    totals: Totals,
    settings: Settings,
    log: Log,
    orders: Index,
    restocks: Index,
    buyers: Buyers,
    backlog: Backlog,
    sweep: Sweep,
}

/// `SCAN` with a filter looks at this many records for each one that it was asked for.
const SCAN_EFFORT: usize = 10;

impl Sale {
    pub fn new(stock: u64, settings: Settings) -> Self {
        Self { stock, settings, ..Self::default() }
    }

    pub fn stock(&self) -> u64 {
        self.stock
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn available(&self) -> u64 {
        self.stock - self.totals.taken()
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn order_count(&self) -> usize {
        self.orders.len()
    }

    pub fn buyer_count(&self) -> usize {
        self.buyers.len()
    }

    pub fn backlog_len(&self) -> u64 {
        self.backlog.len()
    }

    /// The events that wait for the stream, oldest first.
    pub fn backlog(&self) -> impl Iterator<Item = Event<'_>> {
        self.backlog.events()
    }

    pub fn order(&self, id: &[u8]) -> Option<Order<'_>> {
        self.log.get(self.find(&self.orders, id)?).order()
    }

    pub fn buyer_totals(&self, id: &[u8]) -> Option<Totals> {
        self.buyers.totals(&self.log, id)
    }

    /// The buyer's newest orders, newest first.
    pub fn buyer_orders(&self, id: &[u8]) -> impl Iterator<Item = Order<'_>> {
        self.buyers.orders(&self.log, id).take(MAX_BUYER_ORDERS)
    }

    /// Up to `count` orders from `cursor` on, and the next cursor, which is 0 at the end.
    pub fn scan(&self, cursor: u64, count: usize, state: Option<State>) -> (u64, Vec<Order<'_>>) {
        let mut found = Vec::new();
        for (seen, (at, record)) in self.log.records_from(cursor).enumerate() {
            if found.len() == count || seen == count * SCAN_EFFORT {
                return (at, found);
            }
            found.extend(record.order().filter(|order| state.is_none_or(|state| order.state == state)));
        }
        (0, found)
    }

    /// When a hold is next due to expire, or something may be due to be forgotten.
    pub fn next_due_ms(&self) -> u64 {
        self.log.earliest_deadline_ms().min(self.sweep.due_ms(self.settings.retain_ms))
    }

    /// Roughly how many allocations it takes to free.
    pub fn free_effort(&self) -> usize {
        1 + self.log.page_count() + self.buyers.len() / 64 + self.backlog.page_count()
    }

    #[inline]
    fn find(&self, index: &Index, id: &[u8]) -> Option<Position> {
        self.find_hashed(index, index.hash(id), id)
    }

    #[inline]
    fn find_hashed(&self, index: &Index, hash: Hashed, id: &[u8]) -> Option<Position> {
        let has_id =
            |bits| Position::from_bits(bits).is_some_and(|position| self.log.get(position).id() == id);
        index.find(hash, has_id).and_then(Position::from_bits)
    }
}
