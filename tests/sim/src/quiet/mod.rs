//! Scenarios on a quiet server, where times and counts can be checked exactly.

pub mod mlocks;
pub mod queue;
pub mod replicas;
pub mod timer;
pub mod tracking;
pub mod waiters;
pub mod watchdogs;

use crate::engine::host::ClientId;
use crate::engine::reply::Reply;
use crate::world::World;

/// Sends a command on a new connection, and lets it run.
fn start(world: &mut World, line: &str) -> (ClientId, Option<Reply>) {
    let client = world.connect();
    world.send(client, line);
    (client, world.run_for(5).pop().map(|(_, reply)| reply))
}

/// One field of `SECKILL.INFO`.
fn field(world: &mut World, key: &str, name: &str) -> Reply {
    let Reply::Map(fields) = world.call(&format!("seckill.info {key}")) else { return Reply::Nil };
    fields.into_iter().find(|(field, _)| *field == name).expect("the field exists").1
}

/// Runs until `is_reached`, which must be about `expected_ms` from now.
#[track_caller]
fn expect_after(world: &mut World, expected_ms: u64, what: &str, is_reached: impl Fn(&World) -> bool) {
    /// Commands take a little time, and `start` runs on after its reply.
    const EARLY_MS: u64 = 12;
    const LATE_MS: u64 = 3;
    world.run_for(expected_ms.saturating_sub(EARLY_MS));
    assert!(!is_reached(world), "{what} too early");
    world.run_for(expected_ms.min(EARLY_MS) + LATE_MS);
    assert!(is_reached(world), "{what} too late");
}
