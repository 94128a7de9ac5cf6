//! When a lock is reserved for the `MLOCK`s that wait for it, and when it is open to later requests.
//!
//! The phases follow the age of the lock's oldest `MLOCK`: reserved for a second, open for a second, and then
//! twice as long each time. So its locks are reserved together, and in the end for long enough that all their
//! holders leave. The phase belongs to the lock: a change of waiters can shorten it, and never lengthens it.

use crate::engine::scheduler::{Lane, Scheduler, Ticket};

const FIRST_PHASE_MS: u64 = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Phase {
    /// Places up to this one were waiting when the phase began, and it does not stop them. Otherwise an
    /// `MLOCK` that can never be served would starve the `MLOCK`s behind it.
    Reserved {
        last_exempt: u64,
    },
    Open,
}

/// Its times are by the monotonic clock.
pub struct Reservation {
    queue_id: u64,
    phase: Phase,
    ends_ms: u64,
    task: Option<Ticket>,
}

/// For a waiter of this age: how long until a reserved phase next ends, and until an open phase does.
fn next_ends_ms(age_ms: u64) -> (u64, u64) {
    let (mut open_end_ms, mut length_ms) = (2 * FIRST_PHASE_MS, FIRST_PHASE_MS);
    while open_end_ms <= age_ms {
        length_ms *= 2;
        open_end_ms += 2 * length_ms;
    }
    let reserved_end_ms =
        if age_ms < open_end_ms - length_ms { open_end_ms - length_ms } else { open_end_ms + 2 * length_ms };
    (reserved_end_ms - age_ms, open_end_ms - age_ms)
}

pub fn monotonic_ms(scheduler: &Scheduler) -> u64 {
    scheduler.clock.monotonic_us() / 1000
}

impl Reservation {
    /// For a lock's first `MLOCK`, which arrived at `oldest_ms`.
    pub fn new(scheduler: &mut Scheduler, queue_id: u64, oldest_ms: u64) -> Self {
        let phase = Phase::Reserved { last_exempt: 0 };
        let mut reservation = Self { queue_id, phase, ends_ms: u64::MAX, task: None };
        reservation.follow(scheduler, Some(oldest_ms));
        reservation
    }

    pub fn stops(&self, place: u64) -> bool {
        matches!(self.phase, Phase::Reserved { last_exempt } if place > last_exempt)
    }

    /// Ends the phase no later than the oldest `MLOCK`, if there is one, would end it.
    pub fn follow(&mut self, scheduler: &mut Scheduler, oldest_ms: Option<u64>) {
        let now_ms = monotonic_ms(scheduler);
        let (reserved_ms, open_ms) = next_ends_ms(now_ms - oldest_ms.unwrap_or(now_ms));
        let left_ms = match (self.phase, oldest_ms) {
            (_, None) => FIRST_PHASE_MS,
            (Phase::Open, _) => open_ms.max(FIRST_PHASE_MS),
            (Phase::Reserved { .. }, _) => reserved_ms,
        };
        if now_ms + left_ms < self.ends_ms {
            self.ends_ms = now_ms + left_ms;
            scheduler.replace(&mut self.task, Lane::Yield, self.queue_id, left_ms);
        }
    }

    /// Begins the next phase. False if there is none, because an open phase has ended with no `MLOCK` waiting.
    pub fn advance(&mut self, scheduler: &mut Scheduler, oldest_ms: Option<u64>, last_place: u64) -> bool {
        self.phase = match (self.phase, oldest_ms.map(|ms| next_ends_ms(monotonic_ms(scheduler) - ms))) {
            (Phase::Open, None) => return false,
            (Phase::Open, Some((reserved_ms, open_ms))) if reserved_ms < open_ms => {
                Phase::Reserved { last_exempt: last_place }
            }
            _ => Phase::Open,
        };
        self.ends_ms = u64::MAX;
        self.follow(scheduler, oldest_ms);
        true
    }

    pub fn cancel(self, scheduler: &mut Scheduler) {
        scheduler.cancel(self.task, self.queue_id);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn phases_come_in_pairs_that_double() {
        let ages_ms = [0, 999, 1000, 2000, 4000, 6000, 10_000, 13_999];
        let ends_ms =
            ages_ms.map(|age_ms| (next_ends_ms(age_ms).0 + age_ms, next_ends_ms(age_ms).1 + age_ms));
        let seconds = [(1, 2), (1, 2), (4, 2), (4, 6), (10, 6), (10, 14), (22, 14), (22, 14)];
        assert_eq!(ends_ms, seconds.map(|(reserved, open)| (reserved * 1000, open * 1000)));
    }
}
