//! Finding a tracked value that is no longer in the key where it was last seen.
//!
//! After `MOVE` or `SWAPDB` it has the same name in another database. After `RENAME` only a walk over the
//! keyspace finds it; that goes in small steps, and ends as soon as nothing is missing.

use super::tracking::Tracking;
use crate::engine::host::{Db, Host, Key};
use crate::engine::scheduler::{Lane, Scheduler};
use crate::engine::stored::{Tracker, TypeKind};
use crate::model::lock::Lock;
use crate::model::sale::Sale;

/// One step of the server's scan gives about one key.
const STEPS_PER_TASK: usize = 256;
/// A value that moves during the walk can be missed, so one that was not found is looked for again.
const RETRY_MS: u64 = 500;

pub fn tracker_in(key: &mut impl Key) -> Option<(TypeKind, &mut Tracker)> {
    if key.value::<Sale>().is_some() {
        key.value_mut::<Sale>().map(|stored| (TypeKind::Sale, &mut stored.tracker))
    } else {
        key.value_mut::<Lock>().map(|stored| (TypeKind::Lock, &mut stored.tracker))
    }
}

/// The database and the cursor that a walk over the keyspace has reached, if one is under way.
pub type Walk<H> = Option<(Db, <H as Host>::Cursor)>;

/// Looks for a value under its last name in every database, and starts a walk if that fails.
pub fn begin<H: Host>(
    walk: &mut Walk<H>,
    tracking: &mut Tracking,
    scheduler: &mut Scheduler,
    host: &mut H,
    serial: u64,
    last_name: &H::Str,
) {
    tracking.missing.insert(serial);
    let mut db = 0;
    while tracking.missing.contains(&serial) {
        if !host.select(db) {
            walk.get_or_insert_default();
            return scheduler.ensure(Lane::Search);
        }
        host.open_one(last_name, |key| recognise(tracking, scheduler, db, last_name.as_ref(), key));
        db += 1;
    }
}

/// Takes the walk a little further.
pub fn step<H: Host>(walk: &mut Walk<H>, tracking: &mut Tracking, scheduler: &mut Scheduler, host: &mut H) {
    tracking.drop_freed(scheduler);
    let Some((db, mut cursor)) = walk.take().filter(|_| !tracking.missing.is_empty()) else {
        return;
    };
    scheduler.ensure(Lane::Search);
    *walk = Some(if !host.select(db) {
        for _ in 0..STEPS_PER_TASK {
            let Some(serial) = tracking.missing.pop_first() else { break };
            tracking.retry(scheduler, serial, RETRY_MS);
        }
        (db, cursor)
    } else if (0..STEPS_PER_TASK)
        .all(|_| host.scan(&mut cursor, &mut |name, key| recognise(tracking, scheduler, db, name, key)))
    {
        (db, cursor)
    } else {
        (db + 1, H::Cursor::default())
    });
}

/// If the key holds a missing value, schedules its work.
fn recognise(tracking: &mut Tracking, scheduler: &mut Scheduler, db: Db, name: &[u8], key: &mut impl Key) {
    if let Some((_, tracker)) = tracker_in(key).filter(|(_, it)| tracking.missing.contains(&it.serial)) {
        tracking.schedule_now(scheduler, tracker, (db, name));
    }
}
