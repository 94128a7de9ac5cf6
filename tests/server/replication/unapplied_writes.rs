//! A replicated write that does not fit the replica's value changes nothing there, and is counted.

use harness::{Client, Server, wait_until};

use crate::support::steps::{atomically, digest, prepare, stat};

/// A primary with a sale and a lock, and its replica, on which `drift` has changed them.
fn drifted(drift: &[&str]) -> (Server, Server, Client) {
    let primary = Server::builder().set("seckill.wait-replicas 0").start();
    let replica = primary.start_replica();
    prepare(&mut primary.client(), ["SECKILL.CREATE sale 9", "SECKILL.LOCK lock 600000 TOKEN t"]);
    primary.wait_for_replica(&replica);
    let mut there = replica.client();
    prepare(&mut there, ["CONFIG SET replica-read-only no"].iter().chain(drift));
    (primary, replica, there)
}

#[test]
fn an_expiry_of_two_holds_is_not_applied_to_one() {
    let (primary, replica, mut there) = drifted(&["SECKILL.DECR sale ORDER second"]);
    let mut here = primary.client();
    let holds = ["first", "second"].map(|order| format!("SECKILL.DECR sale ORDER {order} HOLD 1"));
    // Both fall due before the timer can run.
    prepare(&mut here, atomically(holds.into_iter().chain(["DEBUG SLEEP 0.01".into()])));
    wait_until("both have expired", || here.call("SECKILL.INFO sale").field("held") == "0");
    primary.wait_for_replica(&replica);
    assert_eq!(there.call("SECKILL.ORDER sale first").field("state"), "held");
    assert_eq!(stat(&mut there, "unapplied_replicated_writes"), 2);
}

#[test]
fn a_write_that_does_not_fit_leaves_the_replica_as_it_was() {
    let batch = "SECKILL.BATCH sale PURCHASES 3 1 ann first note 1 bob second note 1 cy third note";
    for (drift, write) in [
        ("SECKILL.DECR sale ORDER third", batch),
        ("SECKILL.DECR sale 7", batch),
        ("DEL sale", "SECKILL.DECR sale ORDER o"),
        ("SET sale text", "SECKILL.RESTOCK sale 1 r"),
        ("DEL lock", "SECKILL.LOCK lock 900000 TOKEN t ENTRY inner"),
    ] {
        let (primary, replica, mut there) = drifted(&[drift]);
        let before = digest(&replica);
        prepare(&mut primary.client(), [write]);
        primary.wait_for_replica(&replica);
        assert_eq!(digest(&replica), before, "{drift}");
        assert_eq!(stat(&mut there, "unapplied_replicated_writes"), 1, "{drift}");
        assert_eq!(stat(&mut primary.client(), "unapplied_replicated_writes"), 0);
        assert!(replica.log().contains("Refused"), "{}", replica.log());
    }
}
