//! Faults that leave every server up and in its role.

use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use harness::Server;

use crate::session::DROPPED_REPLY;
use crate::topology::command;
use crate::traffic::Traffic;

/// Holds and leases fall due during the pause. When only writes are paused, the clients are cut off too.
pub fn pause(server: &Server, traffic: &Traffic, rng: &mut Rng) {
    let (half_ms, writes_only) = (rng.u64(150..350), rng.u8(..3) > 0);
    command(server, &format!("CLIENT PAUSE {} {}", 2 * half_ms, if writes_only { "WRITE" } else { "ALL" }));
    traffic.pause(half_ms);
    if writes_only {
        command(server, "CLIENT KILL TYPE normal");
    }
    traffic.pause(half_ms);
}

pub fn drop_replies(server: &Server, traffic: &Traffic) {
    traffic.dropping_replies.store(true, Relaxed);
    for _ in 0..3 {
        traffic.wait_for_mishaps(DROPPED_REPLY, 30);
        command(server, "CLIENT KILL TYPE normal");
    }
    traffic.dropping_replies.store(false, Relaxed);
}

pub fn exhaust_memory(server: &Server, traffic: &Traffic, rng: &mut Rng) {
    command(server, "CONFIG SET maxmemory 1");
    traffic.wait_for_mishaps("OOM", 10);
    traffic.pause(rng.u64(200..500));
    command(server, "CONFIG SET maxmemory 0");
}
