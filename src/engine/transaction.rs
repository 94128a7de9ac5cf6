//! One command's, or one task's, changes to one sale or counter, or to several.
//!
//! Effects are applied as they come. Dropping the transaction replicates each sale's as one command, so
//! whatever was applied is replicated, even on the way out with an error or a panic.

use std::{mem, thread};

use smallvec::SmallVec;

use super::host::{Db, EventClass, Host, Key, KeyKind};
use super::reply::Error;
use super::state::{Draft, Engine};
use super::stored::{APPLY, Stored};
use crate::codec::payload::NOTHING;
use crate::model::error::RequestError;
use crate::model::sale::{Changes, Sale, SaleWriter};

/// Why nothing new may be taken or stored now.
#[derive(Clone, Copy, Default)]
pub struct Bars {
    pub lacks_replicas: bool,
    pub is_out_of_memory: bool,
}

/// What the running command's arguments are, which decides how cheaply a counter can be replicated.
#[derive(Clone, Copy)]
pub enum CounterArguments {
    /// As `DECR` takes them.
    Key,
    /// As `DECRBY` takes them.
    KeyAndQuantity,
    Other,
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
    engine: &'a mut Engine<H>,
    db: Db,
    names: &'a [H::Str],
    pub keys: &'a mut [H::Key],
    bars: Bars,
    /// The clock is read once, and not at all for a counter.
    now_ms: Option<u64>,
    is_repeat: bool,
}

/// Opens the keys for `work`. Events that it makes are left in the engine's drafts.
#[inline(always)]
pub(super) fn run<H: Host, R>(
    engine: &mut Engine<H>,
    host: &mut H,
    names: &[H::Str],
    bars: Bars,
    work: impl FnOnce(&mut Transaction<H>) -> R,
) -> R {
    if engine.drafts.len() < names.len() {
        engine.drafts.resize_with(names.len(), || Draft { changes: Changes::default(), stream: None });
    }
    let db = host.db();
    host.open(names, |keys| {
        work(&mut Transaction { engine, db, names, keys, bars, now_ms: None, is_repeat: false })
    })
}

#[inline(always)]
fn writer<'a>(
    sale: &'a mut Sale,
    changes: &'a mut Changes,
    (bars, is_behind): (Bars, bool),
    now_ms: u64,
) -> SaleWriter<'a> {
    let mut writer = SaleWriter::new(sale, changes, now_ms);
    writer.is_timer_behind = is_behind;
    if bars.lacks_replicas {
        writer.bar(RequestError::NoReplicas);
    }
    if bars.is_out_of_memory {
        writer.bar(RequestError::OutOfMemory);
    }
    writer
}

impl<H: Host> Transaction<'_, H> {
    #[inline]
    pub fn now_ms(&mut self) -> u64 {
        *self.now_ms.get_or_insert_with(|| self.engine.now_ms())
    }

    /// Goes on at the moment at which the command was checked.
    pub fn resume_at(&mut self, now_ms: u64) {
        self.now_ms = Some(now_ms);
    }

    /// The sale in the first key, if it holds one.
    #[inline(always)]
    pub fn sale(&mut self) -> Option<SaleWriter<'_>> {
        let sale = &mut self.keys[0].value_mut::<Sale>()?.value;
        let now_ms = *self.now_ms.get_or_insert_with(|| self.engine.now_ms());
        let terms = (self.bars, self.engine.scheduler.are_visits_behind);
        Some(writer(sale, &mut self.engine.drafts[0].changes, terms, now_ms))
    }

    /// A line for each key, which is `None` unless it holds a sale.
    #[inline]
    pub fn lines(&mut self) -> Lines<'_> {
        let (now_ms, terms) = (self.now_ms(), (self.bars, self.engine.scheduler.are_visits_behind));
        let lines = self.keys.iter_mut().zip(&mut self.engine.drafts);
        lines
            .map(|(key, draft)| Some(writer(&mut key.value_mut()?.value, &mut draft.changes, terms, now_ms)))
            .collect()
    }

    /// Fails unless each key holds a sale or nothing.
    #[inline]
    pub fn check_sales(&self) -> Result<(), Error> {
        self.keys.iter().try_for_each(|key| sale_in(key).map(drop))
    }

    /// Puts the sale that `make` gives in the first key.
    pub fn create(&mut self, make: impl FnOnce(&mut Changes) -> Sale) {
        self.keys[0].set_value(Stored::new(make(&mut self.engine.drafts[0].changes)));
    }

    /// For a success that changed nothing. A `WAIT` after it then covers the write that it repeats, which
    /// may have come over another connection.
    pub fn note_repeat(&mut self) {
        self.is_repeat = true;
    }

    /// Takes `quantity` from a counter, which leaves it at `left`.
    #[inline(always)]
    pub fn take_from_counter(
        &mut self,
        line: usize,
        left: u64,
        quantity: u64,
        arguments: CounterArguments,
    ) -> Result<(), Error> {
        if self.bars.lacks_replicas {
            return Err(RequestError::NoReplicas.into());
        }
        let (key, words, mut digits) = (&mut self.keys[line], &self.engine.words, itoa::Buffer::new());
        key.overwrite_string(digits.format(left).as_bytes());
        match arguments {
            CounterArguments::Key => key.replicate_arguments(Some(&words.decr)),
            CounterArguments::KeyAndQuantity => key.replicate_arguments(Some(&words.decrby)),
            CounterArguments::Other => key.replicate(c"DECRBY", Some(digits.format(quantity).as_bytes())),
        }
        key.announce(EventClass::String, c"decrby");
        Ok(())
    }

    #[inline]
    fn commit(&mut self, line: usize) {
        let now_ms = self.now_ms();
        let Engine { drafts, tracking, scheduler, stats, .. } = &mut *self.engine;
        let (key, Draft { changes, stream }) = (&mut self.keys[line], &mut drafts[line]);
        key.replicate(APPLY, Some(changes.payload.bytes()));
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
        let unsent = (!thread::panicking()).then(|| (mem::take(&mut changes.events), changes.backlogged));
        changes.clear();
        if let Some(unsent) = unsent {
            (changes.events, changes.backlogged) = unsent;
        }
    }
}

impl<H: Host> Drop for Transaction<'_, H> {
    #[inline(always)]
    fn drop(&mut self) {
        for line in 0..self.keys.len() {
            if self.engine.drafts[line].changes.payload.is_begun() {
                self.is_repeat = false;
                self.commit(line);
            }
        }
        if self.is_repeat {
            self.keys[0].replicate(APPLY, Some(NOTHING));
        }
    }
}
