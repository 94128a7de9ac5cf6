//! Finding a tracked value that is no longer in the key where it was last seen.
//!
//! After `MOVE` or `SWAPDB` it has the same name in another database. After `RENAME` only a walk over the
//! keyspace finds it; that goes in small steps, and ends as soon as nothing is missing.

use super::host::{Db, Host, Key};
use super::scheduler::Lane;
use super::state::Engine;
use super::stored::{Tracker, TypeKind};
use crate::model::lease::Lock;
use crate::model::sale::Sale;

/// A step of a scan shows about one key.
const STEPS_PER_TASK: usize = 256;
/// A value can be missed if it moves during the walk.
const RETRY_MS: u64 = 500;

pub fn tracker_in(key: &mut impl Key) -> Option<(TypeKind, &mut Tracker)> {
    if key.value::<Sale>().is_some() {
        key.value_mut::<Sale>().map(|stored| (TypeKind::Sale, &mut stored.tracker))
    } else {
        key.value_mut::<Lock>().map(|stored| (TypeKind::Lock, &mut stored.tracker))
    }
}

pub fn begin<H: Host>(engine: &mut Engine<H>, host: &mut H, serial: u64, last_name: &H::Str) {
    engine.tracking.missing.insert(serial);
    let mut db = 0;
    while engine.tracking.missing.contains(&serial) {
        if !host.select(db) {
            engine.walk.get_or_insert_default();
            return engine.scheduler.ensure(Lane::Search);
        }
        host.open_one(last_name, |key| recognise(engine, db, last_name.as_ref(), key));
        db += 1;
    }
}

pub fn step<H: Host>(engine: &mut Engine<H>, host: &mut H) {
    engine.tracking.drop_freed(&mut engine.scheduler);
    let Some((db, mut cursor)) = engine.walk.take().filter(|_| !engine.tracking.missing.is_empty()) else {
        return;
    };
    engine.scheduler.ensure(Lane::Search);
    engine.walk = Some(if !host.select(db) {
        for _ in 0..STEPS_PER_TASK {
            let Some(serial) = engine.tracking.missing.pop_first() else { break };
            engine.tracking.retry(&mut engine.scheduler, serial, RETRY_MS);
        }
        (db, cursor)
    } else if (0..STEPS_PER_TASK)
        .all(|_| host.scan(&mut cursor, &mut |name, key| recognise(engine, db, name, key)))
    {
        (db, cursor)
    } else {
        (db + 1, H::Cursor::default())
    });
}

/// If the key holds a missing value, has it visited.
fn recognise<H: Host>(engine: &mut Engine<H>, db: Db, name: &[u8], key: &mut H::Key) {
    if let Some((_, tracker)) = tracker_in(key).filter(|(_, it)| engine.tracking.missing.contains(&it.serial))
    {
        engine.tracking.found(&mut engine.scheduler, tracker, (db, name));
    }
}
