//! Every deadline of the module, behind one timer and one gate.
//!
//! A task is small and bounded; a long job schedules its next step. Tasks run in slices, between which
//! the server serves its clients.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use super::clock::{now_ms, now_us};
use super::key_id::KeyId;
use crate::model::limits::NEVER;
use crate::server::{ClientId, Ctx, Global, contain, timer};

/// Before everything that has a real deadline.
pub const AT_ONCE: u64 = 0;

/// A slice lasts as long as clients have just had, within these bounds, so that the module's own work
/// keeps up with a flood of commands.
const SHORTEST_SLICE: Duration = Duration::from_millis(1);
const LONGEST_SLICE: Duration = Duration::from_millis(2);

/// How often to look whether a pause has ended, or a replica has been promoted.
const GATE_POLL_MS: u64 = 10;

pub enum Task {
    /// Look whether the lock's first waiter can have it.
    Serve(KeyId),
    /// Send a waiter away without the lock.
    Dismiss(ClientId),
    Renew(KeyId),
    /// The client has gone, so its watched locks get their last lease.
    RenewLastTime(ClientId),
    DiscardWatches,
    /// Do what is due in the sale with this serial number.
    Visit(u64),
    Search,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    due_ms: u64,
    serial: u64,
}

struct Scheduler {
    /// Tasks that may write, and so wait for the gate.
    gated: BTreeMap<Ticket, Task>,
    ungated: BTreeMap<Ticket, Task>,
    last_serial: u64,
    /// When the timer fires. 0 during a slice, which sets it afterwards.
    armed_ms: u64,
    gate_closed_until_ms: u64,
    last_slice_end: Option<Instant>,
}

static SCHEDULER: Global<Scheduler> = Global::new(Scheduler {
    gated: BTreeMap::new(),
    ungated: BTreeMap::new(),
    last_serial: 0,
    armed_ms: NEVER,
    gate_closed_until_ms: 0,
    last_slice_end: None,
});

fn first_due_ms(tasks: &BTreeMap<Ticket, Task>) -> u64 {
    tasks.first_key_value().map_or(NEVER, |(ticket, _)| ticket.due_ms)
}

impl Scheduler {
    fn arm(&mut self, due_ms: u64) {
        self.armed_ms = due_ms;
        timer::set((due_ms != NEVER).then(|| (due_ms * 1000).saturating_sub(now_us()).div_ceil(1000)));
    }

    fn rearm(&mut self) {
        let gated_ms = first_due_ms(&self.gated).max(self.gate_closed_until_ms);
        self.arm(gated_ms.min(first_due_ms(&self.ungated)));
    }

    /// The task that has been due the longest, so that a grant beats a timeout that falls with it.
    fn take_due(&mut self, is_gate_open: bool, now_ms: u64) -> Option<Task> {
        let is_gated_first = is_gate_open && first_due_ms(&self.gated) <= first_due_ms(&self.ungated);
        let tasks = if is_gated_first { &mut self.gated } else { &mut self.ungated };
        tasks.first_entry().filter(|first| first.key().due_ms <= now_ms).map(|first| first.remove())
    }
}

pub fn schedule(due_ms: u64, task: Task) -> Ticket {
    SCHEDULER.with(|scheduler| {
        scheduler.last_serial += 1;
        let ticket = Ticket { due_ms, serial: scheduler.last_serial };
        match task {
            Task::Dismiss(_) | Task::DiscardWatches => scheduler.ungated.insert(ticket, task),
            _ => scheduler.gated.insert(ticket, task),
        };
        if due_ms < scheduler.armed_ms {
            scheduler.arm(due_ms);
        }
        ticket
    })
}

/// Harmless if the task has run.
pub fn cancel(ticket: Option<Ticket>) {
    if let Some(ticket) = ticket {
        SCHEDULER
            .with(|scheduler| scheduler.gated.remove(&ticket).or_else(|| scheduler.ungated.remove(&ticket)));
    }
}

/// Schedules `task` in place of the one that `ticket` stands for.
pub fn reschedule(ticket: &mut Option<Ticket>, due_ms: u64, task: Task) {
    cancel(ticket.replace(schedule(due_ms, task)));
}

/// Sets the timer afresh, which corrects for cancelled tasks and for steps of the clock.
pub fn rearm() {
    SCHEDULER.with(|scheduler| {
        scheduler.gate_closed_until_ms = 0;
        scheduler.rearm();
    });
}

pub fn len() -> usize {
    SCHEDULER.with(|scheduler| scheduler.gated.len() + scheduler.ungated.len())
}

pub fn run_slice(ctx: &Ctx, perform: fn(&Ctx, Task)) {
    let (start, is_gate_open) = (Instant::now(), ctx.may_write_unasked());
    let length = SCHEDULER.with(|scheduler| {
        scheduler.armed_ms = 0;
        scheduler
            .last_slice_end
            .map_or(SHORTEST_SLICE, |end| (start - end).clamp(SHORTEST_SLICE, LONGEST_SLICE))
    });
    while let Some(task) = SCHEDULER.with(|scheduler| scheduler.take_due(is_gate_open, now_ms())) {
        contain(|| perform(ctx, task));
        if start.elapsed() >= length {
            break;
        }
    }
    SCHEDULER.with(|scheduler| {
        scheduler.gate_closed_until_ms = if is_gate_open { 0 } else { now_ms() + GATE_POLL_MS };
        scheduler.last_slice_end = Some(Instant::now());
        scheduler.rearm();
    });
}
