//! Which holders have their leases renewed, and for which connections.
//!
//! A watch is for one grant: it renews only a holder with the same token and fence, so it never creates
//! a key and never keeps another holder's lock alive.

use std::collections::{BTreeMap, BTreeSet};

use smallvec::{SmallVec, smallvec};

use crate::codec::limits::NEVER;
use crate::engine::host::{ClientId, Db};
use crate::engine::key_map::{ByName, KeyId, KeyMap};
use crate::engine::reply::Text;
use crate::engine::scheduler::{Lane, Scheduler, Ticket};

/// A lease is renewed when a third of it has run, which leaves two thirds for a slow server.
const RENEWALS_PER_LEASE: u64 = 3;
const DISCARD_BATCH: usize = 128;
const WATCH_EXISTS: &str = "a watch exists while an index lists it";

/// What `WATCHDOG` asks for.
pub struct WatchRequest<'a> {
    pub token: &'a [u8],
    pub fence: u64,
    pub client: ClientId,
    pub ttl_ms: u64,
    pub max_ms: u64,
    /// True for an inner entry, which adds to a running watch and must not replace it with a shorter one.
    pub is_joining: bool,
}

/// The lease that a watch is due to give its holder.
pub struct Renewal {
    pub key: KeyId,
    pub token: Text,
    pub fence: u64,
    pub lease_end_ms: u64,
    pub is_last: bool,
}

/// Its times are by the monotonic clock.
struct Watch {
    key: KeyId,
    token: Text,
    fence: u64,
    ttl_ms: u64,
    until_us: u64,
    clients: SmallVec<[ClientId; 2]>,
    /// The latest time at which a connection closed that has since been taken out of `clients`.
    closed_us: u64,
    renewal: Option<Ticket>,
}

/// A lock's watches, by their holders' fences.
type ByFence = BTreeMap<u64, u64>;

#[derive(Default)]
pub struct Watchdogs {
    watches: BTreeMap<u64, Watch>,
    by_key: KeyMap<ByFence>,
    by_client: BTreeSet<(ClientId, u64)>,
    /// The connections that have closed and are still listed in a watch, with when each closed.
    closed_us: BTreeMap<ClientId, u64>,
    /// Watches that ended together, as in a flush. They are freed in batches, so that the server does not stall.
    ended: Vec<ByName<ByFence>>,
    last_id: u64,
}

impl Watchdogs {
    pub fn watched_locks(&self) -> usize {
        self.by_key.len()
    }

    fn id_of(&self, db: Db, name: &[u8], fence: u64) -> Option<u64> {
        self.by_key.get(db, name)?.get(&fence).copied()
    }

    /// When the last lease of the watch starts: at its maximum, or when its last connection closed.
    fn last_us(&self, watch: &Watch) -> u64 {
        let mut closed_us = watch.closed_us;
        for client in &watch.clients {
            closed_us = closed_us.max(self.closed_us.get(client).copied().unwrap_or(NEVER));
            if closed_us == NEVER {
                break;
            }
        }
        watch.until_us.min(closed_us)
    }

    /// How much longer the holder will be renewed, if it is watched.
    pub fn remaining_ms(&self, scheduler: &Scheduler, db: Db, name: &[u8], fence: u64) -> Option<u64> {
        let last_us = self.last_us(self.watches.get(&self.id_of(db, name, fence)?).expect(WATCH_EXISTS));
        last_us.checked_sub(scheduler.clock.monotonic_us()).map(|left_us| left_us.div_ceil(1000))
    }

    pub fn watch(&mut self, scheduler: &mut Scheduler, db: Db, name: &[u8], request: &WatchRequest) {
        let WatchRequest { token, fence, client, ttl_ms, max_ms, is_joining } = *request;
        let until_us = scheduler.clock.monotonic_us() + max_ms * 1000;
        // It joins even a watch whose connections have just closed, since that still has to give its last lease.
        if let Some(id) = self.id_of(db, name, fence).filter(|_| is_joining) {
            let watch = self.watches.get_mut(&id).expect(WATCH_EXISTS);
            (watch.ttl_ms, watch.until_us) = (watch.ttl_ms.max(ttl_ms), watch.until_us.max(until_us));
            if self.by_client.insert((client, id)) {
                watch.clients.push(client);
            }
            return;
        }
        self.end_holder(scheduler, db, name, fence);
        self.last_id += 1;
        let (id, key, token) = (self.last_id, KeyId::new(db, name), Text::from_slice(token));
        self.by_key.get_or_insert(&key, ByFence::new).insert(fence, id);
        self.by_client.insert((client, id));
        let clients = smallvec![client];
        self.watches
            .insert(id, Watch { key, token, fence, ttl_ms, until_us, clients, closed_us: 0, renewal: None });
        self.schedule_renewal(scheduler, id);
    }

    pub fn schedule_renewal(&mut self, scheduler: &mut Scheduler, id: u64) {
        let watch = self.watches.get_mut(&id).expect(WATCH_EXISTS);
        let left_ms = watch.until_us.saturating_sub(scheduler.clock.monotonic_us()).div_ceil(1000);
        let due_ms = scheduler.clock.now_ms() + (watch.ttl_ms / RENEWALS_PER_LEASE).min(left_ms).max(1);
        scheduler.cancel(watch.renewal, id);
        watch.renewal = Some(scheduler.at(Lane::Renew, id, due_ms));
    }

    /// `None` if the watch has ended.
    pub fn renewal(&self, scheduler: &Scheduler, id: u64) -> Option<Renewal> {
        let watch = self.watches.get(&id)?;
        self.id_of(watch.key.db, &watch.key.name, watch.fence).filter(|&current| current == id)?;
        let since_last_us = scheduler.clock.monotonic_us().checked_sub(self.last_us(watch));
        let start_us = scheduler.clock.now_us().saturating_sub(since_last_us.unwrap_or(0));
        Some(Renewal {
            key: watch.key.clone(),
            token: watch.token.clone(),
            fence: watch.fence,
            lease_end_ms: start_us / 1000 + watch.ttl_ms,
            is_last: since_last_us.is_some(),
        })
    }

    fn first_watch_of(&self, client: ClientId) -> Option<u64> {
        self.by_client.range((client, 0)..=(client, u64::MAX)).next().map(|&(_, id)| id)
    }

    pub fn connection_closed(&mut self, scheduler: &mut Scheduler, client: ClientId) {
        if self.first_watch_of(client).is_some() {
            self.closed_us.insert(client, scheduler.clock.monotonic_us());
            scheduler.after(Lane::LastLease, client, 0);
        }
    }

    /// Takes a closed connection out of one watch, and schedules the same for its next watch. Gives the watch
    /// if it has no connection left, and so is due its last lease.
    pub fn take_from_next_watch(&mut self, scheduler: &mut Scheduler, client: ClientId) -> Option<u64> {
        let Some(id) = self.first_watch_of(client) else {
            self.closed_us.remove(&client);
            return None;
        };
        scheduler.after(Lane::LastLease, client, 0);
        self.by_client.remove(&(client, id));
        let watch = self.watches.get_mut(&id).expect(WATCH_EXISTS);
        watch.clients.retain(|other| *other != client);
        watch.closed_us = watch.closed_us.max(self.closed_us[&client]);
        watch.clients.is_empty().then_some(id)
    }

    pub fn end_holder(&mut self, scheduler: &mut Scheduler, db: Db, name: &[u8], fence: u64) {
        let Some(by_fence) = self.by_key.get_mut(db, name) else { return };
        let Some(id) = by_fence.remove(&fence) else { return };
        if by_fence.is_empty() {
            self.by_key.remove(db, name);
        }
        self.discard(scheduler, id);
    }

    #[inline]
    pub fn end_lock(&mut self, scheduler: &mut Scheduler, db: Db, name: &[u8]) {
        match self.by_key.remove(db, name) {
            None => {}
            Some(many) if many.len() > 1 => self.discard_later(scheduler, vec![[(name.into(), many)].into()]),
            Some(one) => one.into_values().for_each(|id| self.discard(scheduler, id)),
        }
    }

    /// Ends the watches in one database, or in all.
    pub fn end_all(&mut self, scheduler: &mut Scheduler, db: Option<Db>) {
        let ended = self.by_key.take(db);
        self.discard_later(scheduler, ended);
    }

    fn discard_later(&mut self, scheduler: &mut Scheduler, mut ended: Vec<ByName<ByFence>>) {
        self.ended.append(&mut ended);
        if !self.ended.is_empty() {
            scheduler.ensure(Lane::CleanUp);
        }
    }

    /// Frees a batch of the watches that have ended.
    pub fn discard_ended(&mut self, scheduler: &mut Scheduler) {
        for _ in 0..DISCARD_BATCH {
            let Some(locks) = self.ended.last_mut() else { return };
            match locks.first_entry().map(|mut lock| (lock.get_mut().pop_first(), lock)) {
                Some((Some((_, id)), _)) => self.discard(scheduler, id),
                Some((None, lock)) => drop(lock.remove()),
                None => drop(self.ended.pop()),
            }
        }
        scheduler.ensure(Lane::CleanUp);
    }

    fn discard(&mut self, scheduler: &mut Scheduler, id: u64) {
        let watch = self.watches.remove(&id).expect(WATCH_EXISTS);
        scheduler.cancel(watch.renewal, id);
        watch.clients.iter().for_each(|&client| _ = self.by_client.remove(&(client, id)));
    }

    #[cfg(simulation)]
    pub fn table_sizes(&self) -> Vec<(&'static str, usize)> {
        let Self { watches, by_key, by_client, closed_us, ended, last_id: _ } = self;
        vec![
            ("watches", watches.len()),
            ("watches by key", by_key.len()),
            ("watches by client", by_client.len()),
            ("closed connections", closed_us.len()),
            ("ended watches", ended.len()),
        ]
    }
}
