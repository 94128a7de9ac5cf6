//! Renewing the lease of a watched holder.

use super::open_lock::{OpenLock, state_of};
use super::state::Locks;
use super::watchdogs::Renewal;
use crate::engine::host::Host;
use crate::engine::safety::Subject;
use crate::engine::shared::Shared;

/// Gives the holder of a watch its next lease. The watch ends if that is its last, or if the lock is lost.
pub fn renew<H: Host>(locks: &mut Locks, shared: &mut Shared, host: &mut H, id: u64) {
    let Some(renewal) = locks.watchdogs.renewal(&shared.scheduler, id) else { return };
    let Renewal { key: lock, token, fence, lease_end_ms, is_last } = renewal;
    let name = lock.select(host);
    let is_held = host.open_one(&name, |key| {
        let now_ms = shared.now_ms();
        state_of(key, "key", || now_ms).is_ok_and(|state| state.fence_of(&token) == Some(fence))
            && OpenLock::<H> { locks, shared, key, db: lock.db, name: &lock.name, now_ms }
                .lengthen(&token, lease_end_ms)
                .is_ok()
    });
    if is_held {
        let now_ms = shared.now_ms();
        shared.safety.record_lease((lock.db, &lock.name), fence, now_ms, lease_end_ms);
        shared.safety.count_write(host, Subject::Locks);
    }
    if is_held && !is_last {
        locks.watchdogs.schedule_renewal(&mut shared.scheduler, id);
    } else {
        locks.watchdogs.end_holder(&mut shared.scheduler, lock.db, &lock.name, fence);
    }
}
