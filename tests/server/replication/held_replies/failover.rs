//! A primary that dies or is demoted, by hand or by Sentinel.

use harness::{Client, SentinelGroup, Server, wait_until};

use super::{
    AWAITING, NONE, assert_at_rest, assert_unknown, builder, cut_off, held, held_on, is_unknown, missing_on,
    pair, replica_of, wait_until_online, winners_during,
};
use crate::support::commands::error_code;
use crate::support::steps::{numbered, only_reply, prepare, stat, wait_for_stat, waiting};

/// 20 buyers who never send `WAIT` want 10 units. The replica is cut off after four, the primary dies after
/// eight, and the rest come to the new primary, followed by those who had no answer. Gives how many were told
/// that they had won, and how many of those have no order.
fn sell_through_a_crash(wait_replicas: u32) -> (usize, usize) {
    let builder = builder().set(format!("seckill.wait-replicas {wait_replicas}"));
    let mut primary = builder.clone().start();
    let replica = replica_of(&primary, builder.clone());
    let orders: Vec<_> = numbered(20, "o#").collect();
    let purchase = |order: &String| format!("SECKILL.DECR s ORDER {order}");
    let buy = |server: &Server, orders: &[String]| -> Vec<String> {
        orders.iter().filter(|order| server.client().call(purchase(order))[0] == "OK").cloned().collect()
    };
    prepare(&mut primary.client(), ["SECKILL.CREATE s 10"]);
    let mut winners = buy(&primary, &orders[..4]);
    primary.wait_for_replica(&replica);

    cut_off(&primary, &replica);
    let mut unanswered = Vec::new();
    if wait_replicas == 0 {
        winners.extend(buy(&primary, &orders[4..8]));
        primary.kill();
    } else {
        let buyers: Vec<_> = orders[4..8].iter().map(|order| held(&primary, &purchase(order))).collect();
        primary.kill();
        buyers.into_iter().for_each(assert_unknown);
        unanswered.extend_from_slice(&orders[4..8]);
    }

    replica.thaw();
    prepare(&mut replica.client(), ["REPLICAOF NO ONE"]);
    let _new_replica = replica_of(&replica, builder);
    winners.extend(buy(&replica, &[&orders[8..], &unanswered].concat()));
    (winners.len(), missing_on(&replica, &winners).len())
}

#[test]
fn a_crash_oversells_unless_replies_wait() {
    assert_eq!(sell_through_a_crash(0), (14, 4));
    assert_eq!(sell_through_a_crash(1), (10, 0));
}

/// Clients whose replies are held, for writes that the replica will never have.
pub struct Doomed {
    buyers: [Client; 2],
    waiter: Client,
}

pub fn doomed_replies(primary: &Server, replica: &Server) -> Doomed {
    prepare(&mut primary.client(), ["SECKILL.CREATE s 10", "SECKILL.LOCK {s}:l 600000"]);
    let waiter = waiting(primary, primary.client(), "SECKILL.LOCK {s}:l 600000 TOKEN lost BLOCK 0");
    cut_off(primary, replica);
    // Valkey does not close or unblock a client that takes redirections. Redis has no such option.
    let mut redirectable = primary.client();
    redirectable.call("CLIENT CAPA redirect");
    let purchase = "SECKILL.DECR s ORDER lost";
    let buyers = [held(primary, purchase), held_on(primary, redirectable, purchase)];
    prepare(&mut primary.client(), ["DEL {s}:l"]);
    wait_for_stat(&mut primary.client(), AWAITING, 3);
    Doomed { buyers, waiter }
}

#[track_caller]
pub fn assert_lost_and_unknown(new_primary: &Server, mut clients: Doomed) {
    clients.buyers.into_iter().for_each(assert_unknown);
    // A waiter is blocked on its key, so a cluster may redirect it. To ask for the lock again is safe.
    let reply = clients.waiter.try_read().map_err(|error| assert!(!error.is_timeout())).ok();
    assert!(is_unknown(reply.as_ref()) || reply.iter().any(|it| error_code(it) == "MOVED"), "{reply:?}");
    assert!(new_primary.client().call("SECKILL.ORDER s lost").is_nil(), "the write was meant to be lost");
}

#[test]
fn replicaof_fails_the_replies_that_are_held() {
    let (primary, replica, mut client) = pair();
    let mut promoter = replica.client();
    let clients = doomed_replies(&primary, &replica);
    prepare(&mut client, [&format!("REPLICAOF 127.0.0.1 {}", replica.port()), "CLIENT KILL TYPE replica"]);
    promoter.send("REPLICAOF NO ONE");
    replica.thaw();
    assert_eq!(promoter.read(), "OK");
    assert_lost_and_unknown(&replica, clients);

    wait_until_online(&replica, &primary);
    assert_eq!(promoter.call("SECKILL.DECR s ORDER lost"), "[OK 9 1]");
    assert_at_rest(&primary);
}

#[test]
fn a_forced_failover_fails_the_replies_that_are_held() {
    let (primary, replica, mut client) = pair();
    let clients = doomed_replies(&primary, &replica);
    prepare(&mut client, [format!("FAILOVER TO 127.0.0.1 {} FORCE TIMEOUT 1", replica.port())]);
    wait_until("the primary has given way", || client.call("ROLE")[0] != "master");
    prepare(&mut client, ["CLIENT KILL TYPE replica"]);
    replica.thaw();
    wait_until("the replica is promoted", || replica.client().call("ROLE")[0] == "master");
    assert_lost_and_unknown(&replica, clients);
    assert_at_rest(&primary);
}

#[test]
fn a_failover_that_is_aborted_leaves_the_replies_held() {
    let (primary, replica, mut client) = pair();
    replica.freeze();
    let mut buyer = held(&primary, "SECKILL.DECR s");
    prepare(&mut client, ["FAILOVER"]);
    prepare(&mut client, ["FAILOVER ABORT"]);
    assert_eq!(stat(&mut client, AWAITING), 1);
    replica.thaw();
    assert_eq!(only_reply(&mut buyer), "[OK 9 1]");
}

#[test]
fn every_winner_during_a_failover_has_an_order() {
    let primary = builder().start();
    let replica = replica_of(&primary, builder());
    let winners = winners_during(&primary, || {
        prepare(&mut primary.client(), ["FAILOVER"]);
        wait_until_online(&replica, &primary);
    });
    assert_eq!(missing_on(&replica, &winners), NONE);
    [&primary, &replica].into_iter().for_each(assert_at_rest);
}

fn sentinel_group() -> SentinelGroup {
    let group = SentinelGroup::start(&builder());
    wait_until_online(group.primary(), group.replica());
    group
}

#[test]
fn under_sentinel_a_crash_loses_only_writes_that_were_not_answered() {
    let mut group = sentinel_group();
    let clients = doomed_replies(group.primary(), group.replica());
    group.primary_mut().kill();
    group.replica().thaw();
    group.crash_and_fail_over();
    assert_lost_and_unknown(group.primary(), clients);
    wait_until_online(group.primary(), group.replica());
    assert_eq!(group.primary().client().call("SECKILL.DECR s ORDER lost"), "[OK 9 1]");
}

/// For a while both servers are primaries, and the buyers stay with the old one.
#[test]
fn under_sentinel_every_winner_during_a_forced_failover_has_an_order() {
    let group = sentinel_group();
    let winners = winners_during(group.primary(), || group.force_failover());
    assert_eq!(missing_on(group.primary(), &winners), NONE);
    group.servers().iter().for_each(assert_at_rest);
}
