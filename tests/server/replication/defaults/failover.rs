//! Promotions by hand, while the old primary still has clients.

use harness::wait_until;

use super::{assert_refuses, winners};
use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::{prepare, wait_for_stat};

#[test]
fn a_cut_link_and_a_promotion_sell_no_unit_twice_and_make_no_second_holder() {
    let (primary, replica, mut old) = pair_in_step(defaults());
    assert_eq!(resend(&mut old, "SECKILL.DECR s 4 ORDER early")[0], "OK");
    assert_eq!(resend(&mut old, "SECKILL.LOCK early 600000 TOKEN first")[0], "first");
    cut_link(&primary, &replica);
    assert_eq!(winners(&mut old, "old", 10), 0);
    assert_eq!(error_code(&old.call("SECKILL.LOCK late 600000 TOKEN first")), "NOREPLICAS");

    let mut new = promote(&replica);
    assert_eq!(winners(&mut new, "new", 10), 6);
    assert_eq!(new.call("SECKILL.LOCK early 600000 TOKEN second"), "nil");
    assert_eq!(new.call("SECKILL.LOCK late 600000 TOKEN second")[0], "second");
    assert_eq!(standing(&mut new), [1, 0, 0]);
}

#[test]
fn a_promotion_beside_a_live_primary_sells_the_stock_once() {
    let (_primary, replica, mut old) = pair_in_step(defaults());
    let mut new = promote(&replica);
    assert_eq!([winners(&mut old, "old", 10), winners(&mut new, "new", 20)], [0, 10]);
}

#[test]
fn every_winner_has_an_order_after_a_promotion_under_load() {
    let (primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["DEL s"]);
    let winners = winners_during(&primary, || {
        promote(&replica);
        prepare(&mut client, [format!("REPLICAOF 127.0.0.1 {}", replica.port())]);
    });
    assert_eq!(missing_on(&replica, &winners), NONE);
}

#[test]
fn a_primary_that_restarts_waits_for_the_replica_that_it_had() {
    let (mut primary, replica, _) = pair_in_step(patient().set("appendonly yes\nappendfsync always"));
    primary.kill();
    assert_eq!(winners(&mut promote(&replica), "new", 10), 10);
    // A second start must not make it forget.
    for _ in 0..2 {
        primary.restart();
        assert_refuses(&mut primary.client());
        assert_eq!(standing(&mut primary.client()), [0, 0, 1]);
    }
}

#[test]
fn a_primary_that_restarts_sells_once_its_replica_is_back() {
    let (mut primary, replica, _) = pair_in_step(patient());
    primary.shut_down("SHUTDOWN SAVE");
    primary.restart();
    wait_until_online(&primary, &replica);
    assert_eq!(resend(&mut primary.client(), "SECKILL.DECR s ORDER o")[0], "OK");
    assert_eq!(standing(&mut primary.client()), [1, 1, 0]);
}

#[test]
fn being_demoted_forgets_the_replicas() {
    let (primary, replica, mut client) = pair_in_step(patient());
    promote(&replica);
    wait_for_stat(&mut client, "replicas_missing", 1);
    follow(&primary, &replica);
    drop(replica);
    let mut client = promote(&primary);
    assert_eq!(client.call("SECKILL.DECR s"), "[OK 9 1]");
    assert_eq!(standing(&mut client), [1, 0, 0]);
}

#[test]
fn a_coordinated_failover_needs_no_grace() {
    let (primary, replica, mut client) = pair_in_step(patient());
    prepare(&mut client, ["SECKILL.DECR s", "FAILOVER"]);
    wait_until("the replica is promoted", || replica.client().call("ROLE")[0] == "master");
    assert_eq!(replica.client().call("SECKILL.DECR s"), "[OK 8 1]");
    replica.assert_replica_matches(&primary);
}
