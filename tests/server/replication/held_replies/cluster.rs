//! Held replies while a cluster's primary or a slot changes hands.

use harness::{Cluster, wait_until};

use super::failover::{assert_lost_and_unknown, doomed_replies};
use super::{NONE, assert_at_rest, builder, held, is_unknown, missing_on, wait_until_online, winners_during};
use crate::support::commands::{asking, error_code};
use crate::support::steps::{only_reply, prepare};

/// Primaries with a replica each, and the one that serves the sale `s`.
fn cluster_of(primaries: usize) -> (Cluster, usize) {
    let cluster = Cluster::start_with(&builder(), primaries, primaries);
    for primary in 0..primaries {
        wait_until_online(cluster.node(primary), cluster.node(cluster.replica_of(primary)));
    }
    let owner = cluster.owner("s");
    (cluster, owner)
}

#[test]
fn a_takeover_fails_the_replies_that_are_held() {
    let (cluster, old) = cluster_of(1);
    let new = cluster.replica_of(old);
    let mut promoter = cluster.client(new);
    let clients = doomed_replies(cluster.node(old), cluster.node(new));
    // The command is there when the replica thaws, and runs before it can read all that it missed.
    promoter.send("CLUSTER FAILOVER TAKEOVER");
    cluster.node(new).thaw();
    assert_eq!(promoter.read(), "OK");
    cluster.wait_until_settled();
    assert_lost_and_unknown(cluster.node(new), clients);

    wait_until_online(cluster.node(new), cluster.node(old));
    assert_eq!(promoter.call("SECKILL.DECR s ORDER lost"), "[OK 9 1]");
    cluster.nodes().iter().for_each(assert_at_rest);
}

#[test]
fn every_winner_during_a_failover_or_a_takeover_has_an_order() {
    let (cluster, _) = cluster_of(1);
    let take_over = |cluster: &Cluster, replica| {
        prepare(&mut cluster.client(replica), ["CLUSTER FAILOVER TAKEOVER"]);
        cluster.wait_until_settled();
    };
    for promote in [Cluster::promote, take_over] {
        let old = cluster.primaries()[0];
        let new = cluster.replica_of(old);
        prepare(&mut cluster.client(old), ["DEL s"]);
        let winners = winners_during(cluster.node(old), || promote(&cluster, new));
        assert_eq!(missing_on(cluster.node(new), &winners), NONE);
        wait_until_online(cluster.node(new), cluster.node(old));
    }
    cluster.nodes().iter().for_each(assert_at_rest);
}

/// A redirection would have the client send a purchase again that has been made.
#[test]
fn a_held_reply_is_not_redirected_when_its_key_and_its_slot_leave() {
    let (cluster, from) = cluster_of(2);
    let (mut source, mut target) = (cluster.client(from), cluster.client(1 - from));
    let replica = cluster.node(cluster.replica_of(from));
    prepare(&mut source, ["SECKILL.CREATE s 10"]);
    let moving = cluster.begin_move("s", 1 - from);
    replica.freeze();
    let mut buyer = held(cluster.node(from), "SECKILL.DECR s");
    assert!(cluster.move_key(moving, "s"));
    assert_eq!(asking(&mut target, "SECKILL.DECR s"), "[OK 8 1]");

    let id = target.call("CLUSTER MYID");
    prepare(&mut target, [format!("CLUSTER SETSLOT {} NODE {id}", moving.slot)]);
    wait_until("the source hears of it", || error_code(&source.call("EXISTS s")) == "MOVED");
    // The server looks for blocked clients to redirect ten times a second or more.
    prepare(&mut source, ["DEBUG SLEEP 0.1"]);
    prepare(&mut source, ["DEBUG SLEEP 0.1"]);
    replica.thaw();
    let reply = only_reply(&mut buyer);
    assert!(reply == "[OK 9 1]" || is_unknown(Some(&reply)), "{reply}");
    cluster.node(from).assert_replica_matches(replica);
    assert_eq!([source.call("DBSIZE"), replica.client().call("DBSIZE")], ["0", "0"]);
    cluster.nodes().iter().for_each(assert_at_rest);
}

#[test]
fn every_winner_during_a_slot_migration_has_an_order() {
    let (cluster, _) = cluster_of(2);
    let ways = [Cluster::reshard, Cluster::migrate_atomically];
    for migrate in &ways[..1 + usize::from(cluster.migrates_atomically())] {
        let from = cluster.owner("s");
        let to = 1 - from;
        prepare(&mut cluster.client(from), ["DEL s"]);
        let winners = winners_during(cluster.node(from), || migrate(&cluster, "s", to));
        assert_eq!(missing_on(cluster.node(to), &winners), NONE);
        assert_eq!(cluster.client(to).call("SECKILL.DECR s")[0], "OK");
        for primary in [from, to] {
            cluster.node(primary).assert_replica_matches(cluster.node(cluster.replica_of(primary)));
        }
    }
    cluster.nodes().iter().for_each(assert_at_rest);
}
