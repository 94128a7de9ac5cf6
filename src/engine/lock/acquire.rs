//! Taking, renewing and releasing one lock or several, for commands and for waiters alike.
//!
//! Each function decides on every key before it changes any, so an error leaves nothing half done.

use smallvec::SmallVec;

use super::open_lock::{OpenLock, state_of};
use super::queue::NEWCOMER;
use super::state::Locks;
use super::watchdogs::WatchRequest;
use super::{removed_keys, turns};
use crate::engine::access;
use crate::engine::host::{Access, ClientId, Db, Host, Key, KeyKind};
use crate::engine::reply::{Answer, Error, Reply, Text};
use crate::engine::safety::Subject;
use crate::engine::scheduler::Lane;
use crate::engine::shared::Shared;
use crate::model::error::RequestError;
use crate::model::lock::{Acquisition, Claim, Entry, Lock, Release};

/// Nothing tells the module that a string was deleted, so a plain lock with waiters is polled.
const PLAIN_POLL_MS: u64 = 5;
/// The module's own locks are polled too, since an operator may shorten a lease with `PEXPIRE`.
const FENCED_POLL_MS: u64 = 250;
const MAX_POLLS_PER_MS: usize = 50;

type ForEachKey<T> = SmallVec<[T; 2]>;

/// What comes of trying to take locks.
pub enum Attempt {
    Granted {
        fence: u64,
    },
    /// The request may wait.
    Busy,
    /// The request must not wait.
    Refused,
}

/// How long to wait for a busy lock, and by which command. A timeout of 0 never ends.
pub struct Wait {
    pub timeout_ms: u64,
    pub is_mlock: bool,
}

/// `LOCK` and `MLOCK`.
#[inline(always)]
pub fn lock<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    claim: &Claim,
    wait: Option<Wait>,
) -> Result<Answer, Error> {
    match (acquire(locks, shared, host, names, claim, None)?, wait) {
        (Attempt::Granted { fence }, _) => Ok(Answer::OnceReplicated(grant_reply(claim, fence))),
        (Attempt::Busy, Some(Wait { timeout_ms, is_mlock })) if host.can_block() => {
            let (caller, keys) = ((host.client_id(), is_mlock), (host.db(), names));
            host.block(names.first().map(AsRef::as_ref));
            let place = locks.waiters.join(&mut shared.scheduler, caller, keys, claim, timeout_ms);
            // If the locks seem free now, as when one has just expired, the hand-over must not wait for a poll.
            if !matches!(review(locks, shared, host, names, claim, place), Ok(Attempt::Busy)) {
                let db = host.db();
                names.iter().for_each(|name| locks.waiters.wake(&mut shared.scheduler, db, name.as_ref()));
            }
            Ok(Answer::Later)
        }
        _ => Ok(Answer::Now(Reply::Nil)),
    }
}

#[inline(always)]
pub fn grant_reply(claim: &Claim, fence: u64) -> Reply {
    Reply::Grant { token: Text::from_slice(claim.token), fence }
}

/// What each lock answers to a claim. One that is `stopped` for a waiter counts as busy, and so does one whose
/// holder was lost in a crash or an eviction and may still be at work.
#[inline(always)]
fn decide<H: Host>(
    shared: &Shared,
    (db, names, keys): (Db, &[H::Str], &[H::Key]),
    claim: &Claim,
    stopped: &[usize],
    now_ms: u64,
) -> Result<(Attempt, ForEachKey<Acquisition>), Error> {
    let (mut attempt, mut decisions) = (Attempt::Granted { fence: 0 }, ForEachKey::new());
    for (index, (name, key)) in names.iter().zip(keys).enumerate() {
        let mut decision = state_of(key, "key", || now_ms)?.decide_lock(claim)?;
        if matches!(decision, Acquisition::Free | Acquisition::Join)
            && (shared.safety.may_be_held(db, name, now_ms)? || stopped.contains(&index))
        {
            decision = Acquisition::Busy;
        }
        attempt = match (attempt, decision) {
            (Attempt::Refused, _) | (_, Acquisition::Upgrade) => Attempt::Refused,
            (Attempt::Busy, _) | (_, Acquisition::Busy) => Attempt::Busy,
            (Attempt::Granted { fence }, Acquisition::Again { fence: held, .. }) => {
                Attempt::Granted { fence: fence.max(held) }
            }
            (granted, _) => granted,
        };
        decisions.push(decision);
    }
    Ok((attempt, decisions))
}

/// What would come of an attempt by the waiter at `place`. It takes nothing.
///
/// The place is put in the queue of each lock that its token does not hold, and parked at one that is busy.
pub fn review<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    claim: &Claim,
    place: u64,
) -> Result<Attempt, Error> {
    let (db, stopped) = (host.db(), turns::stopped_at(locks, shared, host, names, (claim.token, place)));
    host.open(names, |keys| {
        let (now_ms, waiters) = (shared.now_ms(), &mut locks.waiters);
        let mut queues = ForEachKey::new();
        for (index, (name, key)) in names.iter().zip(&*keys).enumerate() {
            if !state_of(key, "key", || now_ms).is_ok_and(|state| state.fence_of(claim.token).is_some()) {
                queues.push((index, waiters.enqueue(&mut shared.scheduler, place, name.as_ref())));
            }
        }
        let decided = decide::<H>(shared, (db, names, keys), claim, &stopped, now_ms);
        let is_busy = |index: usize| matches!(&decided, Ok((_, all)) if all[index] == Acquisition::Busy);
        // It moves only to a busy lock. The one that has been held the longest is the least likely to change hands.
        let parked_at = waiters.parked_at(place);
        let rank = |&(index, id): &(usize, u64)| {
            (!is_busy(index), Some(id) != parked_at, oldest_fence(&keys[index]))
        };
        if let Some((index, id)) = queues.into_iter().min_by_key(rank) {
            let poll_ms = poll_delay_ms(shared, &keys[index], now_ms);
            waiters.park(&mut shared.scheduler, place, id, poll_ms);
        }
        decided.map(|(attempt, _)| attempt)
    })
}

/// Lower for a lock that was taken earlier.
fn oldest_fence(key: &impl Key) -> u64 {
    key.value::<Lock>()
        .and_then(|stored| stored.value.oldest())
        .map_or(u64::MAX, |(holder, _)| holder.fence())
}

/// How long until a lock with waiters is next polled. That is just after its lease ends, at the latest.
pub fn poll_delay_ms(shared: &Shared, key: &impl Key, now_ms: u64) -> u64 {
    let usual_ms = if key.kind() == KeyKind::String { PLAIN_POLL_MS } else { FENCED_POLL_MS };
    let poll_ms = shared.scheduler.poll_delay_ms(Lane::Serve, usual_ms, MAX_POLLS_PER_MS);
    key.expires_ms().map_or(poll_ms, |expires_ms| (expires_ms + 1).saturating_sub(now_ms).clamp(1, poll_ms))
}

/// Takes every lock or none, for the caller or for a `waiter` at its place.
#[inline(always)]
pub fn acquire<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    claim: &Claim,
    waiter: Option<(ClientId, u64)>,
) -> Result<Attempt, Error> {
    let (db, lacks_replicas) = (host.db(), shared.safety.lacks_replicas(host));
    let (place, mut new_fence) = (waiter.map_or(NEWCOMER, |(_, place)| place), None);
    let stopped = match locks.waiters.has_queues() {
        true => turns::stopped_at(locks, shared, host, names, (claim.token, place)),
        false => SmallVec::new(),
    };
    let (attempt, decisions) = host.open(
        names,
        #[inline(always)]
        |keys| {
            let now_us = shared.scheduler.clock.now_us();
            let now_ms = now_us / 1000;
            let (attempt, decisions) = decide::<H>(shared, (db, names, keys), claim, &stopped, now_ms)?;
            if !matches!(attempt, Attempt::Granted { .. }) {
                return Ok((attempt, decisions));
            }
            if lacks_replicas
                && decisions.iter().any(|decision| !matches!(decision, Acquisition::Again { .. }))
            {
                return Err(Error::from(RequestError::NoReplicas));
            }
            for ((name, key), decision) in names.iter().zip(keys).zip(&decisions) {
                let mut issue = || *new_fence.get_or_insert_with(|| locks.fences.issue(now_us));
                let fence = if let Acquisition::Again { fence, .. } = *decision { fence } else { issue() };
                let name = name.as_ref();
                let mut lock = OpenLock::<H> { locks, shared, key, db, name, now_ms };
                match *decision {
                    Acquisition::Again { is_new_entry: true, .. } => lock.enter(claim)?,
                    Acquisition::Again { .. } => lock.renew(claim)?,
                    Acquisition::Join => lock.join(claim, fence)?,
                    _ => lock.grant(claim, fence)?,
                }
                shared.safety.record_lease((db, name), fence, now_ms, now_ms + claim.ttl_ms);
            }
            Ok((attempt, decisions))
        },
    )?;
    let Attempt::Granted { fence: held_fence } = attempt else { return Ok(attempt) };
    shared.safety.count_write(host, Subject::Locks);
    let new_fence = new_fence.unwrap_or(0);
    if claim.watchdog_ms.is_some() {
        let holders = decisions.iter().map(|decision| match *decision {
            Acquisition::Again { fence, entries, .. } => (fence, entries > 1),
            _ => (new_fence, false),
        });
        let client = waiter.map_or_else(|| host.client_id(), |(client, _)| client);
        watch(locks, shared, host, names, claim, client, holders);
    }
    Ok(Attempt::Granted { fence: held_fence.max(new_fence) })
}

/// Starts the watchdogs that a claim asks for. `holders` gives, for each key, the fence and `is_joining`.
fn watch<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    claim: &Claim,
    client: ClientId,
    holders: impl Iterator<Item = (u64, bool)>,
) {
    let Claim { token, ttl_ms, watchdog_ms: Some(max_ms), .. } = *claim else { return };
    // An earlier lock may have just expired from the key. If that were handled later, it would end the new watch.
    removed_keys::drain(locks, shared, host);
    for (name, (fence, is_joining)) in names.iter().zip(holders) {
        let request = WatchRequest { token, fence, client, ttl_ms, max_ms, is_joining };
        locks.watchdogs.watch(&mut shared.scheduler, host.db(), name.as_ref(), &request);
    }
}

/// Renews every lock, or none unless the token holds them all.
pub fn renew<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    claim: &Claim,
) -> Result<bool, Error> {
    let db = host.db();
    let fences = host.open(names, |keys| {
        let now_ms = shared.now_ms();
        let decide = |key| Ok(state_of(key, "key", || now_ms)?.decide_renew(claim)?);
        let fences = keys.iter().map(decide).collect::<Result<ForEachKey<_>, Error>>()?;
        let Some(fences) = fences.into_iter().collect::<Option<ForEachKey<_>>>() else { return Ok(None) };
        for (name, key) in names.iter().zip(keys) {
            OpenLock::<H> { locks, shared, key, db, name: name.as_ref(), now_ms }.renew(claim)?;
            shared.safety.record_lease((db, name.as_ref()), 0, now_ms, now_ms + claim.ttl_ms);
        }
        Ok::<_, Error>(Some(fences))
    })?;
    let Some(fences) = fences else {
        shared.stats.renewals_of_lost_locks += 1;
        return Ok(false);
    };
    shared.safety.count_write(host, Subject::Locks);
    watch(
        locks,
        shared,
        host,
        names,
        claim,
        host.client_id(),
        fences.into_iter().map(|fence| (fence, false)),
    );
    Ok(true)
}

/// Gives the number of keys on which the token had the entry. Where the token only waits, its wait ends.
#[inline(always)]
pub fn unlock<H: Host>(
    locks: &mut Locks,
    shared: &mut Shared,
    host: &mut H,
    names: &[H::Str],
    (token, entry): (&[u8], Entry),
    keep_ms: Option<u64>,
) -> Result<usize, Error> {
    let (db, mut has_kept) = (host.db(), false);
    let released = host.open(
        names,
        #[inline(always)]
        |keys| {
            let (mut now_ms, mut releases) = (None, ForEachKey::new());
            for key in &*keys {
                let state = state_of(key, "key", || *now_ms.get_or_insert_with(|| shared.now_ms()))?;
                releases.push(state.decide_unlock(token, entry, keep_ms)?);
            }
            let (mut released, mut is_lost, mut was_waiting) = (0, false, false);
            for ((name, key), &release) in names.iter().zip(keys).zip(&releases) {
                let name = name.as_ref();
                if release == Release::NotHeld {
                    is_lost = true;
                    was_waiting |= locks.waiters.withdraw(&mut shared.scheduler, db, name, token);
                } else if release != Release::NoSuchEntry {
                    let mut lock =
                        OpenLock::<H> { locks, shared, key, db, name, now_ms: now_ms.unwrap_or(0) };
                    lock.release(release, token, entry)?;
                    now_ms = Some(lock.now_ms).filter(|&now_ms| now_ms != 0);
                    released += 1;
                    if let (Release::Keep { ms }, Some(now_ms)) = (release, now_ms) {
                        shared.safety.record_lease((db, name), 0, now_ms, now_ms + ms);
                        has_kept = true;
                    }
                }
            }
            shared.stats.unlocks_of_lost_locks += u64::from(is_lost && !was_waiting);
            Ok(released)
        },
    );
    if has_kept {
        shared.safety.count_write(host, Subject::Locks);
    }
    released
}

/// Whether `token` holds the lock `name`, for a command whose only declared key is `declared`.
pub fn is_held_by<H: Host>(
    shared: &Shared,
    host: &mut H,
    declared: &H::Str,
    (name, token): (&H::Str, &[u8]),
) -> Result<bool, Error> {
    access::open_undeclared(host, declared, (name, "lock-key"), Access::Read, |key| {
        Ok(state_of(key, "lock-key", || shared.now_ms())?.fence_of(token).is_some())
    })?
}

/// How many connections wait for a lock.
pub fn waiters_of(locks: &Locks, db: Db, name: &[u8]) -> usize {
    locks.waiters.queue_of(db, name).map_or(0, |queue| queue.connections)
}

/// How much longer the holder with this fence will be renewed, if it is watched.
pub fn watched_ms(locks: &Locks, shared: &Shared, db: Db, name: &[u8], fence: u64) -> Option<u64> {
    locks.watchdogs.remaining_ms(&shared.scheduler, db, name, fence)
}
