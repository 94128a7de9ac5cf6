//! Moving a shop to another primary of a cluster.

use fastrand::Rng;
use harness::Cluster;

use super::restarts::slow_down_saving;
use crate::topology::command;
use crate::traffic::Traffic;

/// Lingers between keys, so that clients and timers meet every half-moved state.
pub fn reshard(cluster: &Cluster, key: &str, traffic: &Traffic, rng: &mut Rng) {
    let moving = cluster.begin_move(key, another_primary(cluster, key, rng));
    let mut keys = cluster.keys_in_slot(moving.from, moving.slot);
    keys.sort();
    rng.shuffle(&mut keys);
    for key in &keys {
        traffic.pause(rng.u64(200..1400) / keys.len() as u64);
        cluster.move_key(moving, key);
    }
    traffic.wait_for_mishaps("ASK", 10);
    assert_eq!(cluster.keys_in_slot(moving.from, moving.slot), [""; 0], "keys were made on the old owner");
    cluster.finish_move(moving);
}

pub fn migrate_atomically(cluster: &Cluster, key: &str, _: &Traffic, rng: &mut Rng) {
    let source = cluster.node(cluster.owner(key));
    // A slow snapshot leaves many writes to follow it.
    slow_down_saving(source, rng.i64(0..600));
    cluster.migrate_atomically(key, another_primary(cluster, key, rng));
    command(source, "CONFIG SET rdb-key-save-delay 0");
}

fn another_primary(cluster: &Cluster, key: &str, rng: &mut Rng) -> usize {
    let (mut others, owner) = (cluster.primaries(), cluster.owner(key));
    others.retain(|&node| node != owner);
    others[rng.usize(..others.len())]
}
