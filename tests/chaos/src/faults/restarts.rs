//! Crashes of a single server, whose AOF has every answered write.

use std::fs;

use fastrand::Rng;
use harness::{Server, wait_until};

use crate::topology::command;
use crate::traffic::Traffic;

pub fn crash(server: &mut Server, traffic: &Traffic, rng: &mut Rng) {
    server.kill();
    traffic.pause(rng.u64(..300));
    server.restart();
    assert!(!has_lost_writes(server), "a false alarm stops the shop");
}

fn has_lost_writes(server: &Server) -> bool {
    server.client().info_int("seckill", "seckill_lost_writes") == 1
}

pub fn has_lost_sales(server: &Server) -> bool {
    let log = server.log();
    let this_run = log.rsplit("just started").next().unwrap_or_default();
    this_run.contains("Selling has stopped: this server has lost writes")
}

pub fn rewrite_aof(server: &Server, as_snapshot: bool) {
    command(server, &format!("CONFIG SET aof-use-rdb-preamble {}", if as_snapshot { "yes" } else { "no" }));
    command(server, "BGREWRITEAOF");
    let mut client = server.client();
    wait_until("the rewrite ends", || client.info_int("persistence", "aof_rewrite_in_progress") == 0);
    assert_eq!(client.info("persistence", "aof_last_bgrewrite_status"), "ok");
}

pub fn begin_slow_rewrite(server: &Server) {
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
pub fn slow_down_saving(server: &Server, ms: i64) {
    let keys = server.client().call("DBSIZE").int();
    command(server, &format!("CONFIG SET rdb-key-save-delay {}", ms * 1000 / keys));
}
