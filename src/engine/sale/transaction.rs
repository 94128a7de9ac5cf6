//! One command's, or one task's, changes to one sale or counter, or to several.
//!
//! Effects are applied as they come. Dropping the transaction replicates each sale's as one command, so
//! whatever was applied is replicated, even on the way out with an error or a panic.

use std::{mem, thread};

use smallvec::SmallVec;

use super::state::{PendingWrite, Sales};
use crate::codec::payload::NOTHING;
use crate::engine::host::{Db, EventClass, Host, Key, KeyKind};
use crate::engine::reply::Error;
use crate::engine::safety::Subject;
use crate::engine::shared::Shared;
use crate::engine::stored::Stored;
use crate::model::error::RequestError;
use crate::model::sale::{Changes, Sale, SaleWriter};

/// Why nothing new may be taken or stored now.
#[derive(Clone, Copy, Default)]
pub struct WriteRefusals {
    pub lacks_replicas: bool,
    pub is_out_of_memory: bool,
}

/// `None` if the key is missing.
#[inline]
pub fn sale_in(key: &impl Key) -> Result<Option<&Sale>, Error> {
    match key.value::<Sale>() {
        None if key.kind() != KeyKind::Missing => Err(Error::wrong_type("key", "a sale")),
        stored => Ok(stored.map(|stored| &stored.value)),
    }
}

pub type Lines<'a> = SmallVec<[Option<SaleWriter<'a>>; 4]>;

pub struct Transaction<'a, H: Host> {
    pub(super) sales: &'a mut Sales<H>,
    shared: &'a mut Shared,
    db: Db,
    names: &'a [H::Str],
    pub keys: &'a mut [H::Key],
    terms: Terms,
    /// The clock is read once, and not at all for a counter.
    now_ms: Option<u64>,
    is_repeat: bool,
    has_written: &'a mut bool,
}

/// What holds for every sale of a transaction.
#[derive(Clone, Copy)]
struct Terms {
    refusals: WriteRefusals,
    is_timer_behind: bool,
    /// The round that events wait for, or 0.
    round: u64,
}

/// Opens the keys for `work`. Events that it makes are left in `sales.writes`.
#[inline(always)]
pub(in crate::engine) fn run<H: Host, R>(
    sales: &mut Sales<H>,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    refusals: WriteRefusals,
    work: impl FnOnce(&mut Transaction<H>) -> R,
) -> R {
    if sales.writes.len() < names.len() {
        sales.writes.resize_with(names.len(), || PendingWrite { changes: Changes::default(), stream: None });
    }
    let (db, round, mut has_written) = (host.db(), shared.safety.round_for_events(host), false);
    let terms = Terms { refusals, is_timer_behind: shared.scheduler.is_due_work_behind, round };
    let outcome = host.open(
        names,
        #[inline(always)]
        |keys| {
            let has_written = &mut has_written;
            work(&mut Transaction {
                sales,
                shared,
                db,
                names,
                keys,
                terms,
                now_ms: None,
                is_repeat: false,
                has_written,
            })
        },
    );
    if has_written {
        shared.safety.count_write(host, Subject::Sales);
    }
    outcome
}

#[inline(always)]
fn writer<'a>(
    sale: &'a mut Sale,
    changes: &'a mut Changes,
    terms: Terms,
    is_stopped: bool,
    now_ms: u64,
) -> SaleWriter<'a> {
    changes.round = terms.round;
    let mut writer = SaleWriter::new(sale, changes, now_ms);
    (writer.is_timer_behind, writer.is_stopped) = (terms.is_timer_behind, is_stopped);
    if terms.refusals.lacks_replicas {
        writer.bar(RequestError::NoReplicas);
    }
    if terms.refusals.is_out_of_memory {
        writer.bar(RequestError::OutOfMemory);
    }
    writer
}

#[inline(always)]
fn is_stopped(shared: &mut Shared, db: Db, name: &impl AsRef<[u8]>) -> bool {
    shared.safety.may_stop_sales() && shared.safety.is_sale_stopped(db, name.as_ref())
}

impl<H: Host> Transaction<'_, H> {
    #[inline]
    pub fn now_ms(&mut self) -> u64 {
        *self.now_ms.get_or_insert_with(|| self.shared.now_ms())
    }

    /// Goes on at the moment at which the command was checked.
    pub fn resume_at(&mut self, now_ms: u64) {
        self.now_ms = Some(now_ms);
    }

    /// The sale in the first key, if it holds one.
    #[inline(always)]
    pub fn sale(&mut self) -> Option<SaleWriter<'_>> {
        self.sale_at(0)
    }

    #[inline(always)]
    pub(super) fn sale_at(&mut self, line: usize) -> Option<SaleWriter<'_>> {
        let sale = &mut self.keys[line].value_mut::<Sale>()?.value;
        let now_ms = *self.now_ms.get_or_insert_with(|| self.shared.now_ms());
        let is_stopped = is_stopped(self.shared, self.db, &self.names[line]);
        Some(writer(sale, &mut self.sales.writes[line].changes, self.terms, is_stopped, now_ms))
    }

    /// A line for each key, which is `None` unless it holds a sale.
    #[inline]
    pub fn lines(&mut self) -> Lines<'_> {
        let now_ms = self.now_ms();
        let lines = self.keys.iter_mut().zip(self.names).zip(&mut self.sales.writes);
        lines
            .map(|((key, name), write)| {
                let is_stopped = is_stopped(self.shared, self.db, name);
                Some(writer(&mut key.value_mut()?.value, &mut write.changes, self.terms, is_stopped, now_ms))
            })
            .collect()
    }

    /// Fails unless each key holds a sale or nothing.
    #[inline]
    pub fn check_sales(&self) -> Result<(), Error> {
        self.keys.iter().try_for_each(|key| sale_in(key).map(drop))
    }

    /// Puts the sale that `make` gives in the first key.
    pub fn create(&mut self, make: impl FnOnce(&mut Changes) -> Sale) {
        self.keys[0].set_value(Stored::new(make(&mut self.sales.writes[0].changes)));
    }

    /// For a success that changed nothing. A `WAIT` after it then covers the write that it repeats, which
    /// may have come over another connection.
    pub fn note_repeat(&mut self) {
        self.is_repeat = true;
    }

    /// Takes `quantity` from a counter, which leaves it at `left`.
    #[inline(always)]
    pub fn take_from_counter(&mut self, line: usize, left: u64, quantity: u64) -> Result<(), Error> {
        if self.terms.refusals.lacks_replicas {
            return Err(RequestError::NoReplicas.into());
        }
        let (key, words, mut digits) = (&mut self.keys[line], &self.sales.interned, itoa::Buffer::new());
        key.overwrite_string(digits.format(left).as_bytes());
        let quantity = digits.format(quantity).as_bytes();
        // The client's words serve only if they are exactly those of the server's own command.
        match key.arguments() {
            [_] => key.replicate_arguments(Some(&words.decr)),
            [_, word] if word.as_ref() == quantity => key.replicate_arguments(Some(&words.decrby)),
            _ => key.replicate(c"DECRBY", Some(quantity)),
        }
        key.announce(EventClass::String, c"decrby");
        *self.has_written = true;
        self.shared.safety.note_counter_write();
        Ok(())
    }

    #[inline(never)]
    fn commit(&mut self) {
        for line in 0..self.keys.len() {
            if self.sales.writes[line].changes.payload.is_begun() {
                (self.is_repeat, *self.has_written) = (false, true);
                self.commit_line(line);
            }
        }
        if self.is_repeat {
            self.keys[0].replicate_payload(NOTHING);
        }
    }

    #[inline]
    fn commit_line(&mut self, line: usize) {
        let now_ms = self.now_ms();
        let Shared { tracking, scheduler, stats, .. } = &mut *self.shared;
        let (key, PendingWrite { changes, stream }) = (&mut self.keys[line], &mut self.sales.writes[line]);
        if changes.payload.has_body() {
            key.replicate_payload(changes.payload.bytes());
        }
        changes.notices().for_each(|notice| key.announce(EventClass::Module, notice));
        stats.expired_holds += changes.expired_holds;
        if let Some(stored) = key.value_mut::<Sale>() {
            tracking.follow(scheduler, stored, (self.db, &self.names[line]), now_ms);
            let name = &*stored.value.settings().stream;
            if !changes.events.is_empty() && stream.as_ref().is_none_or(|last| last.as_ref() != name) {
                *stream = Some(H::string(name));
            }
        }
        // After a panic nobody sends these, and they must not go out with another sale's.
        let unsent = (!thread::panicking()).then(|| (mem::take(&mut changes.events), changes.waiting));
        changes.clear();
        if let Some(unsent) = unsent {
            (changes.events, changes.waiting) = unsent;
        }
    }
}

impl<H: Host> Drop for Transaction<'_, H> {
    /// Most purchases are refusals, which have nothing to commit.
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_repeat || self.keys.len() > 1 || self.sales.writes[0].changes.payload.is_begun() {
            self.commit();
        }
    }
}
