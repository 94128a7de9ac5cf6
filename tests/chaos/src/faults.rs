//! The faults. Each returns once the servers have recovered and the replicas have caught up.

use std::fs;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use harness::{Cluster, Server, wait_until};

use crate::session::DROPPED_REPLY;
use crate::shop::SHOPS;
use crate::topology::Topology;
use crate::traffic::Traffic;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    Crash,
    RewriteAsSnapshot,
    RewriteAsCommands,
    CrashDuringRewrite,
    Handover,
    ReplicaCrash,
    SentinelCrash,
    SentinelForced,
    ClusterCrash,
    ClusterHandover,
    Reshard,
    AtomicMigration,
    Pause,
    DroppedReplies,
    OutOfMemory,
}

use Fault::*;

impl Fault {
    pub fn possible_in(topology: &Topology) -> Vec<Self> {
        let own: &[Self] = match topology {
            Topology::Single(_) => &[Crash, RewriteAsSnapshot, RewriteAsCommands, CrashDuringRewrite],
            Topology::Pair(_) => &[Handover, Handover, ReplicaCrash],
            Topology::Sentinel(_) => &[SentinelCrash, SentinelForced, SentinelCrash, SentinelForced],
            Topology::Cluster(cluster) if cluster.migrates_atomically() => {
                &[ClusterCrash, ClusterHandover, Reshard, AtomicMigration, Reshard, AtomicMigration]
            }
            Topology::Cluster(_) => &[ClusterCrash, ClusterHandover, Reshard, Reshard],
        };
        [own, &[Pause, DroppedReplies, OutOfMemory]].concat()
    }

    pub fn name(self) -> &'static str {
        match self {
            Crash => "kill -9 and restart from the AOF",
            RewriteAsSnapshot => "AOF rewrite as a snapshot, then kill -9",
            RewriteAsCommands => "AOF rewrite as commands, then kill -9",
            CrashDuringRewrite => "kill -9 during an AOF rewrite",
            Handover => "FAILOVER",
            ReplicaCrash => "kill -9 of the replica",
            SentinelCrash => "kill -9 and Sentinel failover",
            SentinelForced => "SENTINEL FAILOVER of a live primary",
            ClusterCrash => "kill -9 and Cluster failover",
            ClusterHandover => "CLUSTER FAILOVER",
            Reshard => "key-by-key resharding",
            AtomicMigration => "atomic slot migration",
            Pause => "CLIENT PAUSE",
            DroppedReplies => "dropped replies and connections",
            OutOfMemory => "maxmemory",
        }
    }
}

pub fn inject(fault: Fault, topology: &mut Topology, traffic: &Traffic, rng: &mut Rng) {
    let key = &SHOPS[rng.usize(..SHOPS.len())].stream();
    match (fault, topology) {
        (Crash, Topology::Single(server)) => crash(server, traffic, rng),
        (RewriteAsSnapshot | RewriteAsCommands, Topology::Single(server)) => {
            rewrite_aof(server, matches!(fault, RewriteAsSnapshot));
            crash(server, traffic, rng);
        }
        (CrashDuringRewrite, Topology::Single(server)) => {
            begin_slow_rewrite(server);
            crash(server, traffic, rng);
        }
        (Handover, Topology::Pair(servers)) => hand_over(servers),
        (ReplicaCrash, Topology::Pair([primary, replica])) => {
            // Or it would come back in the role that it was first started in.
            command(replica, "CONFIG REWRITE");
            crash(replica, traffic, rng);
            primary.wait_for_replica(replica);
        }
        (SentinelCrash, Topology::Sentinel(group)) => {
            outrun_replica(group.primary(), traffic, rng);
            group.crash_and_fail_over();
        }
        (SentinelForced, Topology::Sentinel(group)) => group.force_failover(),
        (ClusterCrash, Topology::Cluster(cluster)) => {
            let primary = cluster.owner(key);
            outrun_replica(cluster.node(primary), traffic, rng);
            cluster.crash_and_fail_over(primary);
        }
        (ClusterHandover, Topology::Cluster(cluster)) => {
            cluster.promote(cluster.replica_of(cluster.owner(key)))
        }
        (Reshard, Topology::Cluster(cluster)) => reshard(cluster, key, traffic, rng),
        (AtomicMigration, Topology::Cluster(cluster)) => migrate_atomically(cluster, key, rng),
        (Pause, topology) => pause(topology.primary_for(key), traffic, rng),
        (DroppedReplies, topology) => drop_replies(topology.primary_for(key), traffic),
        (OutOfMemory, topology) => exhaust_memory(topology.primary_for(key), traffic, rng),
        _ => unreachable!("{fault:?} is not possible in this topology"),
    }
}

fn crash(server: &mut Server, traffic: &Traffic, rng: &mut Rng) {
    server.kill();
    traffic.pause(rng.u64(..300));
    server.restart();
}

/// On loopback a replica hardly lags, so without this a failover would have nothing to lose.
fn outrun_replica(primary: &Server, traffic: &Traffic, rng: &mut Rng) {
    cut_replication(primary);
    traffic.pause(rng.u64(50..400));
}

/// Lasts until the primary restarts.
pub fn cut_replication(primary: &Server) {
    command(primary, "ACL SETUSER default -psync -sync");
    command(primary, "CLIENT KILL TYPE replica");
}

fn rewrite_aof(server: &Server, as_snapshot: bool) {
    command(server, &format!("CONFIG SET aof-use-rdb-preamble {}", if as_snapshot { "yes" } else { "no" }));
    command(server, "BGREWRITEAOF");
    let mut client = server.client();
    wait_until("the rewrite ends", || client.info_int("persistence", "aof_rewrite_in_progress") == 0);
    assert_eq!(client.info("persistence", "aof_last_bgrewrite_status"), "ok");
}

fn begin_slow_rewrite(server: &Server) {
    let temporary_files = || {
        let names =
            fs::read_dir(server.dir()).expect("the folder exists").flatten().map(|file| file.file_name());
        names.filter(|name| name.to_string_lossy().starts_with("temp-rewriteaof")).collect::<Vec<_>>()
    };
    let earlier = temporary_files();
    slow_down_saving(server, 800);
    command(server, "BGREWRITEAOF");
    // Until the child has got this far, it may still hold the port that the restart needs.
    wait_until("the rewrite is under way", || temporary_files().iter().any(|name| !earlier.contains(name)));
}

/// Makes a snapshot take about that long, however many raffles there have been.
fn slow_down_saving(server: &Server, ms: i64) {
    let keys = server.client().call("DBSIZE").int();
    command(server, &format!("CONFIG SET rdb-key-save-delay {}", ms * 1000 / keys));
}

fn hand_over(servers: &mut [Server; 2]) {
    let mut old = servers[0].client();
    wait_until("the failover starts", || old.call("FAILOVER") == "OK");
    wait_until("the failover ends", || old.info("replication", "master_failover_state") == "no-failover");
    servers.swap(0, 1);
    servers[0].wait_for_replica(&servers[1]);
}

/// Lingers between keys, so that clients and timers meet every half-moved state.
fn reshard(cluster: &Cluster, key: &str, traffic: &Traffic, rng: &mut Rng) {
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
    cluster.wait_until_settled();
}

fn migrate_atomically(cluster: &Cluster, key: &str, rng: &mut Rng) {
    let source = cluster.node(cluster.owner(key));
    // A slow snapshot leaves many writes to follow it.
    slow_down_saving(source, rng.i64(0..600));
    cluster.migrate_atomically(key, another_primary(cluster, key, rng));
    command(source, "CONFIG SET rdb-key-save-delay 0");
    cluster.wait_until_settled();
}

fn another_primary(cluster: &Cluster, key: &str, rng: &mut Rng) -> usize {
    let (mut others, owner) = (cluster.primaries(), cluster.owner(key));
    others.retain(|&node| node != owner);
    others[rng.usize(..others.len())]
}

/// Holds and leases fall due during the pause. When only writes are paused, the clients are cut off too.
fn pause(server: &Server, traffic: &Traffic, rng: &mut Rng) {
    let (half_ms, writes_only) = (rng.u64(150..350), rng.u8(..3) > 0);
    command(server, &format!("CLIENT PAUSE {} {}", 2 * half_ms, if writes_only { "WRITE" } else { "ALL" }));
    traffic.pause(half_ms);
    if writes_only {
        command(server, "CLIENT KILL TYPE normal");
    }
    traffic.pause(half_ms);
}

fn drop_replies(server: &Server, traffic: &Traffic) {
    traffic.dropping_replies.store(true, Relaxed);
    for _ in 0..3 {
        traffic.wait_for_mishaps(DROPPED_REPLY, 30);
        command(server, "CLIENT KILL TYPE normal");
    }
    traffic.dropping_replies.store(false, Relaxed);
}

fn exhaust_memory(server: &Server, traffic: &Traffic, rng: &mut Rng) {
    command(server, "CONFIG SET maxmemory 1");
    traffic.wait_for_mishaps("OOM", 10);
    traffic.pause(rng.u64(200..500));
    command(server, "CONFIG SET maxmemory 0");
}

#[track_caller]
fn command(server: &Server, line: &str) {
    let reply = server.client().call(line);
    assert!(!reply.is_error(), "{line}: {reply}");
}
