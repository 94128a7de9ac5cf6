//! Giving a lock to its next waiter.
//!
//! This runs from the timer, in the same turn of the event loop as the release but never inside it. So
//! a transaction sees no grant, and a key that `MIGRATE` took away is not mistaken for a free lock.

use super::clock::now_ms;
use super::key_id::KeyId;
use super::locks::{OpenLock, with_holder};
use super::scheduler::AT_ONCE;
use super::waiters::{self, Waiter};
use crate::model::limits::NEVER;
use crate::model::lock::Holder;
use crate::server::{CallMode, ClientId, Ctx, Error, KeyKind, OwnedStr, Str, blocking, cluster};

/// Nothing tells the module that a string was deleted, so a plain lock with waiters is polled.
const PLAIN_POLL_MS: u64 = 5;
/// Nor that an operator shortened a lease.
const FENCED_POLL_MS: u64 = 250;
/// Polling slows down so as never to pass this rate.
const MAX_POLLS_PER_MS: usize = 50;

/// Answers the waiters at one place, if it is their turn, and says when to look again.
pub fn serve(ctx: &Ctx, id: &KeyId) {
    // First, so that a failure below cannot leave the queue unattended.
    waiters::wake_at(id.db, &id.name, now_ms() + FENCED_POLL_MS);
    let name = id.select(ctx);
    let was_unlocked = waiters::take_was_unlocked(ctx, &name);
    let mut lock = OpenLock::open(ctx, &name);
    // The holder's own token may be waiting, if the lock came by SET or RESTORE.
    let turn = with_holder(&lock.key, "key", |holder: Holder| waiters::take(id, holder.token()));
    let (turn, admission) = match turn {
        Ok(turn) if turn.is_empty() => return waiters::wake_at(id.db, &id.name, next_look_ms(&lock)),
        Ok(turn) if lock.key.kind() != KeyKind::Missing => {
            (turn, served_here(cluster::serves(ctx, &[&name])))
        }
        Ok(turn) if was_unlocked && !cluster::is_enabled(ctx) => (turn, Ok(())),
        Ok(turn) => (turn, would_lock_run(ctx, &name)),
        Err(wrong_type) => (waiters::take(id, None), Err(wrong_type)),
    };
    for waiter in turn {
        let outcome = match &admission {
            Err(error) => Err(error.clone()),
            Ok(()) if blocking::is_closing(ctx, waiter.client) => Ok(None),
            Ok(()) => lock.lock_for(&waiter.claim(), Some(waiter.client)),
        };
        answer(waiter, outcome);
    }
    waiters::wake_at(id.db, &id.name, AT_ONCE);
}

pub fn dismiss(client: ClientId) {
    waiters::leave(client);
    blocking::unblock(client, Ctx::reply_nil);
}

fn answer(waiter: Waiter, outcome: Result<Option<u64>, Error>) {
    blocking::unblock(waiter.client, move |ctx| match outcome {
        Ok(fence) => ctx.reply(fence.map(|fence| (&*waiter.token, fence))),
        Err(error) => ctx.reply_error(&error),
    });
}

fn next_look_ms(lock: &OpenLock) -> u64 {
    let poll_ms = if lock.key.kind() == KeyKind::String { PLAIN_POLL_MS } else { FENCED_POLL_MS };
    let poll_ms = poll_ms.max((waiters::queue_count() / MAX_POLLS_PER_MS) as u64);
    let (now_ms, free_ms) = (now_ms(), lock.key.expires_ms().map_or(NEVER, |expires_ms| expires_ms + 1));
    free_ms.clamp(now_ms + 1, now_ms + poll_ms)
}

/// Asks the server whether it would run a write to this missing key, with one that writes nothing.
fn would_lock_run(ctx: &Ctx, name: &Str) -> Result<(), Error> {
    match ctx.call(CallMode::AsClientWrite, c"SETRANGE", &[name, &OwnedStr::new("0"), &OwnedStr::new("")]) {
        Err(error) if ["NOREPLICAS", "MISCONF"].iter().any(|code| error.line().starts_with(code)) => {
            Err(error)
        }
        outcome => served_here(outcome.is_ok()),
    }
}

fn served_here(is_served: bool) -> Result<(), Error> {
    if is_served {
        Ok(())
    } else {
        Err(Error::new("TRYAGAIN", "this node does not serve the lock's slot now"))
    }
}
