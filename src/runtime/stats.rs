//! `INFO seckill`. Counts are since the module was loaded, of what this server itself decided.

use std::sync::atomic::{AtomicU64, Ordering};

use super::{scheduler, waiters, warnings, watchdog};
use crate::model::Status;
use crate::server::{Global, Info, contained_panics};

struct Counts {
    purchases: [u64; Status::OF_PURCHASES.len()],
    expired_holds: u64,
    grants: u64,
}

static COUNTS: Global<Counts> =
    Global::new(Counts { purchases: [0; Status::OF_PURCHASES.len()], expired_holds: 0, grants: 0 });

/// Atomic, because a sale may be freed on another thread.
static BACKLOG: AtomicU64 = AtomicU64::new(0);

#[inline]
pub fn count_purchase(status: Status) {
    COUNTS.with(|counts| counts.purchases[status as usize] += 1);
}

pub(super) fn count_expired_hold() {
    COUNTS.with(|counts| counts.expired_holds += 1);
}

pub(super) fn count_grant() {
    COUNTS.with(|counts| counts.grants += 1);
}

/// One sale's backlog has gone from one length to another.
pub(super) fn move_backlog(from: u64, to: u64) {
    BACKLOG.fetch_add(to.wrapping_sub(from), Ordering::Relaxed);
}

pub(super) fn report(info: &Info) {
    COUNTS.with(|counts| {
        for status in Status::OF_PURCHASES {
            let name = if status == Status::Repeat { "repeated" } else { status.word() };
            info.field(&format!("purchases_{}", name.to_lowercase()), counts.purchases[status as usize]);
        }
        info.field("expired_holds", counts.expired_holds);
        info.field("grants", counts.grants);
    });
    info.field("waiters", waiters::count() as u64);
    info.field("watched_locks", watchdog::count() as u64);
    info.field("event_backlog", BACKLOG.load(Ordering::Relaxed));
    info.field("scheduled_tasks", scheduler::len() as u64);
    info.field("contained_panics", contained_panics());
    info.field("eviction_warning", warnings::EVICTION.is_raised().into());
    info.field("aof_acl_warning", warnings::AOF_USER.is_raised().into());
}
