//! Reacting to locks and sales that were deleted, overwritten, renamed or moved.
//!
//! The server can report a removal while the engine is running, for example when the engine opens a key that
//! has expired. So the host keeps a list of removals, and the engine drains it between pieces of work.

use super::state::Locks;
use crate::engine::host::Host;
use crate::engine::shared::Shared;
use crate::engine::stored::{Departure, TypeKind};

/// A removed value may have been renamed, so it is looked for. By this time one that was deleted has been
/// freed, which cancels the search.
const LOOK_AGAIN_MS: u64 = 20;

#[inline(always)]
pub fn drain<H: Host>(locks: &mut Locks, shared: &mut Shared, host: &mut H) {
    while let Some(departure) = host.take_departure() {
        react(locks, shared, departure);
    }
}

#[inline(never)]
fn react(locks: &mut Locks, shared: &mut Shared, Departure { kind, db, name, serial }: Departure) {
    let (Locks { watchdogs, waiters, .. }, Shared { scheduler, tracking, .. }) = (locks, shared);
    if kind == TypeKind::Lock {
        watchdogs.end_lock(scheduler, db, &name);
        waiters.wake(scheduler, db, &name);
    }
    if let Some(serial) = serial {
        tracking.retry(scheduler, serial, LOOK_AGAIN_MS);
    }
}
