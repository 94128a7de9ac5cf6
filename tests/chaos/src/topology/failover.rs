//! Replacing a primary: by Sentinels, by the cluster, or for a plain pair by an operator.
//!
//! Sentinels and clusters get a short timeout only while a failover is due. Otherwise a busy machine could start
//! one in the middle of another fault, and nothing is promised about two faults at once.

use std::thread::sleep;
use std::time::Duration;

use harness::wait_until;

use super::network::host;
use super::sentinels::SENTINEL_NODES;
use super::{Layout, Topology, command, role_of};

/// How long a primary must be silent before it is replaced.
const DOWN_AFTER_MS: u64 = 1500;
/// Under the short timeout, a busy machine makes nodes look out of touch, which starts a grace again.
const NODE_TIMEOUT_AFTERWARDS_MS: u64 = 8000;

impl Topology {
    /// Comes before the fault. From then on, Sentinels and clusters need no help.
    pub fn expect_failover(&self, replica: usize) {
        if let Some(sentinels) = &self.sentinels {
            sentinels.set_down_after(DOWN_AFTER_MS);
        } else if self.layout() == Layout::Cluster {
            for server in self.servers() {
                command(server, &format!("CONFIG SET cluster-node-timeout {DOWN_AFTER_MS}"));
            }
            command(&self.servers()[replica], "CONFIG SET cluster-replica-no-failover no");
        }
    }

    pub fn wait_for_failover(&self, replica: usize) {
        let server = &self.servers()[replica];
        if self.layout() == Layout::Pair {
            command(server, "REPLICAOF NO ONE");
        }
        wait_until("the replica is promoted", || role_of(server) == "master");
    }

    /// For the rest of an outage of the nodes in `lost`, once the failover is over.
    pub fn calm_down_without(&self, lost: &[usize]) {
        let Some(cluster) = self.cluster() else { return };
        for node in (0..self.servers().len()).filter(|node| !lost.contains(node)) {
            let mut client = cluster.client(node);
            wait_until("the node serves", || client.call("CLUSTER INFO").text().contains("cluster_state:ok"));
            command(
                cluster.node(node),
                &format!("CONFIG SET cluster-node-timeout {NODE_TIMEOUT_AFTERWARDS_MS}"),
            );
        }
    }

    /// Promotes the replica without asking the primary, which is alive.
    pub fn force_failover(&self, replica: usize) {
        let server = &self.servers()[replica];
        if let Some(sentinels) = &self.sentinels {
            sentinels.force_failover();
        } else if self.layout() == Layout::Cluster {
            self.expect_failover(replica);
            // An election can be lost, and then has to be asked for again.
            wait_until("the replica is elected", || {
                server.client().call("CLUSTER FAILOVER FORCE");
                sleep(Duration::from_millis(200));
                role_of(server) == "master"
            });
        }
        self.wait_for_failover(replica);
    }

    pub fn wait_for_demotion(&self, old: usize, new: usize) {
        let servers = self.servers();
        if self.layout() == Layout::Pair {
            command(&servers[old], &format!("REPLICAOF {} {}", host(new), servers[new].port()));
        }
        wait_until("the old primary follows the new one", || role_of(&servers[old]) == "slave");
    }

    /// As many nodes as can be cut off together with `node` while the others still have a majority: a Sentinel,
    /// or the replicas of a cluster's other primaries.
    pub fn minority_beside(&self, node: usize) -> Vec<usize> {
        match (self.cluster(), &self.sentinels) {
            (Some(cluster), _) => (0..self.servers().len())
                .filter(|&other| other != node)
                .filter(|&other| cluster.primary_of(other).is_some_and(|primary| primary != node))
                .collect(),
            (_, Some(_)) => vec![SENTINEL_NODES[2]],
            _ => Vec::new(),
        }
    }

    pub fn cut_off(&self, side: &[usize]) {
        let nodes = self.servers().len() + self.sentinels.as_ref().map_or(0, |_| SENTINEL_NODES.len());
        self.network.cut(side, &Vec::from_iter((0..nodes).filter(|node| !side.contains(node))));
    }
}
