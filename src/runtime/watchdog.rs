//! Renewing leases for as long as a connection stays open.
//!
//! A renewal only moves the expiry of a key that is there with the same fence, so it never creates a
//! key and never keeps another holder's lock alive.

use std::collections::BTreeMap;

use super::StoredLock;
use super::clock::now_ms;
use super::key_id::{ByName, KeyId, KeyMap};
use super::locks::OpenLock;
use super::scheduler::{self, Task, Ticket};
use crate::model::limits::NEVER;
use crate::server::{ClientId, Ctx, Db, Global, Str};

/// A lease is renewed when a third of it has run, which leaves two thirds for a slow server.
const RENEWALS_PER_LEASE: u64 = 3;
const DISCARD_BATCH: usize = 256;

#[derive(Clone, Copy)]
struct Watch {
    serial: u64,
    fence: u64,
    client: ClientId,
    ttl_ms: u64,
    until_ms: u64,
    renewal: Option<Ticket>,
}

impl Watch {
    fn schedule(&mut self, lock: &KeyId, now_ms: u64) {
        let due_ms = (now_ms + (self.ttl_ms / RENEWALS_PER_LEASE).max(1)).min(self.until_ms);
        scheduler::reschedule(&mut self.renewal, due_ms, Task::Renew(lock.clone()));
    }
}

struct Connection {
    closed_ms: u64,
    /// By their watches' serial numbers.
    locks: BTreeMap<u64, KeyId>,
}

struct Watchdogs {
    watches: KeyMap<Watch>,
    connections: BTreeMap<ClientId, Connection>,
    /// Watches that ended all at once, to be cleared away in batches.
    ended: Vec<ByName<Watch>>,
    last_serial: u64,
}

static WATCHDOGS: Global<Watchdogs> = Global::new(Watchdogs {
    watches: KeyMap::new(),
    connections: BTreeMap::new(),
    ended: Vec::new(),
    last_serial: 0,
});

impl Watchdogs {
    /// The watch, and the last moment from which it may give a lease.
    fn find(&mut self, db: Db, name: &[u8]) -> Option<(Watch, u64)> {
        let watch = *self.watches.get(db, name)?;
        let closed_ms = self.connections.get(&watch.client).map_or(NEVER, |connection| connection.closed_ms);
        Some((watch, watch.until_ms.min(closed_ms)))
    }

    fn discard(&mut self, watch: Watch) {
        scheduler::cancel(watch.renewal);
        self.unlist(watch.client, watch.serial);
    }

    fn unlist(&mut self, client: ClientId, serial: u64) {
        if let Some(connection) = self.connections.get_mut(&client) {
            connection.locks.remove(&serial);
            if connection.locks.is_empty() {
                self.connections.remove(&client);
            }
        }
    }
}

/// Takes the place of any earlier watch on the lock.
pub(super) fn watch(db: Db, name: &[u8], fence: u64, client: ClientId, ttl_ms: u64, max_ms: u64) {
    end(db, name);
    let (lock, now_ms) = (KeyId::new(db, name), now_ms());
    WATCHDOGS.with(|dogs| {
        dogs.last_serial += 1;
        let watch = Watch {
            serial: dogs.last_serial,
            fence,
            client,
            ttl_ms,
            until_ms: now_ms + max_ms,
            renewal: None,
        };
        dogs.watches.get_or_insert(&lock, || watch).schedule(&lock, now_ms);
        let connection =
            dogs.connections.entry(client).or_insert(Connection { closed_ms: NEVER, locks: BTreeMap::new() });
        connection.locks.insert(watch.serial, lock);
    });
}

pub(super) fn renew(ctx: &Ctx, id: &KeyId) {
    let Some((watch, last_ms)) = WATCHDOGS.with(|dogs| dogs.find(id.db, &id.name)) else { return };
    let (name, now_ms) = (id.select(ctx), now_ms());
    let mut lock = OpenLock::open(ctx, &name);
    let is_held = lock.key.value::<StoredLock>().is_some_and(|lock| lock.0.fence() == watch.fence);
    if is_held {
        lock.lengthen(now_ms.min(last_ms) + watch.ttl_ms);
    }
    if is_held && now_ms < last_ms {
        WATCHDOGS.with(|dogs| dogs.watches.get(id.db, &id.name).map(|watch| watch.schedule(id, now_ms)));
    } else {
        end(id.db, &id.name);
    }
}

pub(super) fn connection_closed(client: ClientId) {
    WATCHDOGS.with(|dogs| {
        if let Some(connection) = dogs.connections.get_mut(&client) {
            connection.closed_ms = now_ms();
            scheduler::schedule(connection.closed_ms, Task::RenewLastTime(client));
        }
    });
}

/// One lock at a time, since a connection may have had any number.
pub(super) fn renew_last_time(ctx: &Ctx, client: ClientId) {
    let first = |dogs: &mut Watchdogs| {
        dogs.connections.get(&client)?.locks.first_key_value().map(|(s, id)| (*s, id.clone()))
    };
    if let Some((serial, id)) = WATCHDOGS.with(first) {
        scheduler::schedule(now_ms(), Task::RenewLastTime(client));
        renew(ctx, &id);
        WATCHDOGS.with(|dogs| dogs.unlist(client, serial));
    }
}

#[inline]
pub(super) fn end(db: Db, name: &[u8]) {
    WATCHDOGS.with(|dogs| dogs.watches.remove(db, name).map(|watch| dogs.discard(watch)));
}

/// Ends the watches in one database, or in all.
pub(super) fn end_all(db: Option<Db>) {
    WATCHDOGS.with(|dogs| {
        dogs.ended.append(&mut dogs.watches.take(db));
        if !dogs.ended.is_empty() {
            scheduler::schedule(now_ms(), Task::DiscardWatches);
        }
    });
}

pub(super) fn discard_ended() {
    WATCHDOGS.with(|dogs| {
        for _ in 0..DISCARD_BATCH {
            match dogs.ended.last_mut().map(ByName::pop_first) {
                None => return,
                Some(None) => drop(dogs.ended.pop()),
                Some(Some((_, watch))) => dogs.discard(watch),
            }
        }
        scheduler::schedule(now_ms(), Task::DiscardWatches);
    });
}

/// How much longer the lock will be renewed, if it is watched.
pub fn remaining_ms(ctx: &Ctx, name: &Str) -> Option<u64> {
    let (_, last_ms) = WATCHDOGS.with(|dogs| dogs.find(ctx.db(), name.as_ref()))?;
    last_ms.checked_sub(now_ms())
}

pub(super) fn count() -> usize {
    WATCHDOGS.with(|dogs| dogs.watches.len())
}
