//! What a host tells the engine. After each call, and after each command, it must call `catch_up`.

use super::host::{ClientId, Db, Host};
use super::reply::{Answer, Error, Reply};
use super::scheduler::Lane;
use super::state::Engine;
use super::stored::{ModuleType, Stored};
use super::waiters::Dismissal;
use super::{background, departures, durability, replication};

impl<H: Host> Engine<H> {
    /// Hears of values that have left their keys, and sets the timer for any new task.
    #[inline(always)]
    pub fn catch_up(&mut self, host: &mut H) {
        departures::hear(self, host);
        if let Some(delay_ms) = self.scheduler.earlier_delay_ms() {
            host.set_timer(Some(delay_ms));
        }
    }

    /// The reply to send now, if any, for a command whose first key is `key`.
    #[inline(always)]
    pub fn deliver(
        &mut self,
        host: &mut H,
        key: Option<&H::Str>,
        answer: Result<Answer, Error>,
    ) -> Option<Reply> {
        match answer {
            Ok(Answer::OnceReplicated(reply)) if self.config.wait_replicas != 0 => {
                durability::hold_for_caller(self, host, key.map_or(&[], AsRef::as_ref), reply)
            }
            Ok(Answer::Now(reply) | Answer::OnceReplicated(reply)) => Some(reply),
            Ok(Answer::Later) => None,
            Err(error) => Some(Reply::Error(error)),
        }
    }

    pub fn on_timer(&mut self, host: &mut H) {
        background::run_slice(self, host);
    }

    /// Several times a second.
    pub fn on_cron(&mut self, host: &mut H) {
        self.tracking.drop_freed(&mut self.scheduler);
        (self.tracking.behind_ms, self.online_replicas) = (0, None);
        background::set_timer(self, host);
    }

    /// The server has woken, and is about to read from its clients and replicas.
    pub fn on_wake(&mut self, host: &mut H) {
        if !self.held_replies.is_empty() {
            host.set_timer(Some(0));
            self.scheduler.note_armed_now();
        }
    }

    /// A value was loaded, restored or copied, and is about to be put in this key.
    pub fn on_arrival<T: ModuleType>(&mut self, stored: &mut Stored<T>, db: Db, name: &[u8]) {
        replication::follow(self, stored, db, name);
    }

    /// A database, or every one, was flushed or swapped with another.
    pub fn on_keys_replaced(&mut self, db: Option<Db>) {
        self.waiters.wake_all(&mut self.scheduler, db);
        self.watchdogs.end_all(&mut self.scheduler, db);
    }

    /// Some servers leave clients blocked when they become a replica.
    pub fn on_demotion(&mut self) {
        self.watchdogs.end_all(&mut self.scheduler, None);
        self.waiters.dismiss_all(&mut self.scheduler, Dismissal::Demoted);
        self.held_replies.fail_all(&mut self.scheduler);
    }

    /// A replica has come online, or gone.
    pub fn on_replica_change(&mut self) {
        self.online_replicas = None;
    }

    pub fn on_disconnect(&mut self, client: ClientId) {
        self.watchdogs.connection_closed(&mut self.scheduler, client);
    }

    /// A blocked client was unblocked or disconnected by someone else. Gives its reply, if it can take one.
    pub fn on_stop_waiting(&mut self, client: ClientId) -> Reply {
        self.waiters.remove(&mut self.scheduler, client);
        durability::give_up(self, client).unwrap_or(Reply::Nil)
    }

    /// The fields of `INFO seckill`. A replica's tasks wait on purpose, so they do not count as late.
    pub fn report(&self, is_replica: bool, field: &mut dyn FnMut(&str, u64)) {
        self.stats.report(field);
        field("waiters", self.waiters.len() as u64);
        field("watched_locks", self.watchdogs.watched_locks() as u64);
        field("replies_awaiting_replicas", self.held_replies.len() as u64);
        field("event_backlog", self.tracking.backlog());
        field("scheduled_tasks", self.scheduler.len() as u64);
        let has_work_left = !is_replica && !self.scheduler.is_idle(Lane::Resume);
        let behind_ms = if has_work_left { self.tracking.behind_ms } else { 0 };
        field("background_lag_ms", self.scheduler.lag_ms(!is_replica).max(behind_ms));
    }
}
