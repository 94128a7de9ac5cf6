//! A Redis Cluster on loopback. Nodes are named by their index. Nothing moves or fails over unless asked to.

use crate::{Client, Server, ServerBuilder, wait_for, wait_until};

const SLOTS: usize = 16_384;

/// Long enough that a busy machine never looks like a dead node.
const CALM_TIMEOUT_MS: u32 = 15_000;
/// Failure detection, and the pause between two elections, are multiples of the node timeout.
const FAILOVER_TIMEOUT_MS: u32 = 600;

pub struct Cluster {
    nodes: Vec<Server>,
    ids: Vec<String>,
}

/// A slot on its way from one primary to another.
#[derive(Clone, Copy, Debug)]
pub struct SlotMove {
    pub slot: i64,
    pub from: usize,
    pub to: usize,
}

impl Cluster {
    /// Primaries alone, with an equal share of the slots each.
    pub fn start(primaries: usize) -> Self {
        Self::start_with(&Server::builder(), primaries, 0)
    }

    /// The first `primaries` nodes are primaries. The first `replicas` of those get a replica each.
    pub fn start_with(builder: &ServerBuilder, primaries: usize, replicas: usize) -> Self {
        let builder = builder
            .clone()
            .set("cluster-enabled yes")
            .set(format!("cluster-node-timeout {CALM_TIMEOUT_MS}"))
            .set("cluster-replica-no-failover yes")
            .set("cluster-replica-validity-factor 0")
            .set("cluster-allow-replica-migration no");
        let nodes: Vec<_> = (0..primaries + replicas).map(|_| builder.clone().start()).collect();
        let ids = nodes.iter().map(|node| node.client().call("CLUSTER MYID").text()).collect();
        let cluster = Self { nodes, ids };

        for node in 0..primaries {
            let (first, end) = (SLOTS * node / primaries, SLOTS * (node + 1) / primaries);
            cluster.command(node, &format!("CLUSTER ADDSLOTSRANGE {first} {}", end - 1));
            cluster.command(node, &format!("CLUSTER SET-CONFIG-EPOCH {}", node + 1));
        }
        cluster.introduce_all();
        for primary in 0..replicas {
            let mut replica = cluster.client(primaries + primary);
            let follow = format!("CLUSTER REPLICATE {}", cluster.ids[primary]);
            wait_until("the replica knows its primary", || replica.call(&follow) == "OK");
        }
        cluster.wait_until_settled();
        cluster
    }

    pub fn nodes(&self) -> &[Server] {
        &self.nodes
    }

    pub fn node(&self, node: usize) -> &Server {
        &self.nodes[node]
    }

    pub fn node_mut(&mut self, node: usize) -> &mut Server {
        &mut self.nodes[node]
    }

    pub fn ports(&self) -> Vec<u16> {
        self.nodes.iter().map(Server::port).collect()
    }

    #[track_caller]
    pub fn client(&self, node: usize) -> Client {
        self.nodes[node].client()
    }

    pub fn slot(&self, key: &str) -> i64 {
        self.client(0).call_args(&["CLUSTER", "KEYSLOT", key]).int()
    }

    /// The primary that serves `key`.
    pub fn owner(&self, key: &str) -> usize {
        self.owner_seen_by(0, self.slot(key)).expect("every slot has an owner")
    }

    pub fn primaries(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|&node| self.primary_of(node).is_none()).collect()
    }

    /// Whom `node` follows, if it is a replica.
    pub fn primary_of(&self, node: usize) -> Option<usize> {
        let role = self.client(node).call("ROLE");
        (role[0] != "master").then(|| self.node_on_port(role[2].int()))
    }

    pub fn replica_of(&self, primary: usize) -> usize {
        let replica = (0..self.nodes.len()).find(|&node| self.primary_of(node) == Some(primary));
        replica.expect("the primary has a replica")
    }

    /// The keys of `slot` that `node` stores, whether it should or not.
    pub fn keys_in_slot(&self, node: usize, slot: i64) -> Vec<String> {
        let keys = self.client(node).call(format!("CLUSTER GETKEYSINSLOT {slot} 1000000"));
        keys.items().iter().map(|key| key.text()).collect()
    }

    /// Moves the slot of `key` one key at a time, as `redis-cli --cluster reshard` does.
    pub fn reshard(&self, key: &str, to: usize) {
        self.finish_move(self.begin_move(key, to));
    }

    /// Marks the slot of `key` as importing and migrating, and moves nothing yet.
    pub fn begin_move(&self, key: &str, to: usize) -> SlotMove {
        let (slot, from) = (self.slot(key), self.owner(key));
        self.command(to, &format!("CLUSTER SETSLOT {slot} IMPORTING {}", self.ids[from]));
        self.command(from, &format!("CLUSTER SETSLOT {slot} MIGRATING {}", self.ids[to]));
        SlotMove { slot, from, to }
    }

    /// Whether the key was still there to be moved.
    #[track_caller]
    pub fn move_key(&self, moving: SlotMove, key: &str) -> bool {
        let port = self.nodes[moving.to].port();
        let reply = self.client(moving.from).call(format!("MIGRATE 127.0.0.1 {port} {key} 0 60000"));
        assert!(!reply.is_error(), "MIGRATE {key}: {reply}");
        reply == "OK"
    }

    /// Moves the keys that are left, and hands the slot over.
    pub fn finish_move(&self, moving: SlotMove) {
        for key in self.keys_in_slot(moving.from, moving.slot) {
            self.move_key(moving, &key);
        }
        let assign = format!("CLUSTER SETSLOT {} NODE {}", moving.slot, self.ids[moving.to]);
        self.command(moving.to, &assign);
        self.command(moving.from, &assign);
        self.wait_for_owner(moving.slot, moving.to);
    }

    /// Redis has atomic slot migration from 8.4 on, and Valkey from 9.0.
    pub fn migrates_atomically(&self) -> bool {
        match self.nodes[0].version() {
            ("valkey", version) => version >= (9, 0),
            (_, version) => version >= (8, 4),
        }
    }

    /// Moves the slot of `key` in one step, and waits until the old owner has dropped its copy.
    pub fn migrate_atomically(&self, key: &str, to: usize) {
        let moving = self.begin_atomic_migration(key, to);
        self.wait_for_owner(moving.slot, moving.to);
        wait_until("the old owner has no key of the slot", || {
            self.keys_in_slot(moving.from, moving.slot).is_empty()
        });
    }

    /// The servers go on by themselves. `rdb-key-save-delay` on the old owner slows them down.
    pub fn begin_atomic_migration(&self, key: &str, to: usize) -> SlotMove {
        let (slot, from) = (self.slot(key), self.owner(key));
        if self.nodes[0].version().0 == "valkey" {
            self.command(
                from,
                &format!("CLUSTER MIGRATESLOTS SLOTSRANGE {slot} {slot} NODE {}", self.ids[to]),
            );
        } else {
            self.command(to, &format!("CLUSTER MIGRATION IMPORT {slot} {slot}"));
        }
        SlotMove { slot, from, to }
    }

    pub fn cancel_atomic_migration(&self, moving: SlotMove) {
        if self.nodes[0].version().0 == "valkey" {
            self.command(moving.from, "CLUSTER CANCELSLOTMIGRATIONS");
        } else {
            self.command(moving.to, "CLUSTER MIGRATION CANCEL ALL");
        }
    }

    /// `CLUSTER FAILOVER`: the primary pauses its clients, and hands over once `replica` has caught up.
    pub fn promote(&self, replica: usize) {
        self.set_node_timeout(0..self.nodes.len(), FAILOVER_TIMEOUT_MS);
        let mut client = self.client(replica);
        wait_until("the replica is promoted", || {
            // An election can be lost, and then has to be asked for again.
            let promoted = client.call("ROLE")[0] == "master";
            if !promoted {
                client.call("CLUSTER FAILOVER");
                std::thread::sleep(std::time::Duration::from_millis(300));
            }
            promoted
        });
        self.wait_until_settled();
    }

    /// Kills `primary`, and gives its replica once the others have elected it. That needs two more primaries.
    pub fn crash_and_elect(&mut self, primary: usize) -> usize {
        let replica = self.replica_of(primary);
        self.nodes[primary].kill();
        self.set_node_timeout((0..self.nodes.len()).filter(|&node| node != primary), FAILOVER_TIMEOUT_MS);
        self.command(replica, "CONFIG SET cluster-replica-no-failover no");
        let mut client = self.client(replica);
        wait_until("the replica is elected", || client.call("ROLE")[0] == "master");
        self.command(replica, "CONFIG SET cluster-replica-no-failover yes");
        replica
    }

    /// The same, and brings `primary` back as its successor's replica.
    pub fn crash_and_fail_over(&mut self, primary: usize) {
        let replica = self.crash_and_elect(primary);
        self.nodes[primary].restart();
        wait_until("the old primary follows the new", || self.primary_of(primary) == Some(replica));
        self.wait_until_settled();
    }

    /// Waits until all nodes serve and agree on who does what, and every replica has caught up.
    pub fn wait_until_settled(&self) {
        let all = 0..self.nodes.len();
        // Nodes ping each other at half the node timeout, so news spreads faster under a short one.
        self.set_node_timeout(all.clone(), FAILOVER_TIMEOUT_MS);
        wait_until("the nodes agree", || {
            let first = self.view(0);
            first.len() == self.nodes.len() && all.clone().all(|node| self.view(node) == first)
        });
        self.set_node_timeout(all.clone(), CALM_TIMEOUT_MS);
        for node in all {
            let mut client = self.client(node);
            wait_until("the node serves", || client.call("CLUSTER INFO").text().contains("cluster_state:ok"));
            if let Some(primary) = self.primary_of(node) {
                self.nodes[primary].wait_for_replica(&self.nodes[node]);
            }
        }
    }

    fn introduce_all(&self) {
        for node in 0..self.nodes.len() {
            for other in &self.nodes[..node] {
                self.command(node, &format!("CLUSTER MEET 127.0.0.1 {}", other.port()));
            }
        }
    }

    /// Each node's id, flags, primary and slots, as `node` knows them.
    fn view(&self, node: usize) -> Vec<String> {
        let describe = |line: &str| {
            let words: Vec<_> = line.split(' ').collect();
            let flags = words[2].replace("myself,", "").replace(",nofailover", "");
            format!("{} {flags} {} {}", words[0], words[3], words[8..].join(" "))
        };
        let mut view: Vec<_> = self.client(node).call("CLUSTER NODES").text().lines().map(describe).collect();
        view.sort();
        view
    }

    fn owner_seen_by(&self, node: usize, slot: i64) -> Option<usize> {
        let ranges = self.client(node).call("CLUSTER SLOTS");
        let range = ranges.items().iter().find(|range| (range[0].int()..=range[1].int()).contains(&slot))?;
        Some(self.node_on_port(range[2][1].int()))
    }

    pub fn wait_for_owner(&self, slot: i64, owner: usize) {
        for node in [owner].into_iter().chain(0..self.nodes.len()) {
            wait_for("the slot has its new owner", || {
                self.owner_seen_by(node, slot).filter(|&seen| seen == owner)
            });
        }
    }

    fn node_on_port(&self, port: i64) -> usize {
        self.nodes.iter().position(|node| i64::from(node.port()) == port).expect("the port is a node's")
    }

    fn set_node_timeout(&self, nodes: impl Iterator<Item = usize>, timeout_ms: u32) {
        for node in nodes {
            self.command(node, &format!("CONFIG SET cluster-node-timeout {timeout_ms}"));
        }
    }

    #[track_caller]
    fn command(&self, node: usize, line: &str) {
        let reply = self.client(node).call(line);
        assert!(!reply.is_error(), "{line} on node {node}: {reply}");
    }
}
