//! All that the module keeps outside the keyspace.

use super::held_replies::HeldReplies;
use super::host::{Clock, Host};
use super::scheduler::{Lane, Scheduler};
use super::stats::Stats;
use super::tracking::Tracking;
use super::waiters::Waiters;
use super::watchdogs::Watchdogs;
use super::words::Words;
use crate::codec::payload::Payload;
use crate::model::lease::Fences;
use crate::model::sale::Changes;

/// What `CONFIG SET seckill.*` sets.
#[derive(Clone, Copy)]
pub struct Config {
    pub wait_replicas: u64,
    pub wait_timeout_ms: u64,
}

impl Default for Config {
    fn default() -> Self {
        Self { wait_replicas: 0, wait_timeout_ms: 1000 }
    }
}

/// What a transaction has done to one sale. It is reused, so that a write allocates nothing for it.
pub(super) struct Draft<H: Host> {
    pub changes: Changes,
    /// Where its events go.
    pub stream: Option<H::Str>,
}

pub struct Engine<H: Host> {
    pub config: Config,
    pub stats: Stats,
    pub(super) scheduler: Scheduler,
    pub(super) tracking: Tracking,
    pub(super) waiters: Waiters,
    pub(super) watchdogs: Watchdogs,
    pub(super) held_replies: HeldReplies,
    pub(super) fences: Fences,
    /// `None` until it is asked for, and again at each cron and whenever a replica comes or goes.
    pub(super) online_replicas: Option<usize>,
    /// The database and place of a walk in search of missing values.
    pub(super) walk: Option<(i32, H::Cursor)>,
    /// The background task that is running. One that is still here afterwards has panicked.
    pub(super) running: Option<(Lane, u64)>,
    pub(super) drafts: Vec<Draft<H>>,
    pub(super) lock_payload: Payload,
    pub(super) words: Words<H>,
}

impl<H: Host> Engine<H> {
    pub fn new(clock: Box<dyn Clock>) -> Self {
        Self {
            config: Config::default(),
            stats: Stats::default(),
            scheduler: Scheduler::new(clock),
            tracking: Tracking::default(),
            waiters: Waiters::default(),
            watchdogs: Watchdogs::default(),
            held_replies: HeldReplies::default(),
            fences: Fences::default(),
            online_replicas: None,
            walk: None,
            running: None,
            drafts: Vec::new(),
            lock_payload: Payload::default(),
            words: Words::new(),
        }
    }

    pub fn now_ms(&self) -> u64 {
        self.scheduler.clock.now_ms()
    }
}
