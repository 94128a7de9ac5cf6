//! Doing one batch of what is due in a tracked value: expiring holds or shared holders, serving a queue,
//! forgetting orders, sending a backlog.

use std::slice;

use super::host::{Db, Host, Key};
use super::open_lock::OpenLock;
use super::state::Engine;
use super::stored::{ModuleType, TypeKind};
use super::transaction::Bars;
use super::{departures, events, sales, search};
use crate::codec::limits::NEVER;
use crate::model::lease::Lock;
use crate::model::sale::Sale;

/// How often to look whether an atomic slot migration has ended.
const RETRY_MS: u64 = 200;

/// True if events of a backlog went out.
pub fn visit<H: Host>(engine: &mut Engine<H>, host: &mut H, serial: u64) -> bool {
    let Some(id) = engine.tracking.begin_visit(&mut engine.scheduler, serial) else { return false };
    let name = id.select(host);
    if !host.serves(&[&name]) && !host.is_importing(&id.name) {
        engine.tracking.retry(&mut engine.scheduler, serial, RETRY_MS);
        return false;
    }
    let kind = host.open_one(&name, |key| {
        let (kind, tracker) = search::tracker_in(key).filter(|(_, tracker)| tracker.serial == serial)?;
        tracker.visit_ms = NEVER;
        Some(kind)
    });
    match kind {
        Some(TypeKind::Sale) => return visit_sale(engine, host, id.db, &name),
        Some(TypeKind::Lock) => visit_lock(engine, host, id.db, &name),
        None => look_elsewhere(engine, host, serial, &name),
    }
    false
}

fn visit_sale<H: Host>(engine: &mut Engine<H>, host: &mut H, db: Db, name: &H::Str) -> bool {
    let has_backlog = sales::write(engine, host, slice::from_ref(name), Bars::default(), |transaction| {
        transaction.sale().is_some_and(|mut sale| {
            sale.do_due_work();
            sale.sale().backlog_len() != 0
        })
    });
    let has_sent = has_backlog && events::send_backlog(engine, host, name);
    host.open_one(name, |key| plan_next_visit::<H, Sale>(engine, key, db, name));
    has_sent
}

fn visit_lock<H: Host>(engine: &mut Engine<H>, host: &mut H, db: Db, name: &H::Str) {
    let outcome = host.open_one(name, |key| {
        let outcome = OpenLock { engine, key, db, name: name.as_ref(), now_ms: 0 }.expire_holders(None);
        plan_next_visit::<H, Lock>(engine, key, db, name);
        outcome
    });
    if let Err(error) = outcome {
        host.warn(&format!("A lock refused the expiry of its holders, which is a bug: {}", error.line()));
    }
}

fn plan_next_visit<H: Host, T: ModuleType>(engine: &mut Engine<H>, key: &mut H::Key, db: Db, name: &H::Str) {
    let now_ms = engine.now_ms();
    if let Some(stored) = key.value_mut::<T>() {
        engine.tracking.missing.remove(&stored.tracker.serial);
        engine.tracking.follow(&mut engine.scheduler, stored, (db, name), now_ms);
        engine.tracking.drop_if_idle(&mut engine.scheduler, &mut stored.tracker);
    }
}

/// Most values that are not found have been deleted, and must not start a search.
fn look_elsewhere<H: Host>(engine: &mut Engine<H>, host: &mut H, serial: u64, last_name: &H::Str) {
    departures::hear(engine, host);
    if !engine.tracking.drop_freed(&mut engine.scheduler) {
        engine.tracking.retry(&mut engine.scheduler, serial, RETRY_MS);
    } else if engine.tracking.is_unattended(serial) {
        search::begin(engine, host, serial, last_name);
    }
}

/// Lets one of the sales that wait for a stream try it. While that works, the others follow at once.
pub fn poll_stream<H: Host>(engine: &mut Engine<H>, host: &mut H, stream: u64) {
    let Some(sale) = engine.tracking.streams.next_sale(stream) else { return };
    let has_moved_on = visit(engine, host, sale) || engine.tracking.streams.stream_of(sale) != Some(stream);
    engine.tracking.streams.poll_again(&mut engine.scheduler, stream, has_moved_on);
}
