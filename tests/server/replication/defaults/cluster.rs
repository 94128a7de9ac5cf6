//! A cluster whose nodes have nothing but `loadmodule`.

use std::time::Instant;

use harness::{Cluster, ServerBuilder, wait_until};

use super::{let_pass, winners};
use crate::support::commands::error_code;
use crate::support::replicas::*;
use crate::support::steps::{prepare, stat, wait_for_stat};

/// Three primaries. The first has a replica in step, and the sale `s` with 6 of its 10 units left.
fn cluster_in_mid_sale(builder: &ServerBuilder) -> Cluster {
    let cluster = Cluster::start_with(builder, 3, 1);
    assert_eq!(cluster.owner("s"), 0);
    bring_in_step(cluster.node(0), 1);
    for line in ["SECKILL.CREATE s 10", "SECKILL.DECR s 4 ORDER early"] {
        assert!(!resend(&mut cluster.client(0), line).is_error());
    }
    cluster
}

const REPLICA: usize = 3;

#[test]
fn the_successor_of_a_dead_primary_sells_once_it_is_promoted() {
    let mut cluster = cluster_in_mid_sale(&defaults());
    cluster.crash_and_elect(0);
    let mut client = cluster.client(REPLICA);
    assert_eq!(standing(&mut client), [1, 0, 0]);
    wait_until("the cluster is up", || client.call("CLUSTER INFO").text().contains("cluster_state:ok"));
    assert_eq!(winners(&mut client, "new", 10), 6);
}

#[test]
fn a_primary_that_restarts_empty_names_the_way_out_and_its_replica_keeps_the_orders() {
    let mut cluster = cluster_in_mid_sale(&defaults());
    cluster.node_mut(0).restart();
    let mut old = cluster.client(0);
    wait_until("the node serves", || old.call("CLUSTER INFO").text().contains("cluster_state:ok"));
    let refusal = old.call("SECKILL.DECR s");
    assert!(error_code(&refusal) == "LOSTWRITES" && refusal.error().contains("FAILOVER FORCE"), "{refusal}");

    let mut new = cluster.client(REPLICA);
    prepare(&mut new, ["CLUSTER FAILOVER FORCE"]);
    wait_until("the replica is promoted", || new.call("ROLE")[0] == "master");
    cluster.wait_until_settled();
    assert_eq!(resend(&mut new, "SECKILL.DECR s 4 ORDER early"), "[OK 6 0]");
    wait_for_stat(&mut cluster.client(0), "lost_writes", 0);
}

#[test]
fn the_grace_lasts_a_node_timeout_and_runs_only_in_touch_with_most_primaries() {
    const NODE_TIMEOUT_MS: u64 = 2000;
    let mut cluster = cluster_in_mid_sale(&defaults().set("seckill.replica-grace 100"));
    let mut client = cluster.client(0);
    prepare(&mut client, [format!("CONFIG SET cluster-node-timeout {NODE_TIMEOUT_MS}")]);
    [1, 2].into_iter().for_each(|peer| cluster.node(peer).freeze());
    wait_until("it is cut off", || client.call("CLUSTER INFO").text().contains("cluster_state:fail"));
    cluster.node_mut(REPLICA).kill();
    wait_for_stat(&mut client, "replicas_missing", 1);
    let_pass(NODE_TIMEOUT_MS + 1000);
    assert_eq!(stat(&mut client, "replicas_missing"), 1);

    let start = Instant::now();
    [1, 2].into_iter().for_each(|peer| cluster.node(peer).thaw());
    wait_for_stat(&mut client, "selling", 1);
    assert!(start.elapsed().as_millis() >= u128::from(NODE_TIMEOUT_MS) * 3 / 4, "{:?}", start.elapsed());
}
