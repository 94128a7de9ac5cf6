//! Giving locks to their waiters, and answering the waiters that do not get them.
//!
//! This runs from the timer, in the same turn of the event loop as a release but never inside it. So a
//! transaction sees no grant, and a key that `MIGRATE` took away is not mistaken for a free lock.

use std::mem;

use smallvec::SmallVec;

use super::acquire::{self, Attempt};
use super::open_lock::state_of;
use super::queue::Step;
use super::state::Locks;
use super::turns;
use super::waiters::{Dismissal, Waiter};
use crate::engine::host::{ClientId, Host};
use crate::engine::reply::{Error, Reply};
use crate::engine::safety::answer;
use crate::engine::shared::Shared;
use crate::model::lock::LockState;

/// How many steps one task takes, before other work has its turn.
const STEPS_PER_TASK: usize = 8;

/// Answers the waiters of one lock whose turn it is, and schedules the next look at the lock.
///
/// It stops early if the queue is gone, as it is once its last waiter has been answered.
pub fn serve<H: Host>(locks: &mut Locks, shared: &mut Shared, host: &mut H, id: u64) -> Option<()> {
    let queue = locks.waiters.queue(id)?;
    let mut takes_writes = mem::take(&mut queue.was_unlocked) && !host.is_cluster();
    let name = queue.key.select(host);
    for _ in 0..STEPS_PER_TASK {
        let queue = locks.waiters.queue(id)?;
        let (step, poll_ms) = host.open_one(&name, |key| {
            let now_ms = shared.now_ms();
            // If the key has another type, each waiter is tried, and gets the error that a new request would.
            let lock = state_of(key, "key", || now_ms).unwrap_or(LockState::Free);
            (queue.next_step(lock), acquire::poll_delay_ms(shared, key, now_ms))
        });
        match step {
            Step::Try(place) => {
                if !try_to_answer(locks, shared, host, place, &mut takes_writes) {
                    locks.waiters.queue(id)?.note_still_waiting(place);
                }
            }
            Step::FindHolders(place) => turns::find_holders(locks, shared, host, id, place),
            Step::Done => {
                queue.finish(&mut shared.scheduler, poll_ms);
                return Some(());
            }
        }
    }
    locks.waiters.queue(id).map(|queue| queue.continue_later(&mut shared.scheduler))
}

/// Answers one of the waiters at a place. False if they have to go on waiting.
fn try_to_answer<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    place: u64,
    takes_writes: &mut bool,
) -> bool {
    let waiter = &locks.waiters.waiter_at(place);
    let names: SmallVec<[H::Str; 1]> = waiter.request.names.iter().map(|name| H::string(name)).collect();
    let (client, claim) = (waiter.client, waiter.claim());
    let attempt = match acquire::review(locks, shared, host, &names, &claim, place) {
        Ok(Attempt::Granted { .. }) if host.is_closing(client) => Ok(Attempt::Refused),
        Ok(Attempt::Granted { .. }) => check_as_new_command(host, waiter, &names, takes_writes)
            .and_then(|()| acquire::acquire(locks, shared, host, &names, &claim, Some((client, place)))),
        other => other,
    };
    let is_granted = matches!(attempt, Ok(Attempt::Granted { .. }));
    match attempt {
        Ok(Attempt::Busy) => return false,
        Ok(Attempt::Granted { fence }) => {
            shared.safety.answer_waiter(
                &mut shared.scheduler,
                host,
                client,
                acquire::grant_reply(&claim, fence),
            );
        }
        Ok(Attempt::Refused) => answer(&mut shared.scheduler, host, client, Reply::Nil),
        Err(error) => answer(&mut shared.scheduler, host, client, Reply::Error(error)),
    }
    locks.waiters.end_wait(&mut shared.scheduler, client, is_granted);
    true
}

/// A user's rights, the slot and the server's health can change during a wait, so the server's checks for a
/// new command are made again. `takes_writes` remembers a success for the rest of the task.
fn check_as_new_command<H: Host>(
    host: &mut H,
    waiter: &Waiter,
    names: &[H::Str],
    takes_writes: &mut bool,
) -> Result<(), Error> {
    let mut digits = itoa::Buffer::new();
    let mut command = SmallVec::<[&[u8]; 4]>::new();
    match waiter.is_mlock {
        true => command.extend([b"seckill.mlock", digits.format(names.len()).as_bytes()]),
        false => command.push(b"seckill.lock"),
    }
    command.extend(names.iter().map(AsRef::as_ref).chain([&b"1"[..]]));
    if !host.may_run(waiter.client, &command) {
        return Err(Error::new("NOPERM", "this user no longer has permissions to take the lock"));
    }
    let not_served = || Error::new("TRYAGAIN", "this node does not serve the lock's slot now");
    if !*takes_writes {
        let is_refusal = |error: &Error| ["NOREPLICAS", "MISCONF"].contains(&error.code());
        host.check_write(&names[0]).map_err(|error| if is_refusal(&error) { error } else { not_served() })?;
        *takes_writes = !host.is_cluster();
    }
    if names.len() > 1 && !host.serves(&names.iter().collect::<Vec<_>>()) {
        return Err(not_served());
    }
    Ok(())
}

/// Answers a waiter that has timed out or was dismissed.
pub fn dismiss<H: Host>(locks: &mut Locks, shared: &mut Shared, host: &mut H, client: ClientId) {
    let Some(waiter) = locks.waiters.remove(&mut shared.scheduler, client) else { return };
    shared.stats.timed_out_waits += u64::from(waiter.cause == Dismissal::TimedOut);
    let reply = match waiter.cause {
        Dismissal::Demoted => Reply::Error(Error::new("UNBLOCKED", "this server is no longer the primary")),
        Dismissal::TimedOut | Dismissal::Withdrawn => Reply::Nil,
    };
    answer(&mut shared.scheduler, host, client, reply);
}
