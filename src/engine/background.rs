//! Running the tasks that are due.

use super::host::Host;
use super::scheduler::Lane;
use super::state::Engine;
use super::{departures, durability, handover, renewal, search, visits};

/// How long after a task has panicked it is tried again.
const AFTER_PANIC_MS: u64 = 200;
/// A replica's acknowledgement normally wakes the server. This is for one that an I/O thread reads.
const HELD_REPLY_POLL_MS: u64 = 2;

pub fn run_slice<H: Host>(engine: &mut Engine<H>, host: &mut H) {
    let is_gate_open = host.may_write_unasked();
    durability::release_acknowledged(engine, host, is_gate_open);
    let mut slice = engine.scheduler.begin_slice(is_gate_open);
    while let Some((lane, id)) = engine.scheduler.next_task(&mut slice) {
        engine.running = Some((lane, id));
        perform(engine, host, lane, id);
        engine.running = None;
        departures::hear(engine, host);
    }
    set_timer(engine, host);
}

/// Sets the timer afresh.
pub fn set_timer<H: Host>(engine: &mut Engine<H>, host: &mut H) {
    if let Some((lane, id)) = engine.running.take() {
        engine.scheduler.after(lane, id, AFTER_PANIC_MS);
    }
    let held = &engine.held_replies;
    let longest_ms = (!held.is_empty()).then(|| if held.has_unstamped() { 0 } else { HELD_REPLY_POLL_MS });
    host.set_timer(engine.scheduler.delay_ms(longest_ms));
}

fn perform<H: Host>(engine: &mut Engine<H>, host: &mut H, lane: Lane, id: u64) {
    match lane {
        Lane::Renew => renewal::renew(engine, host, id),
        Lane::LastLease => {
            if let Some(watch) = engine.watchdogs.take_from_next_watch(&mut engine.scheduler, id) {
                renewal::renew(engine, host, watch);
            }
        }
        Lane::Serve => _ = handover::serve(engine, host, id),
        Lane::Dismiss => handover::dismiss(engine, host, id),
        Lane::FailReply => durability::fail(engine, host, id),
        Lane::Yield => engine.waiters.end_phase(&mut engine.scheduler, id),
        Lane::Deadline | Lane::Resume | Lane::Retry => _ = visits::visit(engine, host, id),
        Lane::PollStream => visits::poll_stream(engine, host, id),
        Lane::Search => search::step(engine, host),
        Lane::CleanUp => {
            engine.tracking.drop_freed(&mut engine.scheduler);
            engine.watchdogs.discard_ended(&mut engine.scheduler);
        }
    }
}
