//! The people in a shop. Each is a thread that works until closing time and hands in its records.

mod buyer;
mod locker;
mod ordering;
mod raffler;
mod supplier;
mod watchers;

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;

use crate::history::History;
use crate::session::{Habits, Session};
use crate::shop::Shop;

pub use buyer::buy_what_is_left;

pub type Role = fn(&mut Actor);

const PLAIN: Habits = Habits { stays_behind: false, syncs: false };
const SYNCS: Habits = Habits { syncs: true, ..PLAIN };
const STAYS: Habits = Habits { stays_behind: true, ..PLAIN };
const STAYS_AND_SYNCS: Habits = Habits { stays_behind: true, syncs: true };

pub const ROLES_IN_A_SHOP: [(Role, Habits); 13] = [
    (buyer::work, PLAIN),
    (buyer::work, STAYS),
    (buyer::work, STAYS_AND_SYNCS),
    (raffler::work, PLAIN),
    (supplier::work, SYNCS),
    (locker::use_locks, PLAIN),
    (locker::use_locks, SYNCS),
    (locker::use_locks, STAYS),
    (locker::use_semaphore, PLAIN),
    (locker::use_semaphore, PLAIN),
    (locker::use_semaphore, STAYS_AND_SYNCS),
    (watchers::read_events, STAYS),
    (watchers::keep_buying, PLAIN),
];

pub struct Actor<'a> {
    shop: Shop,
    number: usize,
    pub session: Session<'a>,
    rng: Rng,
    names_used: usize,
    pub history: History,
}

impl<'a> Actor<'a> {
    pub fn new(shop: Shop, number: usize, session: Session<'a>, rng: Rng) -> Self {
        Self { shop, number, session, rng, names_used: 0, history: History::default() }
    }

    fn is_closing_time(&self) -> bool {
        self.session.traffic.closing.load(Relaxed)
    }

    /// Keeps the load light: the run is about interleavings, not throughput.
    fn think(&mut self) {
        self.session.traffic.pause(self.rng.u64(5..45));
    }

    fn unique(&mut self, prefix: &str) -> String {
        self.names_used += 1;
        format!("{prefix}-{}-{}", self.number, self.names_used)
    }

    /// Repeats among the choices are weights.
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, times: u8) -> bool {
        self.rng.u8(..times) == 0
    }
}

/// A command's name and keys: its plain form for one key, and its `M` form for several.
fn command_on(keys: &[String], name: &str) -> String {
    match keys {
        [key] => format!("SECKILL.{name} {key}"),
        _ => format!("SECKILL.M{name} {} {}", keys.len(), keys.join(" ")),
    }
}
