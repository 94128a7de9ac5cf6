//! What the clients have been promised about their locks, checked against each other and the keyspace.

use std::collections::BTreeMap;

use super::BOUND_MS;
use crate::engine::host::Clock;
use crate::model::lock::{Lock, LockState};
use crate::world::World;

pub const KEYS: [&str; 4] = ["la", "lb", "lc", "ld"];

/// A `LOCK` or `MLOCK` by a token that holds nothing.
#[derive(Clone)]
pub struct Request {
    pub token: String,
    pub keys: Vec<&'static str>,
    /// `None` is exclusive.
    pub max_holders: Option<usize>,
    /// Requests run in the order of these.
    pub number: u64,
    pub sent_ms: u64,
}

/// A grant, for as long as its client may rely on it.
pub struct Tenure {
    pub request: Request,
    pub fence: u64,
    /// No later than the grant.
    pub since_ms: u64,
    pub lease_end_ms: u64,
    /// While its connection stays open.
    pub watched_until_ms: u64,
    /// The end of the last lease that a watched lock gets when its connection closes.
    pub last_lease_end_ms: u64,
}

impl Tenure {
    fn end_ms(&self) -> u64 {
        self.lease_end_ms.max(self.watched_until_ms).max(self.last_lease_end_ms)
    }
}

#[derive(Default)]
pub struct LockChecks {
    pub tenures: BTreeMap<String, Tenure>,
    pub waiting: BTreeMap<String, Request>,
    /// For each key, the earliest time at which its reservation for `MLOCK`s can have begun.
    reserved_since_ms: BTreeMap<&'static str, u64>,
    /// For each key, when an `MLOCK` was last seen waiting for it.
    last_mlock_ms: BTreeMap<&'static str, u64>,
    /// For each key: its recent grants, each with when it was heard of.
    grants: BTreeMap<&'static str, Vec<(Request, u64, u64)>>,
    /// When each key last met something that no lock survives, such as `DEL`.
    voided_ms: BTreeMap<&'static str, u64>,
    /// Since when each key has been free with a waiter, or had a holder past its lease.
    idle_since_ms: BTreeMap<&'static str, u64>,
}

impl LockChecks {
    pub fn ask(&mut self, request: Request) {
        for &key in request.keys.iter().filter(|_| request.keys.len() > 1) {
            // A reservation outlasts its last waiter by two phases at most.
            let last_ms = self.last_mlock_ms.insert(key, request.sent_ms);
            if last_ms.is_none_or(|last_ms| last_ms + 2000 + BOUND_MS < request.sent_ms) {
                self.reserved_since_ms.insert(key, request.sent_ms);
            }
        }
        self.waiting.insert(request.token.clone(), request);
    }

    pub fn void(&mut self, key: &'static str, now_ms: u64) {
        self.voided_ms.insert(key, now_ms);
    }

    /// After a restart or a failover, fences can fall if the clock has. And a last lease may be lost, since
    /// it comes from the timer and no reply waits for it.
    pub fn lose_server(&mut self) {
        self.grants.clear();
        self.tenures.values_mut().for_each(|tenure| tenure.last_lease_end_ms = 0);
    }

    fn is_sure(&self, tenure: &Tenure, key: &str, now_ms: u64) -> bool {
        tenure.request.keys.contains(&key)
            && self.voided_ms.get(key).is_none_or(|&voided_ms| voided_ms < tenure.since_ms)
            && now_ms < tenure.end_ms()
    }

    /// Whether the token will still hold all its keys when a command that is sent now runs.
    pub fn will_hold(&self, token: &str, now_ms: u64) -> bool {
        let holds_all = |tenure: &Tenure| {
            tenure.request.keys.iter().all(|key| self.is_sure(tenure, key, now_ms + BOUND_MS))
        };
        self.tenures.get(token).is_some_and(holds_all)
    }

    pub fn grant(&mut self, new: Tenure, now_ms: u64) {
        let token = &new.request.token;
        for &key in &new.request.keys {
            if self.is_sure(&new, key, now_ms) {
                let others: Vec<_> =
                    self.tenures.values().filter(|other| self.is_sure(other, key, now_ms)).collect();
                let is_shared = |tenure: &Tenure| tenure.request.max_holders.is_some();
                assert!(
                    others.iter().all(|other| is_shared(other) && is_shared(&new)),
                    "{token} got {key} beside another"
                );
                let earlier = others.iter().filter(|other| other.fence < new.fence).count();
                assert!(
                    earlier < new.request.max_holders.unwrap_or(1),
                    "{token} is one holder too many of {key}"
                );
            }
            let grants = self.grants.entry(key).or_default();
            for (other, fence, heard_ms) in grants.iter().filter(|(_, fence, _)| *fence >= new.fence) {
                assert!(*heard_ms >= new.request.sent_ms, "the fence of {key} fell from {fence} for {token}");
                assert!(other.token != *token && *fence != new.fence, "a fence of {key} was given twice");
            }
            for (other, _, heard_ms) in grants.iter().filter(|(_, fence, _)| *fence < new.fence) {
                // A waiter for several keys can be passed once the key has been reserved for a second.
                let was_yielding =
                    new.request.keys.len() > 1 && *heard_ms >= self.reserved_since_ms[key] + 999;
                assert!(
                    other.number < new.request.number || was_yielding,
                    "{} overtook {token} on {key}",
                    other.token
                );
            }
            grants.push((new.request.clone(), new.fence, now_ms));
            grants.drain(..grants.len().saturating_sub(40));
        }
        self.tenures.insert(token.clone(), new);
    }

    pub fn check(&mut self, world: &World) {
        let (now_ms, wall_ms) = (world.now_ms(), world.clock.now_ms());
        for key in KEYS {
            let entry = world.primary.peek(key);
            let lock = entry.and_then(|entry| entry.stored::<Lock>()).map(|stored| &stored.value);
            for tenure in self.tenures.values().filter(|tenure| self.is_sure(tenure, key, now_ms)) {
                let token = &tenure.request.token;
                let fence = lock.and_then(|lock| LockState::of(lock, || wall_ms).fence_of(token.as_bytes()));
                assert_eq!(fence, Some(tenure.fence), "the healthy holder {token} lost its lock {key}");
            }
            let waiters = || self.waiting.values().filter(|request| request.keys.contains(&key));
            if waiters().any(|request| request.keys.len() > 1) {
                self.last_mlock_ms.insert(key, now_ms);
            }
            let is_first_at_free = |request: &Request, key: &&str| {
                let is_ahead = |other: &Request| other.number < request.number && other.keys.contains(key);
                world.primary.peek(key).is_none() && !self.waiting.values().any(is_ahead)
            };
            let is_left_free = waiters().any(|it| it.keys.iter().all(|key| is_first_at_free(it, key)));
            let has_dead_holder = lock.is_some_and(|lock| lock.next_due_ms() <= wall_ms);
            if is_left_free || has_dead_holder {
                let since_ms = *self.idle_since_ms.entry(key).or_insert(now_ms);
                // A forward step of the clock ends a lease between two polls.
                assert!(
                    now_ms < since_ms + 250 + BOUND_MS,
                    "{key} is free or overdue, and nothing is done about it"
                );
            } else {
                self.idle_since_ms.remove(key);
            }
        }
        self.tenures.retain(|_, tenure| now_ms < tenure.end_ms());
    }

    /// The key has been seen to move on, so it is not idle.
    pub fn note_activity(&mut self, key: &str) {
        self.idle_since_ms.remove(key);
    }
}
