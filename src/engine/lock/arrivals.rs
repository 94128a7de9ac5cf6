//! Recording the leases of locks that came whole: from a file, a primary's full copy, `RESTORE` or `COPY`.
//!
//! The server gives such a key its expiry only after the module has read the value, so the timer looks later.

use super::state::Locks;
use crate::engine::host::{Db, Host};
use crate::engine::key_map::KeyId;
use crate::engine::scheduler::Lane;
use crate::engine::shared::Shared;

const LOCKS_PER_TASK: usize = 64;

pub fn note(locks: &mut Locks, shared: &mut Shared, db: Db, name: &[u8]) {
    locks.arrivals.push(KeyId::new(db, name));
    shared.scheduler.ensure(Lane::Arrivals);
}

pub fn record_leases<H: Host>(locks: &mut Locks, shared: &mut Shared, host: &mut H) {
    let (left, now_ms) = (locks.arrivals.len().saturating_sub(LOCKS_PER_TASK), shared.now_ms());
    for key in locks.arrivals.drain(left..) {
        let name = key.select(host);
        if let Some(end_ms) = host.expiry_of(&name) {
            shared.safety.record_lease((key.db, &key.name), 0, now_ms, end_ms);
        }
    }
    if left == 0 {
        locks.arrivals.shrink_to_fit();
    } else {
        shared.scheduler.ensure(Lane::Arrivals);
    }
}
