//! A replica that restarts counts as a primary for a moment, until its first cron.

use harness::{Cluster, Server, wait_until};

use crate::support::steps::{prepare, stat};

#[test]
fn a_replica_keeps_a_lock_whose_lease_has_ended_in_its_snapshot_and_was_renewed_since() {
    let mut cluster = Cluster::start_with(&Server::builder(), 1, 1);
    let (mut client, mut there) = (cluster.client(0), cluster.client(1));
    let mut first_end_ms = 0;
    wait_until("the lock is renewed after the replica's snapshot", || {
        prepare(&mut client, ["SECKILL.LOCK l 1000 TOKEN t"]);
        first_end_ms = client.call("PEXPIRETIME l").int();
        cluster.node(0).wait_for_replica(cluster.node(1));
        prepare(&mut there, ["SAVE"]);
        client.call("SECKILL.RENEW l t 600000") == "1"
    });
    wait_until("the first lease has ended", || client.now_ms() > first_end_ms);

    cluster.node_mut(1).restart();
    cluster.node(0).assert_replica_matches(cluster.node(1));
    assert_eq!(stat(&mut cluster.client(1), "lost_writes"), 0);
}
