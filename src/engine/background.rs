//! The timer's callback: sending what has become safe, and running the tasks that are due.

use super::due_work;
use super::expiry::search;
use super::host::Host;
use super::lock::{arrivals, handover, removed_keys, renewal};
use super::sale::events;
use super::scheduler::Lane;
use super::state::Engine;

/// How long after a task has panicked it is tried again.
const AFTER_PANIC_MS: u64 = 200;
/// The server writes an AOF that it has put off only when something wakes it.
const AOF_POLL_MS: u64 = 2;

pub fn run_slice<H: Host>(engine: &mut Engine<H>, host: &mut H) {
    let is_writable = host.may_write_unasked();
    let Engine { shared, sales, .. } = engine;
    shared.safety.poll(shared.scheduler.clock.monotonic_us(), host, is_writable);
    let in_streams = if is_writable { events::send_safe_rounds(sales, shared, host) } else { u64::MAX };
    shared.safety.release(host, in_streams);

    let mut slice = shared.scheduler.begin_slice(is_writable);
    while let Some((lane, id)) = engine.shared.scheduler.next_task(&mut slice) {
        engine.running = Some((lane, id));
        perform(engine, host, lane, id);
        engine.running = None;
        removed_keys::drain(&mut engine.locks, &mut engine.shared, host);
    }
    set_timer(engine, host);
}

/// Sets the timer afresh.
pub fn set_timer<H: Host>(engine: &mut Engine<H>, host: &mut H) {
    let Engine { shared, sales, running, .. } = engine;
    if let Some((lane, id)) = running.take() {
        shared.scheduler.after(lane, id, AFTER_PANIC_MS);
    }
    let longest_ms = [
        shared.safety.poll_delay_ms(),
        events::has_safe_rounds(sales, shared).then_some(1),
        shared.safety.is_aof_behind().then_some(AOF_POLL_MS),
    ];
    host.set_timer(shared.scheduler.delay_ms(longest_ms.into_iter().flatten().min()));
}

fn perform<H: Host>(engine: &mut Engine<H>, host: &mut H, lane: Lane, id: u64) {
    let Engine { shared, locks, walk, .. } = engine;
    match lane {
        Lane::Renew => renewal::renew(locks, shared, host, id),
        Lane::LastLease => {
            if let Some(watch) = locks.watchdogs.take_from_next_watch(&mut shared.scheduler, id) {
                renewal::renew(locks, shared, host, watch);
            }
        }
        Lane::Serve => _ = handover::serve(locks, shared, host, id),
        Lane::Dismiss => handover::dismiss(locks, shared, host, id),
        Lane::Yield => locks.waiters.end_phase(&mut shared.scheduler, id),
        Lane::Deadline | Lane::Resume | Lane::Retry => _ = due_work::run(engine, host, id),
        Lane::PollStream => due_work::poll_stream(engine, host, id),
        Lane::Search => search::step(walk, &mut shared.tracking, &mut shared.scheduler, host),
        Lane::Arrivals => arrivals::record_leases(locks, shared, host),
        Lane::CleanUp => {
            shared.tracking.drop_freed(&mut shared.scheduler);
            locks.watchdogs.discard_ended(&mut shared.scheduler);
        }
    }
}
