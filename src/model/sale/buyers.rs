//! What each buyer has taken, and their orders.
//!
//! Most buyers have one order, so the index points straight at it and they cost nothing more. A buyer
//! gets an account with a second order, or with units that no stored order shows. The account points
//! at the first order and at the newest; those after the first are linked to each other in the log.
//! Under a `PERIOD`, each account also has a count of what the buyer has used of their latest period.

use std::collections::BTreeMap;
use std::iter;

use smallvec::SmallVec;

use super::order::{Order, State};
use super::period::{Period, PeriodUse};
use super::store::index::{Hashed, Id, Index, Spot};
use super::store::log::Log;
use super::store::position::{PackedPosition, PackedTime, Position};
use super::store::record::{Link, NewRecord};
use super::store::slab::Slab;
use super::totals::Totals;

/// Marks the index's values that are accounts' numbers and not positions.
const ACCOUNT: u64 = 1 << Position::BITS;

#[derive(Clone, Default)]
pub(super) struct Account {
    /// Empty in a vacant place of the slab.
    pub id: SmallVec<[u8; 16]>,
    totals: Totals,
    /// When units that no stored order shows were last added.
    orderless_at: PackedTime,
    first: PackedPosition,
    newest: PackedPosition,
}

impl Account {
    pub fn is_without_orders(&self) -> bool {
        !self.id.is_empty() && self.first.get().is_none() && self.newest.get().is_none()
    }

    pub fn orders<'a>(&self, log: &'a Log) -> impl Iterator<Item = Position> + use<'a> {
        positions(log, self.newest.get(), self.first.get())
    }

    /// The sold units that no stored order shows.
    pub fn orderless(&self, log: &Log) -> u64 {
        let orders = self.orders(log).filter_map(|at| log.units(at));
        self.totals.sold - orders.map(|units| Totals::of(units).sold).sum::<u64>()
    }

    pub fn orderless_ms(&self) -> u64 {
        self.orderless_at.get()
    }

    fn note_orderless(&mut self, at_ms: u64) {
        self.orderless_at = PackedTime::new(self.orderless_ms().max(at_ms));
    }

    fn spilled_bytes(&self) -> usize {
        if self.id.spilled() { self.id.len() } else { 0 }
    }
}

fn positions(log: &Log, newest: Option<Position>, first: Option<Position>) -> impl Iterator<Item = Position> {
    iter::successors(newest, |&position| log.get(position).link(Link::Older)).chain(first)
}

#[derive(Clone, Copy)]
enum Buyer {
    OneOrder(Position),
    Account(usize),
}

impl Buyer {
    fn from_bits(bits: u64) -> Self {
        match Position::from_bits(bits) {
            Some(position) if bits < ACCOUNT => Self::OneOrder(position),
            _ => Self::Account((bits & !ACCOUNT) as usize),
        }
    }

    fn bits(self) -> u64 {
        match self {
            Self::OneOrder(position) => position.bits(),
            Self::Account(number) => ACCOUNT | number as u64,
        }
    }
}

/// What the index has for a buyer, until one is added or removed, or gets an account.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    id: &'a [u8],
    spot: Spot,
    found: Option<Buyer>,
}

#[derive(Clone, Default)]
pub(super) struct Buyers {
    pub index: Index,
    accounts: Option<Box<Accounts>>,
}

#[derive(Clone, Default)]
struct Accounts {
    slab: Slab<Account>,
    spilled_bytes: usize,
    renewal: Option<Box<Renewal>>,
}

#[derive(Clone)]
struct Renewal {
    period: Period,
    /// By the account's number.
    uses: BTreeMap<usize, PeriodUse>,
}

/// What an order counts against a limit.
fn counted(units: (State, u64)) -> u64 {
    let totals = Totals::of(units);
    totals.taken() + totals.queued
}

impl Buyers {
    #[inline]
    fn renewal(&self) -> Option<&Renewal> {
        self.accounts.as_ref()?.renewal.as_deref()
    }

    #[inline]
    fn renewal_mut(&mut self) -> Option<&mut Renewal> {
        self.accounts.as_mut()?.renewal.as_deref_mut()
    }

    #[inline]
    pub fn period(&self) -> Option<Period> {
        self.renewal().map(|renewal| renewal.period)
    }

    /// There must be no buyers yet.
    pub fn set_period(&mut self, period: Period) {
        self.accounts.get_or_insert_default().renewal =
            Some(Box::new(Renewal { period, uses: BTreeMap::new() }));
    }

    /// What the buyer has used of the latest period in which they bought.
    pub fn period_use(&self, log: &Log, buyer: &Lookup) -> PeriodUse {
        match buyer.found {
            Some(Buyer::Account(number)) => self.account_use(number),
            _ => self.use_shown_by(log, self.orders(log, buyer)),
        }
    }

    pub fn account_use(&self, number: usize) -> PeriodUse {
        self.renewal().and_then(|renewal| renewal.uses.get(&number).copied()).unwrap_or_default()
    }

    /// What `period_use` would be if a buyer had only ever had these orders.
    pub fn use_shown_by(&self, log: &Log, orders: impl Iterator<Item = Position>) -> PeriodUse {
        let Some(period) = self.period() else { return PeriodUse::default() };
        orders.filter_map(|position| log.order(position)).fold(PeriodUse::default(), |used, order| {
            used.updated(period.start_of(order.created_ms), 0, counted((order.state, order.quantity)))
        })
    }

    /// Does nothing unless the buyer is known.
    pub fn set_period_use(&mut self, log: &Log, buyer: &Lookup, used: PeriodUse) {
        if buyer.found.is_some() {
            let number = self.open(log, buyer);
            self.renewal_mut().map(|renewal| renewal.uses.insert(number, used));
        }
    }

    /// Counts that a purchase made at `made_ms` goes from `before` units to `after`.
    #[inline]
    fn count_use(&mut self, number: usize, made_ms: impl FnOnce() -> u64, before: u64, after: u64) {
        if let Some(Renewal { period, uses }) = self.renewal_mut() {
            let used = uses.entry(number).or_default();
            *used = used.updated(period.start_of(made_ms()), before, after);
        }
    }

    fn account(&self, number: usize) -> Option<&Account> {
        Some(&self.accounts.as_ref()?.slab[number])
    }

    fn account_mut(&mut self, number: usize) -> &mut Account {
        &mut self.accounts.get_or_insert_default().slab[number]
    }

    #[inline(always)]
    pub fn look_up<'a>(&self, log: &Log, id: Id<'a>) -> Lookup<'a> {
        let (bits, spot) =
            self.index.search(id.hash, |bits| self.has_id(log, Buyer::from_bits(bits), id.bytes));
        Lookup { id: id.bytes, spot, found: bits.map(Buyer::from_bits) }
    }

    #[inline(never)]
    pub fn find<'a>(&self, log: &Log, id: &'a [u8]) -> Lookup<'a> {
        self.look_up(log, Id::new(id))
    }

    fn has_id(&self, log: &Log, buyer: Buyer, id: &[u8]) -> bool {
        match buyer {
            Buyer::OneOrder(position) => log.get(position).buyer() == Some(id),
            Buyer::Account(number) => self.account(number).is_some_and(|account| *account.id == *id),
        }
    }

    #[inline]
    pub fn totals(&self, log: &Log, buyer: &Lookup) -> Option<Totals> {
        self.totals_of(log, buyer.found?)
    }

    fn totals_of(&self, log: &Log, buyer: Buyer) -> Option<Totals> {
        match buyer {
            Buyer::Account(number) => self.account(number).map(|account| account.totals),
            Buyer::OneOrder(position) => log.units(position).map(Totals::of),
        }
    }

    /// Where the buyer's orders are, newest first.
    pub fn orders<'a>(&self, log: &'a Log, buyer: &Lookup) -> impl Iterator<Item = Position> + use<'a> {
        let (newest, first) = match buyer.found {
            None => (None, None),
            Some(Buyer::OneOrder(position)) => (None, Some(position)),
            Some(Buyer::Account(number)) => self
                .account(number)
                .map_or((None, None), |account| (account.newest.get(), account.first.get())),
        };
        positions(log, newest, first)
    }

    pub fn accounts_from(&self, start: usize) -> impl Iterator<Item = (usize, &Account)> {
        self.accounts.iter().flat_map(move |accounts| accounts.slab.places_from(start))
    }

    /// The account's number, after opening one if need be.
    fn open(&mut self, log: &Log, &Lookup { id, spot, found }: &Lookup) -> usize {
        let mut account = match found {
            Some(Buyer::Account(number)) => return number,
            Some(buyer @ Buyer::OneOrder(first)) => Account {
                totals: self.totals_of(log, buyer).unwrap_or_default(),
                first: PackedPosition::new(Some(first)),
                ..Account::default()
            },
            None => Account::default(),
        };
        account.id = SmallVec::from_slice(id);
        let accounts = self.accounts.get_or_insert_default();
        accounts.spilled_bytes += account.spilled_bytes();
        let number = accounts.slab.insert(account);
        if let Some(Buyer::OneOrder(first)) = found {
            self.count_use(number, || log.get(first).created_ms(), 0, log.units(first).map_or(0, counted));
        }
        match found {
            Some(buyer) => self.index.replace(spot.hash, buyer.bits(), Buyer::Account(number).bits()),
            None => self.index.insert(spot, Buyer::Account(number).bits()),
        }
        number
    }

    /// Appends a new order to the log, and books it to its buyer.
    #[inline(always)]
    pub fn place(
        &mut self,
        log: &mut Log,
        order: &Order,
        buyer: Option<&Lookup>,
        has_names: bool,
    ) -> Position {
        let has_links = buyer.is_some_and(|buyer| buyer.found.is_some());
        let position = log.append(&NewRecord::order(order, has_links, has_names));
        match buyer {
            None => {}
            Some(&Lookup { found: None, spot, .. }) => self.index.insert(spot, position.bits()),
            Some(buyer) => self.add_order(log, buyer, order, position),
        }
        position
    }

    fn add_order(&mut self, log: &mut Log, buyer: &Lookup, order: &Order, position: Position) {
        let number = self.open(log, buyer);
        let account = self.account_mut(number);
        account.totals.add(order.state, order.quantity);
        if let Some(older) = account.newest.get() {
            log.set_link(position, Link::Older, Some(older));
            log.set_link(older, Link::Newer, Some(position));
        }
        account.newest = PackedPosition::new(Some(position));
        self.count_use(number, || order.created_ms, 0, counted((order.state, order.quantity)));
    }

    pub fn sell(&mut self, log: &Log, buyer: &Lookup, quantity: u64, at_ms: u64) {
        let number = self.open(log, buyer);
        let account = self.account_mut(number);
        account.totals.sold += quantity;
        account.note_orderless(at_ms);
        self.count_use(number, || at_ms, 0, quantity);
    }

    /// Books that the order at `position` gets another state or quantity.
    pub fn transfer(&mut self, log: &Log, position: Position, from: (State, u64), to: (State, u64)) {
        if self.accounts.is_some()
            && let Some(id) = log.get(position).buyer()
            && let Some(Buyer::Account(number)) = self.find(log, id).found
        {
            self.account_mut(number).totals.transfer(from, to);
            self.count_use(number, || log.get(position).created_ms(), counted(from), counted(to));
        }
    }

    /// Detaches an order that is about to be forgotten. The buyer goes with their last order, unless a
    /// limit still needs their total, or they have bought without an order since. Gives the time of that.
    pub fn detach(&mut self, log: &mut Log, position: Position, has_limit: bool) -> Option<u64> {
        let record = log.get(position);
        let (buyer, stamp_ms) = (self.find(log, record.buyer()?), record.stamp_ms());
        let (hash, is_sold) = (buyer.spot.hash, record.state() == Some(State::Sold));
        if matches!(buyer.found, Some(Buyer::OneOrder(_))) && !(is_sold && has_limit) {
            self.index.remove(hash, position.bits());
            return None;
        }
        let number = self.open(log, &buyer);
        let account = self.account_mut(number);
        if is_sold {
            account.note_orderless(stamp_ms);
        }
        if account.first.get() == Some(position) {
            account.first = PackedPosition::new(None);
        } else {
            let [older, newer] = [Link::Older, Link::Newer].map(|link| log.get(position).link(link));
            if let Some(older) = older {
                log.set_link(older, Link::Newer, newer);
            }
            match newer {
                Some(newer) => log.set_link(newer, Link::Older, older),
                None => account.newest = PackedPosition::new(older),
            }
        }
        if !account.is_without_orders() {
            None
        } else if account.totals.sold == 0 || (!has_limit && account.orderless_ms() <= stamp_ms) {
            self.close(hash, number);
            None
        } else {
            Some(account.orderless_ms())
        }
    }

    /// Does nothing unless the buyer is known and has no orders.
    pub fn forget(&mut self, log: &Log, id: &[u8]) {
        if let Lookup { found: Some(Buyer::Account(number)), spot, .. } = self.find(log, id)
            && self.account(number).is_some_and(Account::is_without_orders)
        {
            self.close(spot.hash, number);
        }
    }

    fn close(&mut self, hash: Hashed, number: usize) {
        self.index.remove(hash, Buyer::Account(number).bits());
        let accounts = self.accounts.get_or_insert_default();
        accounts.spilled_bytes -= accounts.slab.remove(number).spilled_bytes();
        self.renewal_mut().map(|renewal| renewal.uses.remove(&number));
    }

    pub fn heap_bytes(&self) -> usize {
        let of_accounts =
            |accounts: &Accounts| size_of::<Accounts>() + accounts.slab.heap_bytes() + accounts.spilled_bytes;
        // A tree's nodes are about half full.
        let of_renewal = |renewal: &Renewal| {
            size_of::<Renewal>() + 2 * size_of::<(usize, PeriodUse)>() * renewal.uses.len()
        };
        self.index.heap_bytes()
            + self.accounts.as_deref().map_or(0, of_accounts)
            + self.renewal().map_or(0, of_renewal)
    }
}
