//! Renewing the lease of a watched holder.

use super::host::Host;
use super::open_lock::{OpenLock, state_of};
use super::state::Engine;
use super::watchdogs::Renewal;

pub fn renew<H: Host>(engine: &mut Engine<H>, host: &mut H, id: u64) {
    let Some(renewal) = engine.watchdogs.renewal(&engine.scheduler, id) else { return };
    let Renewal { key: lock, token, fence, lease_end_ms, is_last } = renewal;
    let name = lock.select(host);
    let is_held = host.open_one(&name, |key| {
        let now_ms = engine.now_ms();
        state_of(key, "key", || now_ms).is_ok_and(|state| state.fence_of(&token) == Some(fence))
            && OpenLock { engine, key, db: lock.db, name: &lock.name, now_ms }
                .lengthen(&token, lease_end_ms)
                .is_ok()
    });
    if is_held && !is_last {
        engine.watchdogs.schedule_renewal(&mut engine.scheduler, id);
    } else {
        engine.watchdogs.end_holder(&mut engine.scheduler, lock.db, &lock.name, fence);
    }
}
