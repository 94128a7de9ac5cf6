//! Doing one batch of what is due in a tracked value: expiring holds or shared holders, serving a queue,
//! forgetting orders, sending a backlog.

use std::slice;

use super::expiry::search;
use super::host::{Db, Host, Key};
use super::lock::open_lock::OpenLock;
use super::lock::removed_keys;
use super::sale::transaction::WriteRefusals;
use super::shared::Shared;
use super::state::Engine;
use super::stored::{ModuleType, TypeKind};
use crate::codec::limits::NEVER;
use crate::model::lock::Lock;
use crate::model::sale::Sale;

/// How often to look whether an atomic slot migration has ended, or a stopped sale has been recovered.
const RETRY_MS: u64 = 200;

/// Runs the task of the value with this serial number. True if events of a backlog went out.
pub fn run<H: Host>(engine: &mut Engine<H>, host: &mut H, serial: u64) -> bool {
    let Some(id) = engine.shared.tracking.begin_task(&mut engine.shared.scheduler, serial) else {
        return false;
    };
    let name = id.select(host);
    if !host.serves(&[&name]) && !host.is_importing(&id.name) {
        engine.shared.tracking.retry(&mut engine.shared.scheduler, serial, RETRY_MS);
        return false;
    }
    let kind = host.open_one(&name, |key| {
        let (kind, tracker) = search::tracker_in(key).filter(|(_, tracker)| tracker.serial == serial)?;
        tracker.task_ms = NEVER;
        Some(kind)
    });
    match kind {
        Some(TypeKind::Sale) => return run_in_sale(engine, host, serial, id.db, &name),
        Some(TypeKind::Lock) => run_in_lock(engine, host, id.db, &name),
        None => look_elsewhere(engine, host, serial, &name),
    }
    false
}

fn run_in_sale<H: Host>(engine: &mut Engine<H>, host: &mut H, serial: u64, db: Db, name: &H::Str) -> bool {
    let found = engine.write_sales(host, slice::from_ref(name), WriteRefusals::default(), |transaction| {
        transaction.sale().map(|mut sale| {
            sale.do_due_work();
            (sale.sale().waiting_events() != 0, sale.is_stopped)
        })
    });
    let (has_events, is_stopped) = found.unwrap_or_default();
    let has_sent = has_events && engine.send_backlog(host, name);
    let shared = &mut engine.shared;
    host.open_one(name, |key| schedule_next::<Sale>(shared, key, db, name.as_ref(), has_sent));
    if is_stopped && !has_sent {
        shared.tracking.retry(&mut shared.scheduler, serial, RETRY_MS);
    }
    has_sent
}

fn run_in_lock<H: Host>(engine: &mut Engine<H>, host: &mut H, db: Db, name: &H::Str) {
    let Engine { locks, shared, .. } = engine;
    let outcome = host.open_one(name, |key| {
        let outcome =
            OpenLock::<H> { locks, shared, key, db, name: name.as_ref(), now_ms: 0 }.expire_holders(None);
        schedule_next::<Lock>(shared, key, db, name.as_ref(), false);
        outcome
    });
    if let Err(error) = outcome {
        host.warn(&format!("A lock refused the expiry of its holders, which is a bug: {}", error.line()));
    }
}

/// Schedules the value's next task: now if `is_at_once`, and otherwise when it next has work.
fn schedule_next<T: ModuleType>(
    shared: &mut Shared,
    key: &mut impl Key,
    db: Db,
    name: &[u8],
    is_at_once: bool,
) {
    let (now_ms, Shared { tracking, scheduler, .. }) = (shared.now_ms(), shared);
    if let Some(stored) = key.value_mut::<T>() {
        tracking.missing.remove(&stored.tracker.serial);
        if is_at_once {
            tracking.schedule_now(scheduler, &mut stored.tracker, (db, name));
        }
        tracking.follow(scheduler, stored, (db, &name), now_ms);
        tracking.drop_if_idle(scheduler, &mut stored.tracker);
    }
}

/// Starts a search for a value that was not in its key. Most such values have been deleted, so it first drops
/// the hints of all that have been freed.
fn look_elsewhere<H: Host>(engine: &mut Engine<H>, host: &mut H, serial: u64, last_name: &H::Str) {
    removed_keys::drain(&mut engine.locks, &mut engine.shared, host);
    if !engine.shared.tracking.drop_freed(&mut engine.shared.scheduler) {
        engine.shared.tracking.retry(&mut engine.shared.scheduler, serial, RETRY_MS);
    } else if engine.shared.tracking.lacks_task(serial) {
        search::begin(
            &mut engine.walk,
            &mut engine.shared.tracking,
            &mut engine.shared.scheduler,
            host,
            serial,
            last_name,
        );
    }
}

/// Lets one of the sales that wait for a stream try it. If that sale makes progress, the next tries at once.
pub fn poll_stream<H: Host>(engine: &mut Engine<H>, host: &mut H, stream: u64) {
    let Some(sale) = engine.shared.tracking.streams.next_sale(stream) else { return };
    let has_moved_on =
        run(engine, host, sale) || engine.shared.tracking.streams.stream_of(sale) != Some(stream);
    engine.shared.tracking.streams.poll_again(&mut engine.shared.scheduler, stream, has_moved_on);
}
