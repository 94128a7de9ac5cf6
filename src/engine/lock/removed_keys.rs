//! Catching up with the values that have left their keys.
//!
//! A server tells of that in the middle of other things, such as opening a key that has expired, when
//! the engine is in use. So the host keeps the news until the engine asks.

use super::state::Locks;
use crate::engine::host::Host;
use crate::engine::shared::Shared;
use crate::engine::stored::{Departure, TypeKind};

/// Long enough for a deleted value to have been freed, so that nobody searches for it.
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
