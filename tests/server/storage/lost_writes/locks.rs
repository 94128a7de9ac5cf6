//! Leases that a server may have forgotten, and the fence.

use harness::{Server, wait_for};

use super::{WITH_AOF, assert_refused};
use crate::storage::damaged::lock_from_the_future;
use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::{numbered, prepare, stat, wait_for_stat};

#[test]
fn a_forgotten_lock_is_granted_again_only_when_its_lease_has_ended() {
    let mut server = Server::start();
    let mut client = server.client();
    let replies =
        client.pipeline(["SECKILL.LOCK l 100 TOKEN first", "SECKILL.RENEW l first 3000", "PEXPIRETIME l"]);
    server.restart();
    let mut client = server.client();
    let grant = wait_for("the lock is granted", || {
        Some(client.call("SECKILL.LOCK l 1000 TOKEN second")).filter(|it| error_code(it) != "LOSTWRITES")
    });
    assert!(client.now_ms() >= replies[2].int());
    assert!(grant[1].int() > replies[0][1].int());
}

#[test]
fn a_long_lease_bars_its_own_name_and_few_others_and_no_sale() {
    for take in ["LOCK l 3600000", "LOCK l 3600000 SHARED 0", "MLOCK 2 m l 3600000"] {
        let mut server = Server::start();
        prepare(&mut server.client(), [format!("SECKILL.{take}")]);
        // A second start must not make it forget.
        server.restart();
        server.restart();
        let mut client = server.client();
        for line in ["LOCK l 1000", "LOCK l 1000 SHARED 0", "LOCK l 1000 BLOCK 100", "MLOCK 2 other l 1000"] {
            let error = assert_refused(&mut client, &format!("SECKILL.{line}"));
            assert!(error.contains(|letter: char| letter.is_ascii_digit()), "no time left in {error}");
        }
        assert!(stat(&mut client, "locks_wait_ms") > 3_000_000);
        let others = client.pipeline(numbered(100, "SECKILL.LOCK other# 1000"));
        assert!(others.iter().filter(|reply| reply.is_error()).count() <= 5);
        assert_eq!(client.pipeline(["SECKILL.CREATE s 1", "SECKILL.DECR s"]), ["1", "[OK 0 1]"]);

        prepare(&mut client, ["SECKILL.RECOVER"]);
        assert_eq!(client.call("SECKILL.LOCK l 1000 TOKEN t")[0], "t");
        assert_eq!(stat(&mut client, "locks_wait_ms"), 0);
    }
}

#[test]
fn a_lease_that_keep_or_a_watchdog_lengthened_is_covered() {
    let mut server = Server::start();
    let mut client = server.client();
    prepare(&mut client, ["SECKILL.LOCK kept 1000 TOKEN t", "SECKILL.UNLOCK kept t KEEP 3600000"]);
    prepare(&mut client, ["SECKILL.LOCK watched 3000 WATCHDOG 3600000"]);
    let first_end = client.call("PEXPIRETIME watched").int();
    let end = wait_for("it is renewed", || {
        Some(client.call("PEXPIRETIME watched").int()).filter(|it| *it > first_end)
    });
    server.restart();
    let mut client = server.client();
    wait_for("it is granted", || (!client.call("SECKILL.LOCK watched 1000").is_error()).then_some(()));
    assert!(client.now_ms() >= end);
    assert_refused(&mut client, "SECKILL.LOCK kept 1000");
}

#[test]
fn a_crash_that_lost_nothing_bars_no_lock() {
    let mut server = Server::builder().set(WITH_AOF).start();
    prepare(&mut server.client(), ["SECKILL.LOCK l 3600000 TOKEN t", "SECKILL.UNLOCK l t"]);
    server.restart();
    assert_eq!(server.client().call("SECKILL.LOCK l 1000 TOKEN next")[0], "next");
}

/// Has `server` grant and free a lock with a fence that is ahead of the clock, as it is after the clock has
/// stepped back, and gives that fence.
fn grant_ahead_of_the_clock(server: &Server) -> i64 {
    let mut client = server.client();
    prepare(&mut client, ["DEBUG SET-SKIP-CHECKSUM-VALIDATION 1", "SECKILL.LOCK model 600000"]);
    let future = lock_from_the_future(client.call("DUMP model").bytes());
    assert_eq!(client.call_args(&[&b"RESTORE"[..], b"future", b"600000", &future]), "OK");
    prepare(&mut client, ["DEL future model"]);
    let fence = client.call("SECKILL.LOCK l 600000 TOKEN t")[1].int();
    assert!(fence > 1 << 52);
    prepare(&mut client, ["SECKILL.UNLOCK l t"]);
    fence
}

#[test]
fn the_fence_does_not_fall_after_a_restart_with_the_clock_behind() {
    let stops: [fn(&mut Server); 2] = [Server::kill, |server| server.shut_down("SHUTDOWN")];
    for stop in stops {
        let mut server = Server::start();
        let fence = grant_ahead_of_the_clock(&server);
        stop(&mut server);
        server.restart();
        let mut client = server.client();
        prepare(&mut client, ["SECKILL.RECOVER"]);
        assert!(client.call("SECKILL.LOCK l 1000")[1].int() > fence);
    }
}

#[test]
fn the_fence_does_not_fall_after_a_promotion_with_the_clock_behind() {
    let (primary, early, _) = pair_in_step(patient());
    prepare(&mut early.client(), ["DEBUG SET-SKIP-CHECKSUM-VALIDATION 1"]);
    let fence = grant_ahead_of_the_clock(&primary);
    // This one's snapshot has no lock in it.
    let late = defaults().start();
    follow(&late, &primary);
    bring_in_step(&primary, 2);
    for replica in [early, late] {
        assert!(promote(&replica).call("SECKILL.LOCK l 1000")[1].int() > fence);
    }
}

#[test]
fn a_lock_that_was_restored_is_barred_like_one_that_was_granted_here() {
    let (source, mut target) = (Server::start(), Server::start());
    let migrate = format!("MIGRATE 127.0.0.1 {} l 0 60000", target.port());
    prepare(&mut source.client(), ["SECKILL.LOCK l 3600000", &migrate]);
    wait_for_stat(&mut target.client(), "scheduled_tasks", 0);
    target.restart();
    assert_refused(&mut target.client(), "SECKILL.LOCK l 1000");
}
