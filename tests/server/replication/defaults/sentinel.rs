//! A real Sentinel, and servers with nothing but `loadmodule`.

use harness::{SentinelGroup, wait_until};

use super::winners;
use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::stat;

/// The sale `s` has 6 of its 10 units left, and the lock `l` is held.
fn group_in_mid_sale() -> SentinelGroup {
    let group = SentinelGroup::start(&defaults());
    let mut client = group.primary().client();
    bring_in_step(group.primary(), 1);
    for line in ["CREATE s 10 STREAM events", "DECR s 4 ORDER early", "LOCK l 600000 TOKEN first"] {
        assert!(!resend(&mut client, &format!("SECKILL.{line}")).is_error());
    }
    group
}

#[track_caller]
fn assert_sells_the_rest(group: &SentinelGroup) {
    let mut client = group.primary().client();
    assert_eq!(resend(&mut client, "SECKILL.DECR s 4 ORDER early"), "[OK 6 0]");
    assert_eq!(resend(&mut client, "SECKILL.DECR s 6 ORDER rest")[0], "OK");
    assert_eq!(client.pipeline(["SECKILL.DECR s", "SECKILL.LOCK l 1000"]), ["[SOLDOUT 0 0]", "nil"]);
    wait_until("each order has one event", || client.call("XLEN events") == "2");
}

#[test]
fn a_killed_primary_is_replaced_and_comes_back_as_a_sound_replica() {
    let mut group = group_in_mid_sale();
    group.crash_and_fail_over();
    assert_sells_the_rest(&group);
    group.primary().assert_replica_matches(group.replica());
    assert_eq!(stat(&mut group.replica().client(), "lost_writes"), 0);
}

#[test]
fn a_frozen_primary_sells_nothing_when_it_thaws_after_its_replacement() {
    let group = group_in_mid_sale();
    let (old, mut stale) = (group.primary(), group.primary().client());
    old.freeze();
    group.wait_for_replacement_of(old);
    assert_sells_the_rest(&group);
    old.thaw();
    // The connection is closed when the server is demoted.
    wait_until("the old primary is demoted", || {
        let reply = stale.try_call("SECKILL.DECR s ORDER late");
        assert!(reply.iter().all(|reply| reply.is_error()), "{reply:?}");
        !reply.is_ok_and(|reply| error_code(&reply) != "READONLY")
    });
    group.wait_until_settled();
    group.primary().assert_replica_matches(old);
}

#[test]
fn a_primary_that_restarts_empty_before_any_failover_is_replaced() {
    let mut group = group_in_mid_sale();
    group.primary_mut().restart();
    let old = group.primary();
    let mut client = old.client();
    client.call("SECKILL.CREATE s 10");
    assert_eq!(winners(&mut client, "again", 10), 0);
    group.wait_for_replacement_of(old);
    assert_sells_the_rest(&group);
    group.wait_until_settled();
    group.primary().assert_replica_matches(old);
    assert_eq!(stat(&mut old.client(), "lost_writes"), 0);
}

#[test]
fn a_killed_replica_stops_the_sale_for_one_grace() {
    let mut group = group_in_mid_sale();
    group.replica_mut().kill();
    assert_eq!(winners(&mut group.primary().client(), "refused", 1), 0);
    // That purchase may have been made before the primary knew.
    let mut client = group.primary().client();
    assert_eq!(resend(&mut client, "SECKILL.DECR s ORDER refused0")[0], "OK");
    assert_eq!(winners(&mut client, "later", 10), 5);
}
