//! What each buyer has taken, and their orders.
//!
//! Most buyers have one order, so the index points straight at it and they cost nothing more. A buyer
//! gets an account with a second order, or with units that no stored order shows. The account points
//! at the first order and at the newest; those after the first are linked to each other in the log.

use std::iter;

use smallvec::SmallVec;

use super::{Order, State};
use crate::model::store::{Hashed, Index, Link, Log, NewRecord, Position, Slab};

/// Marks the index's values that are accounts' numbers and not positions.
const ACCOUNT: u64 = 1 << Position::BITS;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub held: u64,
    pub sold: u64,
}

impl Totals {
    pub fn of(state: State, quantity: u64) -> Self {
        let mut totals = Self::default();
        totals.add(state, quantity);
        totals
    }

    pub fn taken(self) -> u64 {
        self.held + self.sold
    }

    pub(super) fn add(&mut self, state: State, quantity: u64) {
        if let Some(units) = self.units_in(state) {
            *units += quantity;
        }
    }

    pub(super) fn transfer(&mut self, from: State, to: State, quantity: u64) {
        if let Some(units) = self.units_in(from) {
            *units -= quantity;
        }
        self.add(to, quantity);
    }

    fn units_in(&mut self, state: State) -> Option<&mut u64> {
        match state {
            State::Held => Some(&mut self.held),
            State::Sold => Some(&mut self.sold),
            _ => None,
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct Account {
    /// Empty in a vacant place of the slab.
    pub id: SmallVec<[u8; 16]>,
    totals: Totals,
    /// When units that no stored order shows were last added.
    pub unlisted_ms: u64,
    first: Option<Position>,
    newest: Option<Position>,
}

impl Account {
    pub fn is_without_orders(&self) -> bool {
        !self.id.is_empty() && self.first.is_none() && self.newest.is_none()
    }

    /// The sold units that no stored order shows.
    pub fn unlisted(&self, log: &Log) -> u64 {
        let listed = orders(log, self.newest, self.first).filter(|order| order.state == State::Sold);
        self.totals.sold - listed.map(|order| order.quantity).sum::<u64>()
    }

    fn spilled_bytes(&self) -> usize {
        if self.id.spilled() { self.id.len() } else { 0 }
    }
}

fn orders(log: &Log, newest: Option<Position>, first: Option<Position>) -> impl Iterator<Item = Order<'_>> {
    let later = iter::successors(newest, |&position| log.get(position).link(Link::Older));
    later.chain(first).filter_map(|position| log.get(position).order())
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

#[derive(Clone, Default)]
pub(super) struct Buyers {
    index: Index,
    accounts: Slab<Account>,
    spilled_bytes: usize,
}

impl Buyers {
    pub fn len(&self) -> usize {
        self.index.len()
    }

    #[inline]
    fn find(&self, log: &Log, id: &[u8]) -> (Hashed, Option<Buyer>) {
        let has_id = |bits| match Buyer::from_bits(bits) {
            Buyer::OneOrder(position) => log.get(position).buyer() == Some(id),
            Buyer::Account(number) => *self.accounts[number].id == *id,
        };
        let hash = self.index.hash(id);
        (hash, self.index.find(hash, has_id).map(Buyer::from_bits))
    }

    pub fn totals(&self, log: &Log, id: &[u8]) -> Option<Totals> {
        self.find(log, id).1.map(|buyer| self.totals_of(log, buyer))
    }

    fn totals_of(&self, log: &Log, buyer: Buyer) -> Totals {
        match buyer {
            Buyer::Account(number) => self.accounts[number].totals,
            Buyer::OneOrder(position) => log
                .get(position)
                .order()
                .map(|order| Totals::of(order.state, order.quantity))
                .unwrap_or_default(),
        }
    }

    /// Newest first.
    pub fn orders<'a>(&self, log: &'a Log, id: &[u8]) -> impl Iterator<Item = Order<'a>> + use<'a> {
        match self.find(log, id).1 {
            None => orders(log, None, None),
            Some(Buyer::OneOrder(position)) => orders(log, None, Some(position)),
            Some(Buyer::Account(number)) => {
                orders(log, self.accounts[number].newest, self.accounts[number].first)
            }
        }
    }

    pub fn accounts_from(&self, start: usize) -> impl Iterator<Item = (usize, &Account)> {
        self.accounts.places_from(start)
    }

    /// The account's number, after opening one if need be.
    fn account(&mut self, log: &Log, id: &[u8], (hash, found): (Hashed, Option<Buyer>)) -> usize {
        let mut account = match found {
            Some(Buyer::Account(number)) => return number,
            Some(buyer @ Buyer::OneOrder(first)) => {
                Account { totals: self.totals_of(log, buyer), first: Some(first), ..Account::default() }
            }
            None => Account::default(),
        };
        account.id = SmallVec::from_slice(id);
        self.spilled_bytes += account.spilled_bytes();
        let number = self.accounts.insert(account);
        match found {
            Some(buyer) => self.index.replace(hash, buyer.bits(), Buyer::Account(number).bits()),
            None => self.index.insert(hash, Buyer::Account(number).bits()),
        }
        number
    }

    /// Appends a new order to the log, and books it to its buyer.
    pub fn place(&mut self, log: &mut Log, order: &Order) -> Position {
        let Some(id) = order.buyer else { return log.append(&NewRecord::order(order, false)) };
        let (hash, found) = self.find(log, id);
        let position = log.append(&NewRecord::order(order, found.is_some()));
        if found.is_none() {
            self.index.insert(hash, position.bits());
            return position;
        }
        let number = self.account(log, id, (hash, found));
        let account = &mut self.accounts[number];
        account.totals.add(order.state, order.quantity);
        if let Some(older) = account.newest.replace(position) {
            log.set_link(position, Link::Older, Some(older));
            log.set_link(older, Link::Newer, Some(position));
        }
        position
    }

    pub fn sell(&mut self, log: &Log, id: &[u8], quantity: u64, at_ms: u64) {
        let number = self.account(log, id, self.find(log, id));
        let account = &mut self.accounts[number];
        account.totals.sold += quantity;
        account.unlisted_ms = account.unlisted_ms.max(at_ms);
    }

    /// Books that `order` is about to move to `state`.
    pub fn transfer(&mut self, log: &Log, order: &Order, state: State) {
        if let Some(Buyer::Account(number)) = order.buyer.and_then(|id| self.find(log, id).1) {
            self.accounts[number].totals.transfer(order.state, state, order.quantity);
        }
    }

    /// Detaches an order that is about to be forgotten. The buyer goes with their last order, unless a
    /// limit still needs their total, or they have bought without an order since. Gives the time of that.
    pub fn detach(&mut self, log: &mut Log, position: Position, has_limit: bool) -> Option<u64> {
        let order = log.get(position).order()?;
        let (id, is_sold, stamp_ms) = (order.buyer?, order.state == State::Sold, order.stamp_ms);
        let (hash, found) = self.find(log, id);
        if matches!(found, Some(Buyer::OneOrder(_))) && !(is_sold && has_limit) {
            self.index.remove(hash, position.bits());
            return None;
        }
        let number = self.account(log, id, (hash, found));
        let account = &mut self.accounts[number];
        if is_sold {
            account.unlisted_ms = account.unlisted_ms.max(stamp_ms);
        }
        if account.first.take_if(|first| *first == position).is_none() {
            let [older, newer] = [Link::Older, Link::Newer].map(|link| log.get(position).link(link));
            if let Some(older) = older {
                log.set_link(older, Link::Newer, newer);
            }
            match newer {
                Some(newer) => log.set_link(newer, Link::Older, older),
                None => account.newest = older,
            }
        }
        if !account.is_without_orders() {
            None
        } else if account.totals.sold == 0 || (!has_limit && account.unlisted_ms <= stamp_ms) {
            self.close(hash, number);
            None
        } else {
            Some(account.unlisted_ms)
        }
    }

    /// False, with nothing changed, unless the buyer is known and has no orders.
    pub fn forget(&mut self, log: &Log, id: &[u8]) -> bool {
        match self.find(log, id) {
            (hash, Some(Buyer::Account(number))) if self.accounts[number].is_without_orders() => {
                self.close(hash, number);
                true
            }
            _ => false,
        }
    }

    fn close(&mut self, hash: Hashed, number: usize) {
        self.index.remove(hash, Buyer::Account(number).bits());
        self.spilled_bytes -= self.accounts.remove(number).spilled_bytes();
    }

    pub fn heap_bytes(&self) -> usize {
        self.index.heap_bytes() + self.accounts.heap_bytes() + self.spilled_bytes
    }
}
