//! Who waits for which locks.
//!
//! Connections that ask for the same locks, in the same mode and with the same token, share one place.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use smallvec::SmallVec;

use super::queue::{LockQueue, Token};
use super::reservation::monotonic_ms;
use crate::engine::host::{ClientId, Db};
use crate::engine::key_map::{KeyId, KeyMap};
use crate::engine::scheduler::{Lane, Scheduler, Ticket};
use crate::model::lock::{Claim, Mode};

const QUEUE_EXISTS: &str = "a queue exists while it has a place";
const PLACE_EXISTS: &str = "a place exists while it is in a queue";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    token: Token,
    mode: Mode,
    pub db: Db,
    /// Sorted.
    pub names: SmallVec<[Rc<[u8]>; 1]>,
}

/// Why a waiter is answered without its locks.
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
    /// The reason to report when the dismissal timer fires.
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
    arrival_ms: u64,
    /// The queues of the locks that it needs, which are those that its token does not hold.
    queues: SmallVec<[u64; 2]>,
    /// The one of those queues that will try it next.
    parked_at: Option<u64>,
}

#[derive(Default)]
pub struct Waiters {
    /// A waiter that has been dismissed has no place, and stays here until the timer answers it.
    by_client: BTreeMap<ClientId, Waiter>,
    places: BTreeMap<u64, Place>,
    place_of_request: BTreeMap<Rc<Request>, u64>,
    queues: BTreeMap<u64, LockQueue>,
    queue_ids: KeyMap<u64>,
    /// Numbers both places and queues.
    last_id: u64,
}

impl Waiters {
    pub fn len(&self) -> usize {
        self.by_client.len()
    }

    #[inline]
    pub fn has_queues(&self) -> bool {
        !self.queues.is_empty()
    }

    pub fn queue_of(&self, db: Db, name: impl AsRef<[u8]>) -> Option<&LockQueue> {
        Some(self.queues.get(self.queue_ids.get(db, name.as_ref())?).expect(QUEUE_EXISTS))
    }

    #[inline]
    pub fn queue_of_mut(&mut self, db: Db, name: &[u8]) -> Option<&mut LockQueue> {
        Some(self.queues.get_mut(self.queue_ids.get(db, name)?).expect(QUEUE_EXISTS))
    }

    /// `None` once the queue's last place has left.
    pub fn queue(&mut self, id: u64) -> Option<&mut LockQueue> {
        self.queues.get_mut(&id)
    }

    pub fn request_at(&self, place: u64) -> &Rc<Request> {
        &self.places.get(&place).expect(PLACE_EXISTS).request
    }

    /// One of the waiters at a place.
    pub fn waiter_at(&self, place: u64) -> Waiter {
        let client = self.places.get(&place).expect(PLACE_EXISTS).clients.first();
        client.and_then(|client| self.by_client.get(client)).expect("a place has a waiter").clone()
    }

    /// Gives the client a place, which the caller must then enqueue and park. A timeout of 0 never ends.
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
            request,
            clients: BTreeSet::new(),
            queues: SmallVec::new(),
            arrival_ms: monotonic_ms(scheduler),
            parked_at: None,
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

    /// Puts the place in a lock's queue, unless it is there. Gives the queue's id.
    pub fn enqueue(&mut self, scheduler: &mut Scheduler, number: u64, name: &[u8]) -> u64 {
        let place = self.places.get_mut(&number).expect(PLACE_EXISTS);
        let Request { db, token, names, .. } = &*place.request;
        let id = self.queue_ids.get(*db, name).copied().unwrap_or(self.last_id + 1);
        if !place.queues.contains(&id) {
            let queue = self.queues.entry(id).or_insert_with(|| {
                let key = KeyId::new(*db, name);
                self.last_id = *self.queue_ids.get_or_insert(&key, || id);
                LockQueue::new(id, key)
            });
            queue.insert(scheduler, number, token, (names.len() > 1).then_some(place.arrival_ms));
            queue.connections += place.clients.len();
            place.queues.push(id);
        }
        id
    }

    pub fn parked_at(&self, place: u64) -> Option<u64> {
        self.places.get(&place).expect(PLACE_EXISTS).parked_at
    }

    /// Moves the place to one of its queues, whose lock is looked at after `poll_ms` at the latest.
    pub fn park(&mut self, scheduler: &mut Scheduler, number: u64, queue_id: u64, poll_ms: u64) {
        let place = self.places.get_mut(&number).expect(PLACE_EXISTS);
        if let Some(former) = place.parked_at.replace(queue_id).filter(|&former| former != queue_id) {
            self.queues.get_mut(&former).expect(QUEUE_EXISTS).unpark(scheduler, number);
        }
        let queue = self.queues.get_mut(&queue_id).expect(QUEUE_EXISTS);
        queue.park(scheduler, number, place.request.mode, poll_ms);
    }

    /// Removes a waiter that did not get its locks. The caller must answer it, unless it has disconnected.
    pub fn remove(&mut self, scheduler: &mut Scheduler, client: ClientId) -> Option<Waiter> {
        self.end_wait(scheduler, client, false)
    }

    pub fn end_wait(
        &mut self,
        scheduler: &mut Scheduler,
        client: ClientId,
        is_granted: bool,
    ) -> Option<Waiter> {
        let waiter = self.by_client.remove(&client)?;
        scheduler.cancel(waiter.dismissal, client);
        if let Some(place) = self.places.get_mut(&waiter.place) {
            place.clients.remove(&client);
            each_queue(&mut self.queues, place, |queue| queue.connections -= 1);
            if place.clients.is_empty() {
                self.remove_place(scheduler, waiter.place, is_granted);
            }
        }
        Some(waiter)
    }

    fn remove_place(&mut self, scheduler: &mut Scheduler, number: u64, is_granted: bool) -> Place {
        let place = self.places.remove(&number).expect(PLACE_EXISTS);
        self.place_of_request.remove(&place.request);
        each_queue(&mut self.queues, &place, |queue| {
            queue.connections -= place.clients.len();
            queue.remove(scheduler, number, &place.request.token, is_granted);
        });
        place.queues.iter().for_each(|&id| self.drop_queue_if_unused(id));
        place
    }

    fn drop_queue_if_unused(&mut self, id: u64) {
        let queue = self.queues.get(&id).expect(QUEUE_EXISTS);
        if queue.is_unused() {
            self.queue_ids.remove(queue.key.db, &queue.key.name);
            self.queues.remove(&id);
        }
    }

    /// The waiters at these places leave their queues now, and are answered from the timer.
    fn dismiss(&mut self, scheduler: &mut Scheduler, places: &[u64], cause: Dismissal) {
        for &number in places {
            for client in self.remove_place(scheduler, number, false).clients {
                let waiter = self.by_client.get_mut(&client).expect("a place's clients are waiters");
                waiter.cause = cause;
                scheduler.replace(&mut waiter.dismissal, Lane::Dismiss, client, 0);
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

    /// A phase of the reservation of this queue's lock has ended.
    pub fn end_phase(&mut self, scheduler: &mut Scheduler, id: u64) {
        if let Some(queue) = self.queues.get_mut(&id) {
            queue.end_phase(scheduler, self.last_id);
            self.drop_queue_if_unused(id);
        }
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
            self.queues.get_mut(id).expect(QUEUE_EXISTS).wake(scheduler);
        }
    }

    #[cfg(simulation)]
    pub fn table_sizes(&self) -> Vec<(&'static str, usize)> {
        let Self { by_client, places, place_of_request, queues, queue_ids, last_id: _ } = self;
        vec![
            ("waiters", by_client.len()),
            ("places", places.len()),
            ("place_of_request", place_of_request.len()),
            ("queues", queues.len()),
            ("queue_ids", queue_ids.len()),
        ]
    }
}

fn each_queue(queues: &mut BTreeMap<u64, LockQueue>, place: &Place, mut work: impl FnMut(&mut LockQueue)) {
    place.queues.iter().for_each(|id| work(queues.get_mut(id).expect(QUEUE_EXISTS)));
}
