//! Every deadline of the module, behind one timer.
//!
//! A task is small and bounded; a long job schedules its next step. Tasks run in slices, between which
//! the server serves its clients. Each kind of task has a lane of its own, and a slice's time is shared
//! equally among the lanes that have something due, so no amount of one kind of work delays another.

use std::collections::BTreeSet;
use std::mem;

use super::host::Clock;
use crate::codec::limits::NEVER;

/// A slice lasts as long as the server has just spent on its clients, within these two bounds.
const SHORTEST_SLICE_US: u64 = 1000;
const USUAL_SLICE_US: u64 = 2000;
/// When clients keep the server busy for much longer, a slice lasts a quarter of their time, up to this.
const LONGEST_SLICE_US: u64 = 5000;

/// The server sends a task's replies after the slice. Each counts as this much of the slice's time.
const REPLY_COST_US: u64 = 10;
/// How often to look whether a pause has ended, or a replica has been promoted.
const WRITABLE_POLL_US: u64 = 10_000;

/// The kinds of task. Each comment says what the task's id stands for. Of two lanes that have had equal
/// time, the earlier in this list goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    /// A watch, whose lease is to be renewed.
    Renew,
    /// A client that has gone, whose watched locks get their last lease.
    LastLease,
    /// A lock's queue, for a hand-over or a poll.
    Serve,
    /// A waiter, who is to be answered without the lock.
    Dismiss,
    /// A lock's queue, whose reservation for an `MLOCK` starts or stops letting others pass.
    Yield,
    /// A tracked value in which something falls due.
    Deadline,
    /// A tracked value with work left over.
    Resume,
    /// A tracked value that could not be reached.
    Retry,
    /// A stream that sales wait for.
    PollStream,
    /// The search for renamed values. It has no id.
    Search,
    /// Freeing what was kept about values and watches that are gone. It has no id.
    CleanUp,
    /// Recording the leases of locks that came whole. It has no id.
    Arrivals,
}

impl Lane {
    const ALL: [Self; 12] = [
        Self::Renew,
        Self::LastLease,
        Self::Serve,
        Self::Dismiss,
        Self::Yield,
        Self::Deadline,
        Self::Resume,
        Self::Retry,
        Self::PollStream,
        Self::Search,
        Self::CleanUp,
        Self::Arrivals,
    ];

    /// These are due at stored times, such as a key's expiry. The others wait for a length of time, which a
    /// step of the wall clock must not change.
    fn follows_wall_clock(self) -> bool {
        matches!(self, Self::Renew | Self::Deadline)
    }

    /// Tasks that may write must not run on a replica, while loading or in a write pause.
    fn may_write(self) -> bool {
        !matches!(self, Self::Dismiss | Self::Yield | Self::CleanUp | Self::Arrivals)
    }
}

/// Finds a scheduled task again, together with the task's id.
#[derive(Clone, Copy)]
pub struct Ticket {
    lane: Lane,
    due_us: u64,
}

/// Each task is its due time and its id.
type Tasks = BTreeSet<(u64, u64)>;

#[derive(Clone, Copy)]
struct Now {
    wall_us: u64,
    monotonic_us: u64,
}

pub struct Slice {
    is_writable: bool,
    length_us: u64,
    used_us: [u64; Lane::ALL.len()],
    /// The task that is running, and when it began.
    running: Option<(Lane, u64)>,
}

pub struct Scheduler {
    pub clock: Box<dyn Clock>,
    lanes: [Tasks; Lane::ALL.len()],
    /// When the timer fires, by the monotonic clock.
    armed_us: u64,
    /// A task has been added that may be due before the timer fires.
    may_need_arming: bool,
    /// Until this time, tasks that may write do not make the timer fire.
    unwritable_until_us: u64,
    /// When the last slice ended, if it left work that was due.
    interrupted_us: Option<u64>,
    /// Whether the last slice left work that was due in tracked values.
    pub is_due_work_behind: bool,
    unsent_replies: u64,
}

impl Scheduler {
    pub fn new(clock: Box<dyn Clock>) -> Self {
        Self {
            clock,
            lanes: Default::default(),
            armed_us: NEVER,
            may_need_arming: false,
            unwritable_until_us: 0,
            interrupted_us: None,
            is_due_work_behind: false,
            unsent_replies: 0,
        }
    }

    /// Schedules a task for a time on the wall clock.
    pub fn at(&mut self, lane: Lane, id: u64, due_ms: u64) -> Ticket {
        assert!(lane.follows_wall_clock());
        self.insert(Ticket { lane, due_us: due_ms.saturating_mul(1000).min(i64::MAX as u64) }, id)
    }

    pub fn after(&mut self, lane: Lane, id: u64, delay_ms: u64) -> Ticket {
        let now_us = if lane.follows_wall_clock() { self.clock.now_us() } else { self.clock.monotonic_us() };
        self.insert(Ticket { lane, due_us: now_us + delay_ms * 1000 }, id)
    }

    fn insert(&mut self, ticket: Ticket, id: u64) -> Ticket {
        let tasks = &mut self.lanes[ticket.lane as usize];
        self.may_need_arming |= tasks.first().is_none_or(|&(first_us, _)| ticket.due_us < first_us);
        tasks.insert((ticket.due_us, id));
        ticket
    }

    /// Schedules the one task of a lane without ids, unless it is scheduled.
    pub fn ensure(&mut self, lane: Lane) {
        if self.lanes[lane as usize].is_empty() {
            self.after(lane, 0, 0);
        }
    }

    /// Harmless if the task has run.
    pub fn cancel(&mut self, ticket: Option<Ticket>, id: u64) {
        if let Some(Ticket { lane, due_us }) = ticket {
            self.lanes[lane as usize].remove(&(due_us, id));
        }
    }

    /// Schedules a task in place of the one that `ticket` stands for.
    pub fn replace(&mut self, ticket: &mut Option<Ticket>, lane: Lane, id: u64, delay_ms: u64) {
        self.cancel(*ticket, id);
        *ticket = Some(self.after(lane, id, delay_ms));
    }

    /// The delay of a poll: `usual_ms`, or longer if the lane would otherwise run over `per_ms` polls a millisecond.
    pub fn poll_delay_ms(&self, lane: Lane, usual_ms: u64, per_ms: usize) -> u64 {
        usual_ms.max((self.lanes[lane as usize].len() / per_ms) as u64)
    }

    pub fn len(&self) -> usize {
        self.lanes.iter().map(Tasks::len).sum()
    }

    pub fn is_idle(&self, lane: Lane) -> bool {
        self.lanes[lane as usize].is_empty()
    }

    /// How late the most overdue task is.
    pub fn lag_ms(&self, counts_writers: bool) -> u64 {
        let waits = self.waits(self.now()).filter(|(lane, _)| counts_writers || !lane.may_write());
        waits.map(|(_, wait_us)| wait_us.min(0).unsigned_abs() / 1000).max().unwrap_or(0)
    }

    fn now(&self) -> Now {
        Now { monotonic_us: self.clock.monotonic_us(), wall_us: self.clock.now_us() }
    }

    /// How long until the first task of each lane is due; negative if it is overdue.
    fn waits(&self, now: Now) -> impl Iterator<Item = (Lane, i64)> {
        Lane::ALL.into_iter().zip(&self.lanes).filter_map(move |(lane, tasks)| {
            let now_us = if lane.follows_wall_clock() { now.wall_us } else { now.monotonic_us };
            Some((lane, tasks.first()?.0 as i64 - now_us as i64))
        })
    }

    /// The timer's new delay, if a task has come that is due before it fires.
    #[inline(always)]
    pub fn earlier_delay_ms(&mut self) -> Option<u64> {
        if self.may_need_arming { self.arm_if_earlier() } else { None }
    }

    #[inline(never)]
    fn arm_if_earlier(&mut self) -> Option<u64> {
        self.may_need_arming = false;
        let now = self.now();
        let wait_us = self.next_wait_us(now)?;
        (now.monotonic_us + wait_us < self.armed_us).then(|| self.arm(now, wait_us))
    }

    /// The timer's delay worked out afresh, which corrects for cancelled tasks and for steps of the clock.
    /// It is at most `longest_ms`.
    pub fn delay_ms(&mut self, longest_ms: Option<u64>) -> Option<u64> {
        let now = self.now();
        // Clients get their turn before the work that a slice has left.
        let shortest_us = if self.interrupted_us.is_some() { SHORTEST_SLICE_US } else { 0 };
        let wait_us = self.next_wait_us(now).map(|wait_us| wait_us.max(shortest_us));
        (self.armed_us, self.may_need_arming) = (NEVER, false);
        wait_us.into_iter().chain(longest_ms.map(|ms| ms * 1000)).min().map(|wait_us| self.arm(now, wait_us))
    }

    /// The timer has been set to fire at once, for something that is not a task.
    pub fn note_armed_now(&mut self) {
        self.armed_us = 0;
    }

    fn arm(&mut self, now: Now, wait_us: u64) -> u64 {
        self.armed_us = now.monotonic_us + wait_us;
        wait_us.div_ceil(1000)
    }

    fn next_wait_us(&self, now: Now) -> Option<u64> {
        let unwritable_us = self.unwritable_until_us.saturating_sub(now.monotonic_us);
        let shortest_us = |lane: Lane| if lane.may_write() { unwritable_us } else { 0 };
        self.waits(now).map(|(lane, wait_us)| (wait_us.max(0) as u64).max(shortest_us(lane))).min()
    }

    pub fn begin_slice(&mut self, is_writable: bool) -> Slice {
        let now_us = self.clock.monotonic_us();
        let turn_us = self.interrupted_us.take().map_or(0, |end_us| now_us - end_us);
        let length_us =
            turn_us.clamp(SHORTEST_SLICE_US, USUAL_SLICE_US).max((turn_us / 4).min(LONGEST_SLICE_US));
        self.unwritable_until_us = if is_writable { 0 } else { now_us + WRITABLE_POLL_US };
        (self.unsent_replies, self.is_due_work_behind) = (0, false);
        Slice { is_writable, length_us, used_us: Default::default(), running: None }
    }

    /// The running task has answered a client.
    pub fn count_reply(&mut self) {
        self.unsent_replies += 1;
    }

    /// The task to run next, or `None` when the slice is over.
    pub fn next_task(&mut self, slice: &mut Slice) -> Option<(Lane, u64)> {
        let now = self.now();
        if let Some((lane, start_us)) = slice.running.take() {
            let replies_us = mem::take(&mut self.unsent_replies) * REPLY_COST_US;
            slice.used_us[lane as usize] += (now.monotonic_us - start_us).max(1) + replies_us;
        }
        let due = self
            .waits(now)
            .filter(|&(lane, wait_us)| wait_us <= 0 && (slice.is_writable || !lane.may_write()));
        let (lane, _) = due.min_by_key(|&(lane, _)| slice.used_us[lane as usize])?;
        if slice.used_us.iter().sum::<u64>() >= slice.length_us {
            self.interrupted_us = Some(now.monotonic_us);
            let is_due_work = |lane| matches!(lane, Lane::Deadline | Lane::Resume);
            let is_behind = self.waits(now).any(|(lane, wait_us)| is_due_work(lane) && wait_us <= 0);
            self.is_due_work_behind = is_behind;
            return None;
        }
        slice.running = Some((lane, now.monotonic_us));
        Some((lane, self.lanes[lane as usize].pop_first()?.1))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use super::*;

    impl Clock for Arc<AtomicU64> {
        fn now_us(&self) -> u64 {
            self.load(Relaxed)
        }

        fn monotonic_us(&self) -> u64 {
            self.load(Relaxed)
        }
    }

    fn scheduler() -> (Scheduler, Arc<AtomicU64>) {
        let clock = Arc::new(AtomicU64::new(1_000_000));
        (Scheduler::new(Box::new(Arc::clone(&clock))), clock)
    }

    #[test]
    fn a_slice_grows_with_the_turn_that_clients_have_had() {
        let (mut scheduler, clock) = scheduler();
        for id in 0..1000 {
            scheduler.after(Lane::Resume, id, 0);
        }
        for (turn_us, expected_us) in
            [(0, 1000), (200, 1000), (1500, 1500), (6000, 2000), (12_000, 3000), (900_000, 5000)]
        {
            let start_us = clock.fetch_add(turn_us, Relaxed) + turn_us;
            let mut slice = scheduler.begin_slice(true);
            while scheduler.next_task(&mut slice).is_some() {
                clock.fetch_add(100, Relaxed);
            }
            assert_eq!(clock.now_us() - start_us, expected_us, "after a turn of {turn_us} µs");
        }
    }

    #[test]
    fn the_timer_is_set_again_only_for_a_task_that_is_due_before_it() {
        let (mut scheduler, _) = scheduler();
        for (lane, delay_ms, expected) in
            [(Lane::Serve, 50, Some(50)), (Lane::Dismiss, 60, None), (Lane::Retry, 40, Some(40))]
        {
            scheduler.after(lane, 0, delay_ms);
            assert_eq!(scheduler.earlier_delay_ms(), expected);
        }
        assert_eq!(scheduler.delay_ms(Some(45)), Some(40));
        assert_eq!(scheduler.delay_ms(Some(30)), Some(30));
    }
}
