//! What a host tells the engine. After each call, and after each command, it must call `catch_up`.

use super::host::{ClientId, Db, Host};
use super::lock::waiters::Dismissal;
use super::lock::{arrivals, removed_keys};
use super::reply::Reply;
use super::safety::Start;
use super::safety::state_file::Storage;
use super::scheduler::Lane;
use super::shared::Shared;
use super::state::Engine;
use super::stored::{ModuleType, Stored, TypeKind};
use super::{background, replay};

impl<H: Host> Engine<H> {
    /// Reacts to values that have left their keys, and sets the timer for any new task.
    #[inline(always)]
    pub fn catch_up(&mut self, host: &mut H) {
        removed_keys::drain(&mut self.locks, &mut self.shared, host);
        if let Some(delay_ms) = self.shared.scheduler.earlier_delay_ms() {
            host.set_timer(Some(delay_ms));
        }
    }

    /// The module has been loaded, and the server has yet to read its data.
    pub fn on_start(&mut self, host: &mut H, state_file: Box<dyn Storage>, start: &Start) {
        let now_ms = self.now_ms();
        self.locks.fences.observe(self.shared.safety.start(host, state_file, start, now_ms));
    }

    pub fn on_timer(&mut self, host: &mut H) {
        background::run_slice(self, host);
    }

    /// Several times a second.
    pub fn on_cron(&mut self, host: &mut H) {
        let Shared { safety, scheduler, tracking, .. } = &mut self.shared;
        tracking.drop_freed(scheduler);
        tracking.behind_ms = 0;
        safety.run_grace(scheduler.clock.monotonic_us(), host);
        safety.review(host, scheduler.clock.now_ms());
        background::set_timer(self, host);
    }

    /// The server has woken, and is about to read from its clients and replicas.
    pub fn on_wake(&mut self, host: &mut H) {
        self.shared.safety.begin_turn(host);
        if self.shared.safety.is_waiting() {
            host.set_timer(Some(0));
            self.shared.scheduler.note_armed_now();
        }
    }

    /// A value was loaded, restored or copied, and is about to be put in this key.
    pub fn on_arrival<T: ModuleType>(&mut self, host: &mut H, stored: &mut Stored<T>, db: Db, name: &[u8]) {
        replay::follow(self, stored, db, name);
        self.shared.safety.count_write(host, replay::subject_of(T::KIND));
        if T::KIND == TypeKind::Lock {
            arrivals::note(&mut self.locks, &mut self.shared, db, name);
        }
    }

    /// A database, or every one, was flushed or swapped with another.
    pub fn on_keys_replaced(&mut self, db: Option<Db>) {
        self.locks.waiters.wake_all(&mut self.shared.scheduler, db);
        self.locks.watchdogs.end_all(&mut self.shared.scheduler, db);
    }

    /// Some servers leave clients blocked when they become a replica.
    pub fn on_demotion(&mut self, host: &mut H) {
        self.locks.watchdogs.end_all(&mut self.shared.scheduler, None);
        self.locks.waiters.dismiss_all(&mut self.shared.scheduler, Dismissal::Demoted);
        self.sales.unsent.clear();
        self.shared.safety.note_demotion(host);
        background::set_timer(self, host);
    }

    /// A replica has come online or gone, this server has been promoted, or a setting has changed.
    pub fn on_change_of_setup(&mut self, host: &mut H) {
        let now_ms = self.now_ms();
        self.shared.safety.note_replica_change();
        self.shared.safety.review(host, now_ms);
        background::set_timer(self, host);
    }

    pub fn on_eviction(&mut self, host: &mut H, kind: TypeKind, db: Db, name: &[u8]) {
        self.shared.safety.note_eviction(host, kind, db, name);
        background::set_timer(self, host);
    }

    pub fn on_disconnect(&mut self, client: ClientId) {
        self.locks.watchdogs.connection_closed(&mut self.shared.scheduler, client);
        self.shared.safety.note_disconnection(client);
    }

    /// A blocked client was unblocked or disconnected by someone else. Gives its reply, if it can take one.
    pub fn on_stop_waiting(&mut self, client: ClientId) -> Reply {
        self.locks.waiters.remove(&mut self.shared.scheduler, client);
        self.shared.safety.give_up(client).unwrap_or(Reply::Nil)
    }

    /// The fields of `INFO seckill`. A replica's tasks wait on purpose, so they do not count as late.
    pub fn report(&self, is_replica: bool, field: &mut dyn FnMut(&str, u64)) {
        let Shared { stats, safety, scheduler, tracking } = &self.shared;
        stats.report(field);
        field("waiters", self.locks.waiters.len() as u64);
        field("watched_locks", self.locks.watchdogs.watched_locks() as u64);
        field("event_backlog", tracking.backlog());
        field("scheduled_tasks", scheduler.len() as u64);
        let has_work_left = !is_replica && !scheduler.is_idle(Lane::Resume);
        let behind_ms = if has_work_left { tracking.behind_ms } else { 0 };
        field("background_lag_ms", scheduler.lag_ms(!is_replica).max(behind_ms));
        safety.report(is_replica, self.now_ms(), field);
    }
}
