//! What locks and sales both build on.

use super::expiry::tracking::Tracking;
use super::safety::Safety;
use super::scheduler::Scheduler;
use super::stats::Stats;

pub struct Shared {
    pub stats: Stats,
    pub safety: Safety,
    pub(super) scheduler: Scheduler,
    pub(super) tracking: Tracking,
}

impl Shared {
    #[inline]
    pub fn now_ms(&self) -> u64 {
        self.scheduler.clock.now_ms()
    }
}
