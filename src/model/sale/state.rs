//! What a sale is made of, and the ways to read it.
//!
//! Invariants, which `check` guards:
//! - `held + sold + lost` is at most `MAX_UNITS`, and only an import takes units that are not available.
//! - `held` and `queued` are the sums of the orders in those states. `sold` is at least the sum of the
//!   sold ones; the rest was sold without an order, or its order is forgotten. The same goes for each buyer.
//! - Every record in the log is in one index, under an id that no other of its kind has.
//! - The waiting list has the queued orders, and nothing else.
//! - With named units, as many are free as are available, and a held or sold order has as many as its quantity.

use super::backlog::Backlog;
use super::buyers::Buyers;
use super::event::Event;
use super::order::{Order, State};
use super::period::Period;
use super::queue::{Draw, Queue};
use super::settings::Settings;
use super::store::index::{Id, Index, Spot};
use super::store::log::Log;
use super::store::position::Position;
use super::timed::pace::Pace;
use super::timed::sweep::Sweep;
use super::totals::{Inventory, StockCount, Totals};
use super::units::table::Units;
use crate::codec::limits::MAX_BUYER_ORDERS;

/// `SCAN` with a filter looks at this many records for each one that it was asked for.
const SCAN_EFFORT: usize = 10;
/// A page of `SCAN` ends once its orders have this many seats or codes.
const SCAN_NAMES: u64 = 8192;

/// A shop may have a million small sales, so whatever most of them lack is boxed. With what the engine
/// adds, this just fits one of the allocator's sizes: a field more costs each sale 64 bytes.
#[derive(Clone, Default)]
pub struct Sale {
    pub(super) inventory: Inventory,
    pub(super) settings: Settings,
    pub(super) log: Log,
    pub(super) orders: Index,
    pub(super) buyers: Buyers,
    pub(super) extras: Option<Box<Extras>>,
}

#[derive(Clone, Default)]
pub(super) struct Extras {
    pub restocks: Index,
    pub count: StockCount,
    /// There while events wait.
    pub backlog: Option<Box<Backlog>>,
    /// There while an order is queued, and for good once there is a draw.
    pub queue: Option<Box<Queue>>,
    /// There in a sale of seats or codes.
    pub units: Option<Box<Units>>,
    pub sweep: Sweep,
    pub pace: Pace,
}

impl Sale {
    pub fn stock(&self) -> u64 {
        self.available() + self.inventory.totals.taken()
    }

    pub fn totals(&self) -> Totals {
        self.inventory.totals
    }

    #[inline(always)]
    pub fn available(&self) -> u64 {
        self.inventory.available()
    }

    pub fn lost(&self) -> u64 {
        self.inventory.lost
    }

    pub fn shortfall(&self) -> u64 {
        self.inventory.shortfall()
    }

    /// What is available to anyone who is not in the queue.
    #[inline(always)]
    pub fn free_units(&self) -> u64 {
        match self.queue() {
            Some(queue) if queue.list.has_any_up_to(self.inventory.available_without_holds()) => {
                self.available().saturating_sub(self.inventory.totals.queued)
            }
            _ => self.available(),
        }
    }

    pub(super) fn count(&self) -> StockCount {
        self.extras.as_ref().map_or(StockCount::default(), |extras| extras.count)
    }

    /// That of the last `SETSTOCK`.
    pub fn version(&self) -> Option<u64> {
        Some(self.count().version).filter(|&version| version != 0)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn period(&self) -> Option<Period> {
        self.buyers.period()
    }

    pub fn order_count(&self) -> usize {
        self.orders.len()
    }

    pub fn buyer_count(&self) -> usize {
        self.buyers.index.len()
    }

    #[inline]
    pub(super) fn queue(&self) -> Option<&Queue> {
        self.extras.as_ref()?.queue.as_deref()
    }

    pub fn queue_len(&self) -> u64 {
        self.queue().map_or(0, |queue| queue.list.len())
    }

    pub(super) fn draw(&self) -> Option<&Draw> {
        self.queue()?.draw.as_ref()
    }

    pub(super) fn awaits_draw(&self) -> bool {
        self.queue().is_some_and(|queue| queue.awaits_draw())
    }

    /// The SHA-256 of the draw's seed, in hex.
    pub fn commitment(&self) -> Option<String> {
        self.draw().map(Draw::commitment)
    }

    /// The draw's seed in hex, once the draw is made.
    pub fn revealed_seed(&self) -> Option<String> {
        self.draw()?.revealed_seed()
    }

    /// How many events have yet to reach the stream.
    #[inline]
    pub fn waiting_events(&self) -> u64 {
        self.waiting().map_or(0, Backlog::len)
    }

    /// The same, but 0 while they are simply on their way.
    #[inline]
    pub fn backlog_len(&self) -> u64 {
        let is_stuck = self.waiting().is_some_and(|backlog| backlog.is_stream_unreachable);
        if is_stuck { self.waiting_events() } else { 0 }
    }

    /// The events that wait for the stream, oldest first.
    pub(super) fn backlog(&self) -> impl Iterator<Item = Event<'_>> {
        self.waiting().into_iter().flat_map(Backlog::events)
    }

    #[inline]
    pub(super) fn waiting(&self) -> Option<&Backlog> {
        self.extras.as_ref()?.backlog.as_deref()
    }

    pub fn order(&self, id: &[u8]) -> Option<Order<'_>> {
        self.log.order(self.find_order(Id::new(id))?)
    }

    /// A queued order's place, from 1. Nobody has one before a draw.
    pub fn position(&self, order: &Order) -> Option<u64> {
        let queue = self.queue().filter(|queue| order.state == State::Queued && !queue.awaits_draw())?;
        let arrival = self.log.cursor_of(self.find_order(Id::new(order.id))?);
        Some(queue.list.count_before(queue.key(arrival, order.buyer)) + 1)
    }

    pub fn buyer_totals(&self, id: &[u8]) -> Option<Totals> {
        self.buyers.totals(&self.log, &self.buyers.find(&self.log, id))
    }

    /// The buyer's newest orders, newest first.
    pub fn buyer_orders(&self, id: &[u8]) -> impl Iterator<Item = Order<'_>> + use<'_> {
        let buyer = self.buyers.find(&self.log, id);
        self.buyers.orders(&self.log, &buyer).take(MAX_BUYER_ORDERS).filter_map(|at| self.log.order(at))
    }

    /// Up to `count` orders from `cursor` on, and the next cursor, which is 0 at the end.
    pub fn scan(&self, cursor: u64, count: usize, state: Option<State>) -> (u64, Vec<Order<'_>>) {
        let (mut orders, mut names) = (Vec::new(), 0);
        for (seen, (number, found)) in self.log.numbered_from(cursor).enumerate() {
            if orders.len() == count || seen == count * SCAN_EFFORT || names >= SCAN_NAMES {
                return (number, orders);
            }
            if state.is_none() || found.record.state() == state {
                let order = self.log.order(found.position);
                names += order.filter(|_| self.units().is_some()).map_or(0, |order| order.quantity);
                orders.extend(order);
            }
        }
        (0, orders)
    }

    /// Roughly how many allocations it takes to free.
    pub fn free_effort(&self) -> usize {
        // By its bytes and not its pages, since amendments lie beside those.
        self.log.heap_bytes() / 4096
            + self.buyer_count() / 64
            + self.units().map_or(0, Units::allocations)
            + self.queue().map_or(0, |queue| queue.list.allocations())
            + self.waiting().map_or(0, Backlog::page_count)
    }

    pub(super) fn find_order(&self, id: Id) -> Option<Position> {
        self.search(&self.orders, id).0
    }

    pub(super) fn find_restock(&self, id: Id) -> Option<Position> {
        self.search(&self.extras.as_ref()?.restocks, id).0
    }

    /// The record that `index` has under `id`, and where in the index one would go.
    #[inline(always)]
    pub(super) fn search(&self, index: &Index, id: Id) -> (Option<Position>, Spot) {
        let (bits, spot) = index.search(id.hash, |bits| self.has_id(bits, id.bytes));
        (bits.and_then(Position::from_bits), spot)
    }

    fn has_id(&self, position_bits: u64, id: &[u8]) -> bool {
        Position::from_bits(position_bits).is_some_and(|position| self.log.get(position).id() == id)
    }
}
