//! Who waits for which lock, in what order. `handover` serves them.
//!
//! A queue exists only while someone is in it, and always has a `Task::Serve` scheduled.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::clock::now_ms;
use super::key_id::{KeyId, KeyMap};
use super::scheduler::{self, AT_ONCE, Task, Ticket};
use crate::model::lock::Claim;
use crate::server::{ClientId, Ctx, Db, Global, Str, blocking};

pub(super) struct Waiter {
    pub client: ClientId,
    pub token: Rc<[u8]>,
    entry: Option<Box<[u8]>>,
    ttl_ms: u64,
    watchdog_ms: Option<u64>,
    lock: KeyId,
    /// Its number in the queue, which waiters with one token share.
    place: u64,
    dismissal: Option<Ticket>,
}

impl Waiter {
    pub fn claim(&self) -> Claim<'_> {
        Claim {
            token: &self.token,
            entry: self.entry.as_deref(),
            ttl_ms: self.ttl_ms,
            watchdog_ms: self.watchdog_ms,
        }
    }
}

struct Queue {
    lock: KeyId,
    /// The clients at each place, in the order of their arrival.
    places: BTreeMap<u64, Vec<ClientId>>,
    place_of_token: BTreeMap<Rc<[u8]>, u64>,
    connections: usize,
    visit: Option<Ticket>,
    /// An `UNLOCK` has just run, so the server takes writes.
    was_unlocked: bool,
}

impl Queue {
    fn visit_at(&mut self, due_ms: u64) {
        scheduler::reschedule(&mut self.visit, due_ms, Task::Serve(self.lock.clone()));
    }
}

struct Waiters {
    /// Withdrawn waiters stay here, but in no queue, until they are dismissed.
    by_client: BTreeMap<ClientId, Waiter>,
    queues: KeyMap<Queue>,
    last_place: u64,
}

static WAITERS: Global<Waiters> =
    Global::new(Waiters { by_client: BTreeMap::new(), queues: KeyMap::new(), last_place: 0 });

impl Waiters {
    fn leave_queue(&mut self, client: ClientId) -> Option<()> {
        let Waiter { lock, place, token, .. } = self.by_client.get(&client)?;
        let queue = self.queues.get(lock.db, &lock.name)?;
        let clients = queue.places.get_mut(place)?;
        clients.retain(|&other| other != client);
        queue.connections -= 1;
        if clients.is_empty() {
            queue.places.remove(place);
            queue.place_of_token.remove(token);
        }
        if queue.places.is_empty() {
            scheduler::cancel(self.queues.remove(lock.db, &lock.name)?.visit);
        }
        Some(())
    }

    fn remove(&mut self, client: ClientId) -> Option<Waiter> {
        self.leave_queue(client);
        self.by_client.remove(&client).inspect(|waiter| scheduler::cancel(waiter.dismissal))
    }

    /// The clients with this token, or else the first in line.
    fn clients_at(&mut self, db: Db, name: &[u8], token: Option<&[u8]>) -> Option<Vec<ClientId>> {
        let queue = self.queues.get(db, name)?;
        match token {
            Some(token) => queue.places.get(queue.place_of_token.get(token)?).cloned(),
            None => queue.places.values().next().cloned(),
        }
    }
}

/// Blocks the caller, at the end of the lock's queue or beside those with its token. 0 is for ever.
pub fn join(ctx: &Ctx, name: &Str, claim: &Claim, timeout_ms: u64) {
    let (lock, client) = (KeyId::new(ctx.db(), name.as_ref()), ctx.client_id());
    blocking::block(ctx, &lock.name);
    WAITERS.with(|waiters| {
        waiters.last_place += 1;
        let queue = waiters.queues.get_or_insert(&lock, || Queue {
            lock: lock.clone(),
            places: BTreeMap::new(),
            place_of_token: BTreeMap::new(),
            connections: 0,
            visit: Some(scheduler::schedule(AT_ONCE, Task::Serve(lock.clone()))),
            was_unlocked: false,
        });
        let token: Rc<[u8]> = claim.token.into();
        let place = *queue.place_of_token.entry(token.clone()).or_insert(waiters.last_place);
        queue.places.entry(place).or_default().push(client);
        queue.connections += 1;
        // One more, because the clock's last millisecond is partly over.
        let dismissal =
            (timeout_ms != 0).then(|| scheduler::schedule(now_ms() + timeout_ms + 1, Task::Dismiss(client)));
        let Claim { ttl_ms, watchdog_ms, .. } = *claim;
        let entry = claim.entry.map(Box::from);
        waiters
            .by_client
            .insert(client, Waiter { client, token, entry, ttl_ms, watchdog_ms, lock, place, dismissal });
    });
}

pub(super) fn leave(client: ClientId) {
    WAITERS.with(|waiters| waiters.remove(client));
}

/// Takes out the waiters with this token, or else the first in line. The caller must unblock them.
pub(super) fn take(lock: &KeyId, token: Option<&[u8]>) -> Vec<Waiter> {
    WAITERS.with(|waiters| {
        let clients = waiters.clients_at(lock.db, &lock.name, token).unwrap_or_default();
        clients.into_iter().filter_map(|client| waiters.remove(client)).collect()
    })
}

/// Those who wait with this token lose their place now, and get nil from the timer.
pub(super) fn withdraw(ctx: &Ctx, name: &Str, token: &[u8]) {
    WAITERS.with(|waiters| {
        for client in waiters.clients_at(ctx.db(), name.as_ref(), Some(token)).unwrap_or_default() {
            waiters.leave_queue(client);
            if let Some(waiter) = waiters.by_client.get_mut(&client) {
                scheduler::reschedule(&mut waiter.dismissal, AT_ONCE, Task::Dismiss(client));
            }
        }
    });
}

/// Costs next to nothing while nobody waits for anything.
#[inline]
fn with_queue<R>(ctx: &Ctx, name: &Str, work: impl FnOnce(&mut Queue) -> R) -> Option<R> {
    WAITERS.with(|waiters| {
        (!waiters.queues.is_empty()).then(|| waiters.queues.get(ctx.db(), name.as_ref()).map(work))?
    })
}

#[inline]
pub fn count_for(ctx: &Ctx, name: &Str) -> usize {
    with_queue(ctx, name, |queue| queue.connections).unwrap_or(0)
}

pub(super) fn count() -> usize {
    WAITERS.with(|waiters| waiters.by_client.len())
}

pub(super) fn queue_count() -> usize {
    WAITERS.with(|waiters| waiters.queues.len())
}

#[inline]
pub(super) fn wake_after_unlock(ctx: &Ctx, name: &Str) {
    with_queue(ctx, name, |queue| {
        queue.was_unlocked = true;
        queue.visit_at(AT_ONCE);
    });
}

pub(super) fn take_was_unlocked(ctx: &Ctx, name: &Str) -> bool {
    with_queue(ctx, name, |queue| std::mem::take(&mut queue.was_unlocked)).unwrap_or(false)
}

pub(super) fn wake_at(db: Db, name: &[u8], due_ms: u64) {
    WAITERS.with(|waiters| waiters.queues.get(db, name).map(|queue| queue.visit_at(due_ms)));
}

pub(super) fn wake(db: Db, name: &[u8]) {
    wake_at(db, name, AT_ONCE);
}

pub(super) fn wake_all(db: Option<Db>) {
    WAITERS.with(|waiters| waiters.queues.values_in(db).for_each(|queue| queue.visit_at(AT_ONCE)));
}
