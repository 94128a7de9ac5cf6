//! Finding a sale that is no longer in the key where it was last seen.
//!
//! After `MOVE` or `SWAPDB` it has the same name in another database. After `RENAME` only a walk over the
//! keyspace finds it; that goes in small steps, and ends as soon as nothing is missing.

use std::collections::BTreeSet;
use std::mem;

use super::clock::now_ms;
use super::scheduler::{self, Task};
use super::{StoredSale, upkeep};
use crate::server::{Ctx, Db, Global, Key, KeyScan, Str};

/// A step of a scan shows about one key.
const STEPS_PER_TASK: usize = 256;
/// A sale can be missed if it moves during the walk.
const RETRY_MS: u64 = 500;

/// The serial numbers of the sales that are missing.
static MISSING: Global<BTreeSet<u64>> = Global::new(BTreeSet::new());
static WALK: Global<Option<(Db, KeyScan)>> = Global::new(None);

pub fn begin(ctx: &Ctx, serial: u64, last_name: &Str) {
    MISSING.with(|missing| missing.insert(serial));
    for db in (0..).take_while(|&db| ctx.select(db)) {
        if recognise(db, last_name, &ctx.open_for_writing(last_name)) == Some(serial) {
            return;
        }
    }
    if WALK.with(|walk| walk.is_none()) {
        continue_walk(0, KeyScan::new());
    }
}

pub fn call_off(serial: u64) {
    MISSING.with(|missing| missing.remove(&serial));
}

fn continue_walk(db: Db, scan: KeyScan) {
    WALK.with(|walk| *walk = Some((db, scan)));
    scheduler::schedule(now_ms(), Task::Search);
}

pub fn step(ctx: &Ctx) {
    let Some((db, mut scan)) = WALK.with(Option::take) else { return };
    upkeep::drop_freed();
    if MISSING.with(|missing| missing.is_empty()) || !ctx.select(db) {
        return MISSING.with(mem::take).into_iter().for_each(|serial| upkeep::visit_again(serial, RETRY_MS));
    }
    let mut look = |name: &Str, key: &Key| _ = recognise(db, name, key);
    if (0..STEPS_PER_TASK).all(|_| scan.step(ctx, &mut look)) {
        continue_walk(db, scan);
    } else {
        continue_walk(db + 1, KeyScan::new());
    }
}

/// If the key holds a missing sale, has it visited and gives its serial number.
fn recognise(db: Db, name: &Str, key: &Key) -> Option<u64> {
    let tracker = &mut key.value::<StoredSale>()?.tracker;
    MISSING.with(|missing| missing.contains(&tracker.serial)).then(|| {
        tracker.visit_at(db, name.as_ref(), now_ms());
        tracker.serial
    })
}
