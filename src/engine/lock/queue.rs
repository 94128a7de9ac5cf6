//! The queue of one lock: which places need it, which of them are parked here, and which to try next.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::rc::Rc;

use super::reservation::Reservation;
use crate::engine::key_map::KeyId;
use crate::engine::scheduler::{Lane, Scheduler, Ticket};
use crate::model::lock::{LockState, Mode};

pub type Token = Rc<[u8]>;

/// The place of a request that is in no queue.
pub const NEWCOMER: u64 = u64::MAX;

/// After this many `MLOCK`s have turned out to lack another lock, requests that may pass the rest go first.
/// That bounds the cost of a hand-over.
const MAX_MISSES: usize = 4;

/// What a hand-over does next.
pub enum Step {
    Try(u64),
    /// Look for waiters that may pass the `MLOCK` at this place, because they hold one of its locks.
    FindHolders(u64),
    Done,
}

/// How far a hand-over has come since the queue was last woken.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Stage {
    #[default]
    InTurn,
    Holders,
    Done,
}

/// A *single* waits for this lock alone, and an *mlock* for several.
pub struct LockQueue {
    id: u64,
    pub key: KeyId,
    pub connections: usize,

    /// Every place that needs this lock.
    by_token: BTreeSet<(Token, u64)>,
    /// They are always parked here, and nobody passes them.
    singles: BTreeSet<u64>,
    /// Each with when it arrived, wherever it is parked.
    mlocks: BTreeMap<u64, u64>,
    /// The mlocks that are parked here, by `Mode`.
    parked: [BTreeSet<u64>; 2],
    /// It outlasts mlocks that give up, so that one which is sent again and again cannot keep the lock reserved.
    reservation: Option<Reservation>,

    /// Places to try out of turn, because their tokens hold this lock or one that the oldest mlock needs.
    holders: BTreeSet<u64>,
    /// How many mlocks were tried and parked elsewhere since the lock was last granted.
    misses: usize,
    stage: Stage,
    /// An `UNLOCK` has just run, which shows that the server takes writes.
    pub was_unlocked: bool,
    /// Whether `task` is a hand-over that is due now, and not a poll.
    is_woken: bool,
    task: Option<Ticket>,
}

impl LockQueue {
    pub fn new(id: u64, key: KeyId) -> Self {
        Self {
            id,
            key,
            connections: 0,
            by_token: BTreeSet::new(),
            singles: BTreeSet::new(),
            mlocks: BTreeMap::new(),
            parked: Default::default(),
            reservation: None,
            holders: BTreeSet::new(),
            misses: 0,
            stage: Stage::InTurn,
            was_unlocked: false,
            is_woken: false,
            task: None,
        }
    }

    pub fn is_unused(&self) -> bool {
        self.by_token.is_empty() && self.reservation.is_none()
    }

    // Who is in it.

    /// `mlock_ms` is when the place arrived, if it is an mlock.
    pub fn insert(&mut self, scheduler: &mut Scheduler, place: u64, token: &Token, mlock_ms: Option<u64>) {
        assert!(self.by_token.insert((token.clone(), place)), "a place is in a queue only once");
        if let Some(arrival_ms) = mlock_ms {
            self.mlocks.insert(place, arrival_ms);
            self.reservation.get_or_insert_with(|| Reservation::new(scheduler, self.id, arrival_ms));
        }
    }

    /// The lock is looked at after `poll_ms` at the latest.
    pub fn park(&mut self, scheduler: &mut Scheduler, place: u64, mode: Mode, poll_ms: u64) {
        let is_mlock = self.mlocks.contains_key(&place);
        if is_mlock { &mut self.parked[mode as usize] } else { &mut self.singles }.insert(place);
        if self.task.is_none() {
            scheduler.replace(&mut self.task, Lane::Serve, self.id, poll_ms);
        }
    }

    pub fn unpark(&mut self, scheduler: &mut Scheduler, place: u64) {
        let was_parked = self.singles.remove(&place) || self.parked.iter_mut().any(|set| set.remove(&place));
        if !self.has_places_to_try() {
            scheduler.cancel(self.task.take(), self.id);
            (self.stage, self.is_woken, self.was_unlocked) = (Stage::InTurn, false, false);
        } else if was_parked && self.singles.first().is_none_or(|&single| place < single) {
            self.wake(scheduler);
        }
    }

    pub fn remove(&mut self, scheduler: &mut Scheduler, place: u64, token: &Token, is_granted: bool) {
        assert!(self.by_token.remove(&(token.clone(), place)), "a place is in each of its queues");
        self.holders.remove(&place);
        self.unpark(scheduler, place);
        let was_oldest = self.mlocks.first_key_value().is_some_and(|(&oldest, _)| oldest == place);
        self.mlocks.remove(&place);
        if was_oldest {
            let mut reservation = self.reservation.take().expect("a queue with an mlock has a reservation");
            if is_granted && self.mlocks.is_empty() {
                reservation.cancel(scheduler);
            } else {
                reservation.follow(scheduler, self.oldest_mlock_ms());
                self.reservation = Some(reservation);
            }
            self.wake(scheduler);
        }
    }

    pub fn places_of(&self, token: &[u8]) -> Vec<u64> {
        let token = Token::from(token);
        self.by_token.range((token.clone(), 0)..=(token, u64::MAX)).map(|&(_, place)| place).collect()
    }

    fn is_parked(&self, place: u64) -> bool {
        self.singles.contains(&place) || self.parked.iter().any(|set| set.contains(&place))
    }

    fn has_places_to_try(&self) -> bool {
        [&self.singles, &self.holders].into_iter().chain(&self.parked).any(|set| !set.is_empty())
    }

    // Whose turn it is.

    fn oldest_mlock_ms(&self) -> Option<u64> {
        self.mlocks.values().next().copied()
    }

    pub fn end_phase(&mut self, scheduler: &mut Scheduler, last_place: u64) {
        let oldest_ms = self.oldest_mlock_ms();
        self.reservation.take_if(|reservation| !reservation.advance(scheduler, oldest_ms, last_place));
        self.wake(scheduler);
    }

    /// The oldest mlock, if the lock's reservation for it stops `place`.
    fn reserved_against(&self, place: u64) -> Option<u64> {
        let (&oldest, _) = self.mlocks.first_key_value()?;
        (oldest < place && self.reservation.as_ref()?.stops(place)).then_some(oldest)
    }

    /// The earliest place that `place` may not pass.
    pub fn first_ahead_of(&self, place: u64) -> Option<u64> {
        let single = self.singles.first().copied().filter(|&single| single < place);
        single.into_iter().chain(self.reserved_against(place)).min()
    }

    /// The first parked mlock that the lock could admit. A lock that is not free admits only shared holders.
    fn first_parked(&self, is_free: bool) -> Option<u64> {
        let exclusive = self.parked[Mode::Exclusive as usize].first().filter(|_| is_free);
        exclusive.into_iter().chain(self.parked[Mode::Shared as usize].first()).min().copied()
    }

    /// The mlock that is offered the lock first when it is free, even if the lock is not reserved.
    pub fn first_offered(&self) -> Option<u64> {
        self.first_parked(true).filter(|_| self.misses < MAX_MISSES)
    }

    // The hand-over.

    pub fn wake(&mut self, scheduler: &mut Scheduler) {
        self.stage = Stage::InTurn;
        // A queue that is woken again and again keeps its turn among the other queues.
        if self.has_places_to_try() && !mem::replace(&mut self.is_woken, true) {
            scheduler.replace(&mut self.task, Lane::Serve, self.id, 0);
        }
    }

    pub fn note_release(&mut self, scheduler: &mut Scheduler) {
        self.wake(scheduler);
        self.was_unlocked = self.is_woken;
    }

    pub fn note_grant(&mut self, scheduler: &mut Scheduler, token: &[u8]) {
        self.holders.extend(self.places_of(token));
        self.misses = 0;
        self.wake(scheduler);
    }

    /// Has the token's places that are parked here tried out of turn.
    pub fn note_holder(&mut self, token: &[u8]) {
        for place in self.places_of(token) {
            if self.is_parked(place) {
                self.holders.insert(place);
            }
        }
    }

    pub fn next_step(&mut self, lock: LockState) -> Step {
        if let Some(token) = lock.exclusive_token().filter(|_| self.stage == Stage::InTurn) {
            // A waiter's own token can get the lock unnoticed, by `SET` or `RESTORE`.
            self.note_holder(token);
            self.stage = Stage::Done;
        }
        if let Some(&place) = self.holders.first() {
            return Step::Try(place);
        }
        if !lock.may_admit_another() || !self.has_places_to_try() {
            return Step::Done;
        }
        if self.stage == Stage::InTurn {
            let is_in_turn = |&place: &u64| self.first_ahead_of(place).is_none();
            let single = self.singles.first().copied().filter(is_in_turn);
            let mlock = self.first_parked(matches!(lock, LockState::Free)).filter(is_in_turn);
            if let Some(place) = if self.misses < MAX_MISSES { mlock.or(single) } else { single.or(mlock) } {
                return Step::Try(place);
            }
        }
        let is_new = mem::replace(&mut self.stage, Stage::Done) != Stage::Done;
        self.reserved_against(NEWCOMER).filter(|_| is_new).map_or(Step::Done, Step::FindHolders)
    }

    /// The place of the last `Step::Try` has to go on waiting.
    pub fn note_still_waiting(&mut self, place: u64) {
        if self.holders.remove(&place) {
        } else if self.is_parked(place) {
            self.stage = Stage::Holders;
        } else {
            self.misses += 1;
        }
    }

    /// The hand-over has more to do, after other tasks have had their turn.
    pub fn continue_later(&mut self, scheduler: &mut Scheduler) {
        self.is_woken = self.has_places_to_try();
        self.set_task(scheduler, 0);
    }

    pub fn finish(&mut self, scheduler: &mut Scheduler, poll_ms: u64) {
        (self.stage, self.is_woken) = (Stage::InTurn, false);
        self.set_task(scheduler, poll_ms);
    }

    fn set_task(&mut self, scheduler: &mut Scheduler, delay_ms: u64) {
        scheduler.cancel(self.task, self.id);
        self.task = self.has_places_to_try().then(|| scheduler.after(Lane::Serve, self.id, delay_ms));
    }
}
