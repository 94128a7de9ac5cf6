//! Whether a request may take a lock ahead of those who wait for it.

use smallvec::SmallVec;

use super::open_lock::state_of;
use super::queue::NEWCOMER;
use super::state::Locks;
use crate::engine::host::{Host, Key, KeyKind};
use crate::engine::shared::Shared;

/// A hand-over looks for waiters among this many holders of each shared lock. Others wait for an open phase.
const HOLDERS_LOOKED_AT: usize = 64;

/// The indexes of the `names` at which the request at `place` must let a waiter go first.
///
/// It opens other keys, so it cannot be part of deciding on the request's own.
#[inline(never)]
pub fn stopped_at<H: Host>(
    locks: &Locks,
    shared: &Shared,
    host: &mut H,
    names: &[H::Str],
    (token, place): (&[u8], u64),
) -> SmallVec<[usize; 2]> {
    let (db, mut stopped) = (host.db(), SmallVec::new());
    // The locks of one request are often reserved for the same waiter.
    let mut last_checked = None;
    for (index, name) in names.iter().enumerate() {
        let Some(queue) = locks.waiters.queue_of(db, name) else { continue };
        // Between a release and its hand-over, a new request must not slip in.
        let offered = queue
            .first_offered()
            .filter(|_| place == NEWCOMER && host.open_one(name, |key| key.kind() == KeyKind::Missing));
        let Some(ahead) = queue.first_ahead_of(place).into_iter().chain(offered).min() else { continue };
        let may_pass = match last_checked {
            Some((checked, may_pass)) if checked == ahead => may_pass,
            _ => is_waited_for(locks, shared, host, token, ahead),
        };
        last_checked = Some((ahead, may_pass));
        stopped.extend((!may_pass).then_some(index));
    }
    stopped
}

/// Whether `place` is an `MLOCK` that needs a lock which `token` holds. To stop that token would only delay
/// both, so it passes that place and all that are behind it.
fn is_waited_for<H: Host>(locks: &Locks, shared: &Shared, host: &mut H, token: &[u8], place: u64) -> bool {
    let names = &locks.waiters.request_at(place).names;
    let holds = |key: &mut H::Key| {
        state_of(key, "key", || shared.now_ms()).is_ok_and(|lock| lock.fence_of(token).is_some())
    };
    names.len() > 1 && names.iter().any(|name| host.open_one(&H::string(name), holds))
}

/// Tells a queue which of its waiters may pass the `MLOCK` at `place`.
pub fn find_holders<H: Host>(locks: &mut Locks, shared: &Shared, host: &mut H, queue_id: u64, place: u64) {
    let request = locks.waiters.request_at(place).clone();
    let queue = locks.waiters.queue(queue_id).expect("a queue exists while it has a place");
    for name in &request.names {
        host.open_one(&H::string(name), |key| {
            if let Ok(lock) = state_of(key, "key", || shared.now_ms()) {
                lock.tokens().take(HOLDERS_LOOKED_AT).for_each(|token| queue.note_holder(token));
            }
        });
    }
}
