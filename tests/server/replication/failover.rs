//! What a failover keeps, and what a primary does while one is under way.

use harness::{SentinelGroup, wait_until};

use crate::support::commands::error_code;
use crate::support::replicas::{cut_link, defaults, patient, promote};

#[test]
fn without_held_replies_a_failover_makes_two_holders_whom_the_fence_tells_apart() {
    let primary = defaults().set("seckill.wait-replicas 0").start();
    let replica = primary.start_replica();
    cut_link(&primary, &replica);
    let first = primary.client().call("SECKILL.LOCK lock 600000 TOKEN first");
    let second = promote(&replica).call("SECKILL.LOCK lock 600000 TOKEN second");
    assert_eq!([&first[0], &second[0]], ["first", "second"]);
    assert!(second[1].int() > first[1].int());
}

#[test]
fn a_resent_lock_is_freed_by_one_unlock_after_sentinel_replaces_a_dead_primary() {
    let mut group = SentinelGroup::start(&patient());
    let mut client = group.primary().client();
    let grants = client.pipeline(["SECKILL.LOCK lock 600000 TOKEN a"; 5]);
    client.pipeline(["SECKILL.CREATE sale 1 STREAM events", "SECKILL.DECR sale ORDER o HOLD 1000"]);
    assert_eq!(client.call("WAIT 1 0"), "1");
    group.crash_and_fail_over();

    let mut client = group.primary().client();
    assert_eq!(client.pipeline(["SECKILL.UNLOCK lock a", "EXISTS lock"]), ["1", "0"]);
    assert!(client.call("SECKILL.LOCK lock 600000")[1].int() > grants[4][1].int());
    wait_until("the hold expires", || client.call("SECKILL.ORDER sale o").field("state") == "expired");
    wait_until("its event is out", || client.call("XLEN events") == "2");
    group.primary().assert_replica_matches(group.replica());
}

#[test]
fn nothing_is_written_while_a_failover_waits_for_the_replica() {
    let old = patient().start();
    let new = old.start_replica();
    let (mut client, mut waiter) = (old.client(), old.client());
    client.call("SECKILL.LOCK lock 600000 TOKEN holder");
    waiter.send("SECKILL.LOCK lock 600000 TOKEN waiter BLOCK 0");
    wait_until("the client waits", || client.info_int("seckill", "seckill_waiters") == 1);

    // One write puts a hold, a lease and a watchdog's renewal due within the failover, which the paused
    // replica holds up.
    new.client().call("CLIENT PAUSE 600000 WRITE");
    let replies = client.pipeline([
        "SECKILL.CREATE sale 1 STREAM events NOWAIT",
        "SECKILL.DECR sale ORDER o HOLD 100 NOWAIT",
        "SECKILL.LOCK watched 100 WATCHDOG 600000 NOWAIT",
        "PEXPIRE lock 100",
        "FAILOVER",
    ]);
    assert_eq!(replies[4], "OK");
    let (offset, start) = (client.info("replication", "master_repl_offset"), client.now_ms());
    wait_until("everything is overdue", || client.now_ms() > start + 300);
    assert_eq!(client.info("replication", "master_repl_offset"), offset);

    new.client().call("CLIENT UNPAUSE");
    assert_eq!(error_code(&waiter.read()), "UNBLOCKED");
    let mut client = new.client();
    wait_until("the hold expires", || client.call("XLEN events") == "2");
    assert_eq!(client.call("EXISTS lock watched"), "0");
    new.assert_replica_matches(&old);
}
