//! All that the module keeps outside the keyspace.

use super::expiry::search::Walk;
use super::expiry::tracking::Tracking;
use super::host::{Clock, Host};
use super::lock::Locks;
use super::safety::Safety;
use super::sale::Sales;
use super::scheduler::{Lane, Scheduler};
use super::shared::Shared;
use super::stats::Stats;

pub struct Engine<H: Host> {
    pub shared: Shared,
    pub locks: Locks,
    pub(super) sales: Sales<H>,
    pub(super) walk: Walk<H>,
    /// The background task that is running. One that is still here afterwards has panicked.
    pub(super) running: Option<(Lane, u64)>,
}

impl<H: Host> Engine<H> {
    pub fn new(clock: Box<dyn Clock>) -> Self {
        Self {
            shared: Shared {
                stats: Stats::default(),
                safety: Safety::default(),
                scheduler: Scheduler::new(clock),
                tracking: Tracking::default(),
            },
            locks: Locks::default(),
            sales: Sales::default(),
            walk: None,
            running: None,
        }
    }

    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.shared.now_ms()
    }
}
