//! The tracked values: the key in which each was last seen, and its next task.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::awaited_streams::AwaitedStreams;
use crate::codec::limits::NEVER;
use crate::engine::host::Db;
use crate::engine::key_map::KeyId;
use crate::engine::scheduler::{Lane, Scheduler, Ticket};
use crate::engine::stored::{ModuleType, Reports, Stored, Tracker};

const FREED_BATCH: usize = 256;
const MAX_RETRIES_PER_MS: usize = 10;

struct Hint {
    key: KeyId,
    task: Option<Ticket>,
}

#[derive(Default)]
pub struct Tracking {
    hints: BTreeMap<u64, Hint>,
    last_serial: u64,
    reports: Arc<Reports>,
    /// Values that were not where their hints said.
    pub missing: BTreeSet<u64>,
    pub streams: AwaitedStreams,
    /// The longest that a value's work has been overdue since the last cron. It is for `INFO`.
    pub behind_ms: u64,
}

impl Tracking {
    /// Schedules the work of a value that is new or has changed, and notes that it is in this key.
    #[inline]
    pub fn follow<T: ModuleType>(
        &mut self,
        scheduler: &mut Scheduler,
        stored: &mut Stored<T>,
        (db, name): (Db, &impl AsRef<[u8]>),
        now_ms: u64,
    ) {
        let (Stored { tracker, value }, key) = (stored, || (db, name.as_ref()));
        let due_ms = value.due_ms(now_ms);
        if due_ms < tracker.task_ms {
            self.schedule(scheduler, tracker, key(), due_ms, now_ms);
        }
        let (backlog, stream) = value.unsent_events();
        if backlog != 0 || tracker.counted_backlog != 0 {
            self.follow_backlog(scheduler, tracker, key(), backlog, stream);
        }
    }

    fn schedule(
        &mut self,
        scheduler: &mut Scheduler,
        tracker: &mut Tracker,
        key: (Db, &[u8]),
        due_ms: u64,
        now_ms: u64,
    ) {
        if due_ms != 0 {
            self.behind_ms = self.behind_ms.max(now_ms.saturating_sub(due_ms));
        }
        let (hint, serial) = (self.note_key(tracker, key), tracker.serial);
        scheduler.cancel(hint.task, serial);
        (hint.task, tracker.task_ms) = match due_ms <= now_ms {
            true => (Some(scheduler.after(Lane::Resume, serial, 0)), 0),
            false => (Some(scheduler.at(Lane::Deadline, serial, due_ms)), due_ms),
        };
    }

    fn follow_backlog(
        &mut self,
        scheduler: &mut Scheduler,
        tracker: &mut Tracker,
        key: (Db, &[u8]),
        backlog: u64,
        stream: &[u8],
    ) {
        let change = backlog.wrapping_sub(mem::replace(&mut tracker.counted_backlog, backlog));
        tracker
            .reports
            .get_or_insert_with(|| self.reports.clone())
            .backlog
            .fetch_add(change, Ordering::Relaxed);
        if stream.is_empty() {
            self.streams.remove(scheduler, tracker.serial);
            self.drop_if_idle(scheduler, tracker);
        } else {
            self.note_key(tracker, key);
            self.streams.insert(scheduler, tracker.serial, key.0, stream);
        }
    }

    fn note_key(&mut self, tracker: &mut Tracker, (db, name): (Db, &[u8])) -> &mut Hint {
        if tracker.serial == 0 {
            self.last_serial += 1;
            tracker.serial = self.last_serial;
            tracker.reports.get_or_insert_with(|| self.reports.clone());
        }
        let new_key = || KeyId::new(db, name);
        let hint = self.hints.entry(tracker.serial).or_insert_with(|| Hint { key: new_key(), task: None });
        if (hint.key.db, &*hint.key.name) != (db, name) {
            hint.key = new_key();
        }
        hint
    }

    /// Schedules the value's work for now, and notes that it is in this key.
    pub fn schedule_now(&mut self, scheduler: &mut Scheduler, tracker: &mut Tracker, key: (Db, &[u8])) {
        self.missing.remove(&tracker.serial);
        self.schedule(scheduler, tracker, key, 0, 0);
    }

    /// Takes the value's task off the schedule, and gives its hint. `None` if it is no longer tracked.
    pub fn begin_task(&mut self, scheduler: &mut Scheduler, serial: u64) -> Option<KeyId> {
        let hint = self.hints.get_mut(&serial)?;
        scheduler.cancel(hint.task.take(), serial);
        Some(hint.key.clone())
    }

    /// Whether the value is still tracked, and has no task scheduled.
    pub fn lacks_task(&self, serial: u64) -> bool {
        self.hints.get(&serial).is_some_and(|hint| hint.task.is_none())
    }

    /// Schedules another look for the value, if it is still tracked.
    pub fn retry(&mut self, scheduler: &mut Scheduler, serial: u64, usual_ms: u64) {
        if let Some(hint) = self.hints.get_mut(&serial) {
            let delay_ms = scheduler.poll_delay_ms(Lane::Retry, usual_ms, MAX_RETRIES_PER_MS);
            scheduler.replace(&mut hint.task, Lane::Retry, serial, delay_ms);
        }
    }

    /// Stops tracking a value that has no task and waits for no stream.
    pub fn drop_if_idle(&mut self, scheduler: &mut Scheduler, tracker: &mut Tracker) {
        if self.lacks_task(tracker.serial) && self.streams.stream_of(tracker.serial).is_none() {
            self.stop(scheduler, tracker);
        }
    }

    #[inline]
    pub fn stop(&mut self, scheduler: &mut Scheduler, tracker: &mut Tracker) {
        if let Some(serial) = tracker.serial() {
            (tracker.serial, tracker.task_ms) = (0, NEVER);
            self.drop_hint(scheduler, serial);
        }
    }

    fn drop_hint(&mut self, scheduler: &mut Scheduler, serial: u64) {
        self.missing.remove(&serial);
        self.streams.remove(scheduler, serial);
        scheduler.cancel(self.hints.remove(&serial).and_then(|hint| hint.task), serial);
    }

    /// Drops a batch of the hints of values that are gone. True if that was all of them.
    pub fn drop_freed(&mut self, scheduler: &mut Scheduler) -> bool {
        let reports = self.reports.clone();
        let mut freed = reports.freed();
        let kept = freed.len().saturating_sub(FREED_BATCH);
        freed.drain(kept..).for_each(|serial| self.drop_hint(scheduler, serial));
        if kept == 0 {
            freed.shrink_to_fit();
        } else {
            scheduler.ensure(Lane::CleanUp);
        }
        kept == 0
    }

    #[cfg(simulation)]
    pub fn table_sizes(&self) -> Vec<(&'static str, usize)> {
        let Self { hints, reports, missing, streams, last_serial: _, behind_ms: _ } = self;
        let own = [("hints", hints.len()), ("missing", missing.len()), ("freed", reports.freed().len())];
        own.into_iter().chain(streams.table_sizes()).collect()
    }

    /// Events that wait in all sales together.
    pub fn backlog(&self) -> u64 {
        self.reports.backlog.load(Ordering::Relaxed)
    }
}
