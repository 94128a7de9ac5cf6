//! Who waits for which locks. `handover` serves them.
//!
//! Connections that ask for the same thing with one token share a place, which is in the queue of each
//! lock that it needs. A queue exists only while it has a place, and always has a `Lane::Serve` to come.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use smallvec::SmallVec;

use super::queue::{LockQueue, Token};
use crate::engine::host::{ClientId, Db};
use crate::engine::key_map::{KeyId, KeyMap};
use crate::engine::scheduler::{Lane, Scheduler, Ticket};
use crate::model::lock::{Claim, Mode};

/// The place of a request that is in no queue.
pub const NEWCOMER: u64 = u64::MAX;

/// A waiter for several locks stops later requests for this long, and then lets them pass for as long.
/// Both times then double. So it cannot deadlock with a client that holds one of its keys and asks for
/// another, and in the end it stops others for long enough not to starve.
const FIRST_PHASE_MS: u64 = 1000;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    token: Token,
    mode: Mode,
    pub db: Db,
    /// Sorted.
    pub names: SmallVec<[Rc<[u8]>; 1]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dismissal {
    TimedOut,
    Withdrawn,
    Demoted,
}

#[derive(Clone)]
pub struct Waiter {
    pub client: ClientId,
    pub request: Rc<Request>,
    /// Whether it sent `MLOCK`, for which it needs other rights than for `LOCK`.
    pub is_mlock: bool,
    entry: Option<Rc<[u8]>>,
    ttl_ms: u64,
    watchdog_ms: Option<u64>,
    max_holders: Option<usize>,
    place: u64,
    /// Why it will have been sent away, if `dismissal` runs.
    pub cause: Dismissal,
    dismissal: Option<Ticket>,
}

impl Waiter {
    pub fn claim(&self) -> Claim<'_> {
        let Self { ttl_ms, watchdog_ms, max_holders, .. } = *self;
        Claim { token: &self.request.token, entry: self.entry.as_deref(), ttl_ms, watchdog_ms, max_holders }
    }
}

struct Place {
    request: Rc<Request>,
    clients: BTreeSet<ClientId>,
    queues: SmallVec<[u64; 2]>,
    is_stopping: bool,
    phase_ms: u64,
    phase_end: Option<Ticket>,
}

#[derive(Default)]
pub struct Waiters {
    /// Those that have lost their place stay here until they are dismissed.
    by_client: BTreeMap<ClientId, Waiter>,
    places: BTreeMap<u64, Place>,
    place_of_request: BTreeMap<Rc<Request>, u64>,
    queues: BTreeMap<u64, LockQueue>,
    queue_ids: KeyMap<u64>,
    last_id: u64,
}

impl Waiters {
    pub fn len(&self) -> usize {
        self.by_client.len()
    }

    /// Costs next to nothing while nobody waits for anything.
    #[inline]
    pub fn queue_of(&self, db: Db, name: impl AsRef<[u8]>) -> Option<&LockQueue> {
        if self.queues.is_empty() {
            return None;
        }
        self.queues.get(self.queue_ids.get(db, name.as_ref())?)
    }

    #[inline]
    pub fn queue_of_mut(&mut self, db: Db, name: &[u8]) -> Option<&mut LockQueue> {
        self.queues.get_mut(self.queue_ids.get(db, name)?)
    }

    pub fn queue(&mut self, id: u64) -> Option<&mut LockQueue> {
        self.queues.get_mut(&id)
    }

    /// One of the waiters at a place.
    pub fn at(&self, place: u64) -> Option<Waiter> {
        self.by_client.get(self.places.get(&place)?.clients.first()?).cloned()
    }

    /// Gives the client a place, which the caller must then put in a queue. A timeout of 0 is for ever.
    pub fn join(
        &mut self,
        scheduler: &mut Scheduler,
        (client, is_mlock): (ClientId, bool),
        (db, names): (Db, &[impl AsRef<[u8]>]),
        claim: &Claim,
        timeout_ms: u64,
    ) -> u64 {
        let mut names: SmallVec<_> = names.iter().map(|name| Rc::from(name.as_ref())).collect();
        names.sort_unstable();
        let request = Rc::new(Request { token: claim.token.into(), mode: claim.mode(), db, names });
        self.last_id += 1;
        let number = *self.place_of_request.entry(request.clone()).or_insert(self.last_id);
        let place = self.places.entry(number).or_insert_with(|| Place {
            phase_end: (request.names.len() > 1)
                .then(|| scheduler.after(Lane::Yield, number, FIRST_PHASE_MS)),
            request,
            clients: BTreeSet::new(),
            queues: SmallVec::new(),
            is_stopping: true,
            phase_ms: FIRST_PHASE_MS,
        });
        place.clients.insert(client);
        each_queue(&mut self.queues, place, |queue| queue.connections += 1);
        let Claim { ttl_ms, watchdog_ms, max_holders, .. } = *claim;
        let waiter = Waiter {
            client,
            request: place.request.clone(),
            is_mlock,
            entry: claim.entry.map(Rc::from),
            ttl_ms,
            watchdog_ms,
            max_holders,
            place: number,
            cause: Dismissal::TimedOut,
            dismissal: (timeout_ms != 0).then(|| scheduler.after(Lane::Dismiss, client, timeout_ms)),
        };
        self.by_client.insert(client, waiter);
        number
    }

    /// Puts the place in a lock's queue, unless it is there. A new queue is first served after `poll_ms`.
    pub fn enqueue(&mut self, scheduler: &mut Scheduler, number: u64, name: &[u8], poll_ms: u64) {
        let Some(place) = self.places.get_mut(&number) else { return };
        let id = self.queue_ids.get(place.request.db, name).copied().unwrap_or(self.last_id + 1);
        let queue = self.queues.entry(id).or_insert_with(|| {
            let key = KeyId::new(place.request.db, name);
            self.last_id = *self.queue_ids.get_or_insert(&key, || id);
            LockQueue::new(id, key)
        });
        if queue.insert(number, &place.request.token) {
            place.queues.push(id);
            queue.connections += place.clients.len();
            queue.set_stopping(scheduler, number, place.is_stopping);
            queue.poll_after(scheduler, poll_ms);
        }
    }

    /// The caller must answer the waiter, unless it has gone.
    pub fn remove(&mut self, scheduler: &mut Scheduler, client: ClientId) -> Option<Waiter> {
        let waiter = self.by_client.remove(&client)?;
        scheduler.cancel(waiter.dismissal, client);
        if let Some(place) = self.places.get_mut(&waiter.place) {
            place.clients.remove(&client);
            each_queue(&mut self.queues, place, |queue| queue.connections -= 1);
            if place.clients.is_empty() {
                self.remove_place(scheduler, waiter.place);
            }
        }
        Some(waiter)
    }

    fn remove_place(&mut self, scheduler: &mut Scheduler, number: u64) -> Option<Place> {
        let place = self.places.remove(&number)?;
        self.place_of_request.remove(&place.request);
        scheduler.cancel(place.phase_end, number);
        each_queue(&mut self.queues, &place, |queue| {
            queue.connections -= place.clients.len();
            queue.remove(scheduler, number, &place.request.token);
            if queue.is_empty() {
                self.queue_ids.remove(queue.key.db, &queue.key.name);
            }
        });
        for id in &place.queues {
            if self.queues.get(id).is_some_and(LockQueue::is_empty) {
                self.queues.remove(id);
            }
        }
        Some(place)
    }

    /// These lose their places now, and are answered from the timer.
    fn dismiss(&mut self, scheduler: &mut Scheduler, places: &[u64], cause: Dismissal) {
        for &number in places {
            for client in self.remove_place(scheduler, number).into_iter().flat_map(|place| place.clients) {
                if let Some(waiter) = self.by_client.get_mut(&client) {
                    waiter.cause = cause;
                    scheduler.replace(&mut waiter.dismissal, Lane::Dismiss, client, 0);
                }
            }
        }
    }

    /// False if the token did not wait for this lock.
    pub fn withdraw(&mut self, scheduler: &mut Scheduler, db: Db, name: &[u8], token: &[u8]) -> bool {
        let places = self.queue_of(db, name).map(|queue| queue.places_of(token)).unwrap_or_default();
        self.dismiss(scheduler, &places, Dismissal::Withdrawn);
        !places.is_empty()
    }

    pub fn dismiss_all(&mut self, scheduler: &mut Scheduler, cause: Dismissal) {
        let places: Vec<_> = self.places.keys().copied().collect();
        self.dismiss(scheduler, &places, cause);
    }

    pub fn end_phase(&mut self, scheduler: &mut Scheduler, number: u64) {
        let Some(place) = self.places.get_mut(&number) else { return };
        place.is_stopping = !place.is_stopping;
        place.phase_ms *= if place.is_stopping { 2 } else { 1 };
        place.phase_end = Some(scheduler.after(Lane::Yield, number, place.phase_ms));
        each_queue(&mut self.queues, place, |queue| queue.set_stopping(scheduler, number, place.is_stopping));
    }

    #[inline]
    pub fn wake(&mut self, scheduler: &mut Scheduler, db: Db, name: &[u8]) {
        if let Some(queue) = self.queue_of_mut(db, name) {
            queue.wake(scheduler);
        }
    }

    /// Wakes the queues in one database, or in all.
    pub fn wake_all(&mut self, scheduler: &mut Scheduler, db: Option<Db>) {
        for id in self.queue_ids.values_in(db) {
            self.queues.get_mut(id).into_iter().for_each(|queue| queue.wake(scheduler));
        }
    }
}

fn each_queue(queues: &mut BTreeMap<u64, LockQueue>, place: &Place, mut work: impl FnMut(&mut LockQueue)) {
    for id in &place.queues {
        queues.get_mut(id).into_iter().for_each(&mut work);
    }
}
