//! Visiting sales that have holds to expire, events to send or orders to forget.
//!
//! A sale is known by a serial number. The key where it was last seen is only a hint, checked at each
//! visit, because nothing tells the module where `RENAME`, `MOVE` or `SWAPDB` puts a value.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, PoisonError};

use super::clock::now_ms;
use super::key_id::KeyId;
use super::scheduler::{self, Task, Ticket};
use super::{Ledger, search, stats};
use crate::model::limits::NEVER;
use crate::model::sale::Sale;
use crate::server::{Ctx, Db, Error, Global, cluster, warn};

/// How often to look for a stream that is out of reach, or whether an atomic slot migration has ended.
const RETRY_MS: u64 = 200;
/// Long enough for a deleted sale to have been freed, so that nobody searches for it.
const LOST_SIGHT_MS: u64 = 20;
const FREED_BATCH: usize = 4096;

struct Hint {
    key: KeyId,
    visit: Option<Ticket>,
}

static HINTS: Global<BTreeMap<u64, Hint>> = Global::new(BTreeMap::new());

/// Sales that had a hint when they were freed, which may be on another thread.
static FREED: Mutex<Vec<u64>> = Mutex::new(Vec::new());

/// The part of a stored sale that keeps the runtime up to date with it.
pub struct Tracker {
    pub(super) serial: u64,
    /// When the sale's next visit is, as far as it knows. Comparing with this is all that most writes do.
    visit_ms: u64,
    has_hint: bool,
    counted_backlog: u64,
}

impl Tracker {
    pub fn new() -> Self {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        let serial = NEXT_SERIAL.fetch_add(1, Ordering::Relaxed);
        Self { serial, visit_ms: NEVER, has_hint: false, counted_backlog: 0 }
    }

    #[inline]
    pub fn follow<'k>(&mut self, sale: &Sale, key: impl FnOnce() -> (Db, &'k [u8])) {
        let mut due_ms = sale.next_due_ms();
        if sale.backlog_len() != 0 || self.counted_backlog != 0 {
            stats::move_backlog(self.counted_backlog, sale.backlog_len());
            self.counted_backlog = sale.backlog_len();
            if sale.backlog_len() != 0 && sale.settings().has_stream() {
                due_ms = due_ms.min(now_ms() + RETRY_MS);
            }
        }
        if due_ms < self.visit_ms {
            let (db, name) = key();
            self.visit_at(db, name, due_ms);
        }
    }

    pub(super) fn visit_at(&mut self, db: Db, name: &[u8], due_ms: u64) {
        (self.visit_ms, self.has_hint) = (due_ms, true);
        search::call_off(self.serial);
        // Not before now, so that a long job takes turns with whatever else is due.
        let visit = Some(scheduler::schedule(due_ms.max(now_ms()), Task::Visit(self.serial)));
        let old = HINTS.with(|hints| hints.insert(self.serial, Hint { key: KeyId::new(db, name), visit }));
        scheduler::cancel(old.and_then(|old| old.visit));
    }

    /// The sale is leaving this key. Unless it is freed, the next write or an early visit finds it again.
    pub fn lose_sight(&mut self, db: Db, name: &[u8]) {
        if self.has_hint {
            self.visit_at(db, name, now_ms() + LOST_SIGHT_MS);
            self.visit_ms = NEVER;
        }
    }
}

impl Drop for Tracker {
    fn drop(&mut self) {
        stats::move_backlog(self.counted_backlog, 0);
        if self.has_hint {
            FREED.lock().unwrap_or_else(PoisonError::into_inner).push(self.serial);
        }
    }
}

/// Drops a batch of the hints of sales that are gone. True if that was all of them.
pub fn drop_freed() -> bool {
    let mut freed = FREED.lock().unwrap_or_else(PoisonError::into_inner);
    let kept = freed.len().saturating_sub(FREED_BATCH);
    freed.drain(kept..).for_each(drop_hint);
    freed.shrink_to(2 * kept);
    kept == 0
}

fn drop_hint(serial: u64) {
    search::call_off(serial);
    scheduler::cancel(HINTS.with(|hints| hints.remove(&serial)).and_then(|hint| hint.visit));
}

pub(super) fn visit_again(serial: u64, after_ms: u64) {
    HINTS.with(|hints| {
        let hint = hints.get_mut(&serial)?;
        scheduler::reschedule(&mut hint.visit, now_ms() + after_ms, Task::Visit(serial));
        Some(())
    });
}

pub fn visit(ctx: &Ctx, serial: u64) {
    if !drop_freed() {
        return visit_again(serial, 0);
    }
    let Some(id) = HINTS.with(|hints| Some(hints.get(&serial)?.key.clone())) else { return };
    // First, so that a failure below cannot leave the sale unattended.
    visit_again(serial, RETRY_MS);
    let name = id.select(ctx);
    if !cluster::serves(ctx, &[&name]) && !cluster::is_importing(ctx, &id.name) {
        return;
    }
    let key = ctx.open_for_writing(&name);
    let Some(mut ledger) =
        Ledger::open(ctx, &name, &key, now_ms).filter(|ledger| ledger.stored.tracker.serial == serial)
    else {
        drop(key);
        scheduler::cancel(HINTS.with(|hints| hints.get_mut(&serial)?.visit.take()));
        return search::begin(ctx, serial, &name);
    };
    match do_what_is_due(&mut ledger) {
        Ok(is_sending) => {
            drop_hint(serial);
            let stored = &mut *ledger.stored;
            (stored.tracker.visit_ms, stored.tracker.has_hint) = (NEVER, false);
            if is_sending {
                stored.tracker.visit_at(id.db, &id.name, now_ms());
            }
            stored.tracker.follow(&stored.sale, || (id.db, &id.name));
        }
        Err(error) => warn(&format!("A sale refused its own upkeep, which is a bug: {}", error.line())),
    }
}

/// One batch of each kind of work. True if the backlog is moving.
fn do_what_is_due(ledger: &mut Ledger) -> Result<bool, Error> {
    ledger.expire_batch(None, 1)?;
    let now_ms = ledger.now_ms();
    let forgotten = ledger.stored.sale.sweep(now_ms);
    ledger.commit_encoded(&forgotten)?;
    ledger.send_backlog()
}
