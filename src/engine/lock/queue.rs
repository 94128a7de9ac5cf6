//! The queue of one lock, and a pass along it in search of waiters whose turn it is.
//!
//! Places are numbered in one sequence for all locks. So two waiters are in the same order in every
//! queue that they share, and cannot each keep the other waiting.

use std::collections::BTreeSet;
use std::mem;
use std::rc::Rc;

use crate::engine::key_map::KeyId;
use crate::engine::scheduler::{Lane, Scheduler, Ticket};

pub type Token = Rc<[u8]>;

pub struct LockQueue {
    id: u64,
    pub key: KeyId,
    pub connections: usize,
    /// An `UNLOCK` has just run, so the server takes writes.
    pub was_unlocked: bool,
    places: BTreeSet<u64>,
    /// The places that nobody may pass: all but those of waiters for several locks that are yielding.
    stoppers: BTreeSet<u64>,
    by_token: BTreeSet<(Token, u64)>,
    /// Places whose tokens hold the lock, and so are tried out of turn.
    holders: BTreeSet<u64>,
    /// The last place that the current pass has tried.
    tried: Option<u64>,
    /// Something has changed since the pass began.
    is_woken: bool,
    serve: Option<Ticket>,
}

impl LockQueue {
    pub fn new(id: u64, key: KeyId) -> Self {
        Self {
            id,
            key,
            connections: 0,
            was_unlocked: false,
            places: BTreeSet::new(),
            stoppers: BTreeSet::new(),
            by_token: BTreeSet::new(),
            holders: BTreeSet::new(),
            tried: None,
            is_woken: false,
            serve: None,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.places.is_empty()
    }

    /// False if the place was there already.
    pub fn insert(&mut self, place: u64, token: &Token) -> bool {
        self.places.insert(place) && self.by_token.insert((token.clone(), place))
    }

    pub fn remove(&mut self, scheduler: &mut Scheduler, place: u64, token: &Token) {
        self.places.remove(&place);
        self.holders.remove(&place);
        self.by_token.remove(&(token.clone(), place));
        self.set_stopping(scheduler, place, false);
        if self.is_empty() {
            scheduler.cancel(self.serve.take(), self.id);
        }
    }

    pub fn set_stopping(&mut self, scheduler: &mut Scheduler, place: u64, is_stopping: bool) {
        if is_stopping {
            self.stoppers.insert(place);
        } else if self.stoppers.remove(&place) && self.is_turn_of(place) {
            self.wake(scheduler);
        }
    }

    /// Whether nobody before `place` stops it.
    pub fn is_turn_of(&self, place: u64) -> bool {
        self.stoppers.first().is_none_or(|&first| place <= first)
    }

    pub fn places_of(&self, token: &[u8]) -> Vec<u64> {
        let token = Token::from(token);
        self.by_token.range((token.clone(), 0)..=(token, u64::MAX)).map(|&(_, place)| place).collect()
    }

    pub fn note_holder(&mut self, token: &[u8]) {
        self.holders.extend(self.places_of(token));
    }

    pub fn wake(&mut self, scheduler: &mut Scheduler) {
        // A queue that is woken again and again keeps its turn among the others.
        if !mem::replace(&mut self.is_woken, true) {
            self.serve_after(scheduler, 0);
        }
    }

    pub fn serve_after(&mut self, scheduler: &mut Scheduler, delay_ms: u64) {
        scheduler.replace(&mut self.serve, Lane::Serve, self.id, delay_ms);
    }

    /// Unless it is to be served already.
    pub fn poll_after(&mut self, scheduler: &mut Scheduler, delay_ms: u64) {
        if self.serve.is_none() {
            self.serve_after(scheduler, delay_ms);
        }
    }

    /// The next place to try, or `None` when all have been tried since the last change. The lock's
    /// `exclusive_token` may be waiting too, if the lock came by `SET` or `RESTORE`.
    pub fn next_to_try(&mut self, exclusive_token: Option<&[u8]>, may_admit_another: bool) -> Option<u64> {
        loop {
            if self.tried.is_none() {
                (self.tried, self.is_woken) = (Some(0), false);
                exclusive_token.inspect(|token| self.note_holder(token));
            }
            let in_turn = self.places.range(self.tried? + 1..).next();
            let in_turn = in_turn.filter(|&&place| may_admit_another && self.is_turn_of(place));
            if let Some(&place) = self.holders.first().or(in_turn) {
                return Some(place);
            }
            self.tried = None;
            if !self.is_woken {
                return None;
            }
        }
    }

    /// The place that was to be tried next has to go on waiting.
    pub fn pass_over(&mut self, place: u64) {
        if !self.holders.remove(&place) {
            self.tried = Some(place);
        }
    }
}
