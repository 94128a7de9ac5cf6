//! One command's, or one task's, changes to one sale.
//!
//! Effects are applied as they come. Dropping the ledger replicates them as one command, so whatever
//! was applied is replicated, even on the way out with an error.

use std::cell::RefMut;
use std::ffi::CStr;

use super::journal::{Journal, replicate_nothing};
use super::outbox::Outbox;
use super::stored::Stored;
use super::{StoredSale, stats};
use crate::model::Status;
use crate::model::payload::{Effect, Header, Kind, Value};
use crate::model::sale::{Decision, EventKind, Purchase, Sale, SaleEffect};
use crate::model::wire::Reader;
use crate::server::{Ctx, Error, EventClass, Key, Str};

/// Each event that joins a backlog sends this many of it, so that a backlog shrinks under any load.
const SENT_FOR_EACH_QUEUED: usize = 2;
const BACKLOG_BATCH: usize = 64;

/// Keyspace events, the first ones in the order of `EventKind`.
const NOTICES: [&CStr; 10] = [
    c"seckill.held",
    c"seckill.sold",
    c"seckill.cancelled",
    c"seckill.expired",
    c"seckill.refunded",
    c"seckill.extended",
    c"seckill.alter",
    c"seckill.restock",
    c"seckill.backlog",
    c"seckill.forget",
];

fn notice_of(effect: &SaleEffect) -> usize {
    let other = || match effect {
        SaleEffect::Configure(_) => 0,
        SaleEffect::Restock { .. } => 1,
        SaleEffect::Queue(_) | SaleEffect::Dequeue(_) => 2,
        _ => 3,
    };
    EventKind::of(effect).map_or_else(|| EventKind::ALL.len() + other(), |kind| kind as usize)
}

pub struct Ledger<'a> {
    ctx: &'a Ctx,
    name: &'a Str,
    key: &'a Key<'a>,
    pub(super) stored: RefMut<'a, StoredSale>,
    now_ms: u64,
    journal: Option<Journal>,
    outbox: Outbox<'a>,
    /// A bit for each of `NOTICES`.
    notices: u16,
}

impl<'a> Ledger<'a> {
    /// `None` unless the key, which must be open for writing, holds a sale.
    #[inline(always)]
    pub fn open(ctx: &'a Ctx, name: &'a Str, key: &'a Key, now_ms: impl FnOnce() -> u64) -> Option<Self> {
        let (stored, outbox) = (key.value()?, Outbox::new(ctx, name));
        Some(Self { ctx, name, key, stored, now_ms: now_ms(), journal: None, outbox, notices: 0 })
    }

    /// Puts a new sale in the key.
    pub fn create(ctx: &Ctx, name: &Str, key: &mut Key, sale: Sale) {
        let mut journal = Journal::begin(Header::of(Kind::NewSale));
        sale.write_origin(&mut journal.0);
        key.set_value(StoredSale::wrap(sale));
        journal.replicate(ctx, name);
        key.signal_modified();
        ctx.notify(EventClass::Module, c"seckill.create", name);
    }

    pub fn sale(&self) -> &Sale {
        &self.stored.sale
    }

    pub fn now_ms(&self) -> u64 {
        self.now_ms
    }

    /// Applies an effect, and publishes its event if the sale has a stream.
    #[inline]
    pub fn commit(&mut self, effect: &SaleEffect) -> Result<(), Error> {
        self.record(effect)?;
        if self.sale().settings().has_stream() { self.publish(effect) } else { Ok(()) }
    }

    pub(super) fn commit_encoded(&mut self, effects: &[u8]) -> Result<(), Error> {
        let mut effects = Reader(effects);
        while !effects.is_empty() {
            self.commit(&SaleEffect::read(&mut effects)?)?;
        }
        Ok(())
    }

    /// Commits the decision's effect, or acknowledges a repeat.
    pub fn carry_out(&mut self, decision: &Decision) -> Result<(), Error> {
        if decision.status == Status::Repeat {
            self.acknowledge();
        }
        decision.effect.as_ref().map_or(Ok(()), |effect| self.commit(effect))
    }

    pub fn acknowledge(&self) {
        if self.journal.is_none() {
            replicate_nothing(self.ctx, self.name);
        }
    }

    /// Expires this order if it is overdue, as every write to an order must first.
    #[inline]
    pub fn expire_order(&mut self, id: &[u8]) -> Result<(), Error> {
        self.sale().decide_expiry(id, self.now_ms).map_or(Ok(()), |expiry| self.commit(&expiry))
    }

    pub(super) fn expire_batch(&mut self, buyer: Option<&[u8]>, shares: usize) -> Result<(), Error> {
        self.commit_encoded(&self.sale().decide_expiries(buyer, shares, self.now_ms))
    }

    /// The purchase's status, once overdue holds are out of its way. It is one of `lines` in its command.
    #[inline]
    pub fn decide_purchase(&mut self, purchase: &Purchase, lines: usize) -> Result<Status, Error> {
        if let Some(id) = purchase.order {
            self.expire_order(id)?;
        }
        let status = self.sale().decide_purchase(purchase, self.now_ms);
        if !matches!(status, Status::Limit | Status::SoldOut) || !self.sale().has_overdue(self.now_ms) {
            return Ok(status);
        }
        self.expire_batch(purchase.buyer, lines)?;
        Ok(self.sale().decide_purchase(purchase, self.now_ms))
    }

    /// Sends some of the backlog. False if none went out.
    pub fn send_backlog(&mut self) -> Result<bool, Error> {
        self.send_oldest(BACKLOG_BATCH)
    }

    #[inline]
    fn record(&mut self, effect: &SaleEffect) -> Result<(), Error> {
        self.stored.sale.apply(effect)?;
        effect
            .write(&mut self.journal.get_or_insert_with(|| Journal::begin(Header::of(Kind::SaleChanges))).0);
        self.notices |= 1 << notice_of(effect);
        if EventKind::of(effect) == Some(EventKind::Expired) {
            stats::count_expired_hold();
        }
        Ok(())
    }

    fn publish(&mut self, effect: &SaleEffect) -> Result<(), Error> {
        let sale = &self.stored.sale;
        let Some(event) = sale.event_of(effect, self.now_ms) else { return Ok(()) };
        if sale.backlog_len() == 0 && self.outbox.send(&sale.settings().stream, &event) {
            return Ok(());
        }
        // Encoded first, because the event borrows from the sale.
        let mut queued = Vec::new();
        SaleEffect::Queue(event).write(&mut queued);
        self.record(&SaleEffect::read(&mut Reader(&queued))?)?;
        self.send_oldest(SENT_FOR_EACH_QUEUED).map(drop)
    }

    fn send_oldest(&mut self, count: usize) -> Result<bool, Error> {
        let sale = &self.stored.sale;
        let sent = sale
            .backlog()
            .take(count)
            .take_while(|event| self.outbox.send(&sale.settings().stream, event))
            .count();
        if sent != 0 {
            self.record(&SaleEffect::Dequeue(sent as u64))?;
        }
        Ok(sent != 0)
    }
}

impl Drop for Ledger<'_> {
    #[inline]
    fn drop(&mut self) {
        let Some(journal) = self.journal.take() else { return };
        let Self { ctx, name, .. } = *self;
        journal.replicate(ctx, name);
        self.stored.changed(|| (ctx.db(), name.as_ref()));
        self.key.signal_modified();
        while self.notices != 0 {
            ctx.notify(EventClass::Module, NOTICES[self.notices.trailing_zeros() as usize], name);
            self.notices &= self.notices - 1;
        }
    }
}
