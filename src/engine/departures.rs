//! Catching up with the values that have left their keys.
//!
//! A server tells of that in the middle of other things, such as opening a key that has expired, when
//! the engine is in use. So the host keeps the news until the engine asks.

use super::host::Host;
use super::state::Engine;
use super::stored::{Departure, TypeKind};

/// Long enough for a deleted value to have been freed, so that nobody searches for it.
const LOOK_AGAIN_MS: u64 = 20;

#[inline(always)]
pub fn hear<H: Host>(engine: &mut Engine<H>, host: &mut H) {
    while let Some(departure) = host.take_departure() {
        react(engine, departure);
    }
}

#[inline(never)]
fn react<H: Host>(engine: &mut Engine<H>, Departure { kind, db, name, serial }: Departure) {
    let Engine { scheduler, tracking, watchdogs, waiters, .. } = engine;
    if kind == TypeKind::Lock {
        watchdogs.end_lock(scheduler, db, &name);
        waiters.wake(scheduler, db, &name);
    }
    if let Some(serial) = serial {
        tracking.retry(scheduler, serial, LOOK_AGAIN_MS);
    }
}
