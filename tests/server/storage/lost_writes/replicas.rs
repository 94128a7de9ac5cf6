//! Lost writes on a primary that has replicas, and on a replica.

use harness::{Server, wait_until};

use super::{WITH_SNAPSHOTS, assert_goes_on, assert_refused, assert_stopped, in_mid_sale};
use crate::support::replicas::*;
use crate::support::steps::{prepare, stat, wait_for_stat};

/// The primary has come back empty, and has turned away its replica, which has 6 units left.
fn emptied_primary(stop: fn(&mut Server)) -> (Server, Server) {
    let (mut primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["SECKILL.DECR s 4 ORDER early"]);
    stop(&mut primary);
    primary.restart();
    let mut client = primary.client();
    wait_until("the replica has asked", || {
        assert_eq!(client.info_int("stats", "sync_full"), 0, "the replica was let in");
        client.info_int("stats", "total_error_replies") >= 2
    });
    (primary, replica)
}

#[test]
fn a_primary_that_lost_writes_lets_no_replica_copy_it_and_is_cured_by_following_one() {
    // With a replica, even a clean shutdown without persistence loses what others may rely on.
    for stop in [Server::kill, |server: &mut Server| server.shut_down("SHUTDOWN")] {
        let (primary, replica) = emptied_primary(stop);
        assert_stopped(&primary);
        let error = assert_refused(&mut primary.client(), "SECKILL.DECR s");
        assert!(error.to_lowercase().contains("promote"), "{error}");
        assert!(primary.client().call("SYNC").is_error());
        assert_eq!(replica.client().call("SECKILL.ORDER s early").field("state"), "sold");

        promote(&replica);
        follow(&primary, &replica);
        wait_for_stat(&mut primary.client(), "lost_writes", 0);
        promote(&primary);
        assert_goes_on(&primary, 6);
    }
}

#[test]
fn only_sentinels_get_an_error_for_ping() {
    let (primary, _replica) = emptied_primary(Server::kill);
    let mut sentinel = primary.client();
    prepare(&mut sentinel, ["CLIENT SETNAME sentinel-0123abcd-cmd"]);
    wait_until("PING fails", || sentinel.call("PING").is_error());
    assert_eq!(primary.client().call("PING"), "PONG");
    prepare(&mut primary.client(), ["SECKILL.RECOVER"]);
    assert_eq!(sentinel.call("PING"), "PONG");
}

#[test]
fn recover_lets_the_replica_copy_the_primary() {
    let (primary, replica) = emptied_primary(Server::kill);
    prepare(&mut primary.client(), ["SECKILL.RECOVER"]);
    assert_goes_on(&primary, 10);
    primary.assert_replica_matches(&replica);
}

#[test]
fn a_replica_that_restarts_raises_no_alarm_once_it_has_caught_up() {
    for stop in [Server::kill, |server: &mut Server| server.shut_down("SHUTDOWN")] {
        let (primary, mut replica, mut client) = pair_in_step(patient().set(WITH_SNAPSHOTS));
        replica.configure(&format!("replicaof 127.0.0.1 {}", primary.port()));
        prepare(
            &mut client,
            ["SECKILL.DECR s 4", "SECKILL.LOCK fresh 600000 TOKEN t", "SECKILL.UNLOCK fresh t"],
        );
        stop(&mut replica);
        replica.restart();
        wait_until_online(&primary, &replica);
        wait_for_stat(&mut client, "selling", 1);
        promote(&replica);
        assert_goes_on(&replica, 6);
    }
}

#[test]
fn a_replica_that_lost_acknowledged_writes_is_stopped_if_it_is_promoted_before_it_catches_up() {
    let (mut primary, mut replica, mut client) = pair_in_step(patient());
    replica.configure(&format!("replicaof 127.0.0.1 {}", primary.port()));
    prepare(&mut client, ["SECKILL.DECR s 4", "SECKILL.LOCK l 600000"]);
    primary.kill();
    replica.restart();
    let mut client = promote(&replica);
    assert_stopped(&replica);
    assert_refused(&mut client, "SECKILL.LOCK l 600000");
}

#[test]
fn a_replica_that_could_not_apply_a_write_has_lost_writes_until_a_full_copy() {
    for is_copied_again in [false, true] {
        let (primary, replica, mut client) = pair_in_step(patient());
        let mut there = replica.client();
        prepare(&mut there, ["CONFIG SET replica-read-only no", "DEL s"]);
        client.call("SECKILL.DECR s 4 NOWAIT");
        wait_for_stat(&mut there, "lost_writes", 1);
        // A partial resynchronisation brings nothing back.
        prepare(&mut client, ["CLIENT KILL TYPE replica"]);
        wait_until_online(&primary, &replica);
        if is_copied_again {
            prepare(&mut client, ["DEBUG CHANGE-REPL-ID", "CLIENT KILL TYPE replica"]);
            wait_for_stat(&mut there, "lost_writes", 0);
            primary.wait_for_replica(&replica);
        }
        // The replica may have asked for a full copy by itself.
        let has_sale = there.call("EXISTS s") == "1";
        assert_eq!(stat(&mut there, "lost_writes"), i64::from(!has_sale));
        promote(&replica);
        if has_sale { assert_goes_on(&replica, 6) } else { assert_stopped(&replica) }
    }
}

#[test]
fn a_replica_that_goes_back_to_its_snapshot_has_lost_writes() {
    let (_primary, replica, mut client) = pair_in_step(patient());
    let mut there = replica.client();
    prepare(&mut there, ["DEBUG RELOAD"]);
    assert_eq!(stat(&mut there, "lost_writes"), 0);
    prepare(&mut client, ["SECKILL.DECR s"]);
    prepare(&mut there, ["DEBUG RELOAD NOSAVE"]);
    promote(&replica);
    assert_stopped(&replica);
}

#[test]
fn a_crash_after_a_first_full_copy_is_a_loss_unless_the_copy_came_through_the_disk() {
    for load in ["on-empty-db", "disabled"] {
        let primary = in_mid_sale(defaults());
        let mut replica = defaults().set(format!("repl-diskless-load {load}")).start();
        follow(&replica, &primary);
        promote(&replica);
        replica.restart();
        if load == "disabled" { assert_goes_on(&replica, 6) } else { assert_stopped(&replica) }
    }
}
